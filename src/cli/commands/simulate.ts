import { Argument, type Command, Option } from 'commander';
import { parseWholeNumber } from '../../config/spellings.ts';
import { GatewayError, messageOf } from '../../model/errors.ts';
import { simulators } from '../../simulators/index.ts';
import type { Simulator, SimulatorOptions } from '../../simulators/shared/simulator.ts';
import { startCloud } from '../../simulators/unifi/cloud.ts';
import { startUnifi } from '../../simulators/unifi/index.ts';
import { flagParser, parsePortFlag } from '../flags.ts';
import { untilStopped } from '../signals.ts';

type Flags = Omit<SimulatorOptions, 'latencyMs' | 'provisionMs'> & {
  latency?: number;
  provision?: number;
  cloud?: boolean;
};

function upTo(most: number): (text: string) => number {
  return flagParser((text) => parseWholeNumber(text, 0, most));
}

/** A console that is reached only through the simulated cloud, which then has the port. */
async function startBehindCloud({ port, ...options }: SimulatorOptions): Promise<Pick<Simulator, 'entry' | 'close'>> {
  const simulator = await startUnifi(options);
  const cloud = await startCloud({ consoles: [{ name: 'Sample', simulator }], port });
  return { entry: cloud.entryOf(0), close: () => cloud.close().then(() => simulator.close()) };
}

async function simulate(
  type: keyof typeof simulators,
  { latency, provision, cloud, ...options }: Flags,
): Promise<void> {
  if (cloud && type !== 'unifi') throw new GatewayError('invalid_input', '--cloud is for unifi only.');
  const stopped = untilStopped();
  const simulator = await (cloud ? startBehindCloud : simulators[type])({
    ...options,
    modules: true,
    latencyMs: latency,
    provisionMs: provision,
  }).catch((error: unknown) => {
    throw new GatewayError('invalid_input', messageOf(error));
  });
  console.log(JSON.stringify(simulator.entry));
  await stopped;
  await simulator.close();
}

export function register(program: Command): void {
  program
    .command('simulate')
    .description('Run one simulated device on loopback; the first line of output is its controller entry')
    .addArgument(new Argument('<type>', 'the kind of device').choices(Object.keys(simulators)))
    .option('--release <version>', 'the firmware to play (default: the newest)')
    .addOption(new Option('--state <state>', 'what it holds at the start').choices(['sample', 'factory']))
    .option('--clients <number>', 'clients in the sample state', upTo(100_000))
    .option('--rules <number>', 'filter rules to add to the sample state', upTo(100_000))
    .option('--latency <ms>', 'a delay for every request', upTo(3_600_000))
    .option('--provision <ms>', 'how long a stored change takes to come into force', upTo(3_600_000))
    .option('--cloud', "a UniFi console behind a simulated cloud connector, with that one's limits")
    .option('--port <number>', 'the port (default: a free one)', parsePortFlag)
    .action(simulate);
}
