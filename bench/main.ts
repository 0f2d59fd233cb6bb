// npm run bench [-- SECTION...]; docs/performance.md gives the method.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Argument, Command, Option } from 'commander';
import { build } from 'esbuild';
import { VENDORS } from './harness/devices.ts';
import { type PeerFlags, peersFrom } from './harness/peers.ts';
import { type Bench, ownSubjects } from './harness/subjects.ts';
import { changes } from './sections/changes.ts';
import { commands } from './sections/commands.ts';
import { fleet, memory } from './sections/fleet.ts';
import { reads } from './sections/reads.ts';
import { rolloutFaults, rolloutPlan } from './sections/rollouts.ts';
import { scaling } from './sections/scaling.ts';
import { startUp } from './sections/start.ts';
import { tokens } from './sections/tokens.ts';
import { tools } from './sections/tools.ts';
import { history, watching } from './sections/watching.ts';

interface Flags extends PeerFlags {
  node: string;
  runs: number;
  calls: number;
  only?: string;
  build: boolean;
  devicePort?: number;
}

// Inside the package, where the bundle finds its assets and native libraries.
const BUILD = resolve('dist/bench');

function runScript(...args: string[]): void {
  execFileSync(process.execPath, ['--import', 'tsx', ...args], { stdio: 'inherit' });
}

const SECTIONS: Record<string, (bench: Bench) => Promise<void> | void> = {
  reads,
  start: startUp,
  memory,
  tokens,
  fleet,
  changes,
  'rollout-plan': rolloutPlan,
  'rollout-faults': rolloutFaults,
  scaling,
  tools,
  commands,
  watching,
  history,
  analysis: ({ node }) => void execFileSync(node, [join(BUILD, 'analysis.js')], { stdio: 'inherit' }),
};

async function buildServers(): Promise<void> {
  runScript('scripts/build.ts', BUILD);
  await build({
    entryPoints: ['bench/floor.ts', 'bench/analysis.ts'],
    outdir: BUILD,
    bundle: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
  });
}

async function run(sections: string[], flags: Flags): Promise<void> {
  if (flags.build) await buildServers();
  const peers = await peersFrom(flags);
  const bench: Bench = {
    node: flags.node,
    product: join(BUILD, 'gatewarden.js'),
    floor: join(BUILD, 'floor.js'),
    scratch: mkdtempSync(join(tmpdir(), 'gatewarden-bench-')),
    vendors: flags.vendor ? [flags.vendor] : VENDORS,
    subjects: [],
    runs: flags.runs,
    steadyCalls: flags.calls,
    devicePort: flags.devicePort,
  };
  bench.subjects = [...ownSubjects(bench), ...peers]
    .filter(({ name, transport }) => new RegExp(flags.only ?? '', 'i').test(`${name} ${transport}`))
    .toSorted((a, b) => b.transport.localeCompare(a.transport));

  const version = execFileSync(bench.node, ['--version'], { encoding: 'utf8' }).trim();
  console.log(`Node ${version}, ${cpus().length} x ${cpus()[0]?.model}`);
  try {
    for (const name of sections.length > 0 ? sections : Object.keys(SECTIONS)) await SECTIONS[name]?.(bench);
  } finally {
    rmSync(bench.scratch, { recursive: true, force: true });
  }
}

await new Command('npm run bench --')
  .description('Measure the built gateway on simulated devices, beside any other MCP server. Needs Linux.')
  .addArgument(new Argument('[sections...]', 'what to measure (default: all)').choices(Object.keys(SECTIONS)))
  .addOption(new Option('--vendor <type>', 'only this vendor').choices(VENDORS))
  .option('--only <pattern>', 'only the servers whose "NAME TRANSPORT" matches')
  .option('--node <path>', 'the Node that runs the servers', process.execPath)
  .option('--runs <number>', 'repetitions, of which the median counts', Number, 3)
  .option('--calls <number>', 'calls to reach steady state, and calls measured in it', Number, 3000)
  .option('--no-build', 'use the build of the last run')
  .option('--peers <file>', 'a module whose default export lists other servers')
  .option('--command <line>', "another server's command; {url}, {api_key} and so on come from the simulator's entry")
  .option('--url <url>', 'its URL, unless it speaks stdio')
  .option('--token <token>', 'its bearer token')
  .option('--pid <number>', 'its process, if it already runs', Number)
  .option('--device-port <number>', 'the port on which a running server expects the simulator', Number)
  .option('--tool <name>', 'its tool that reads the five rows')
  .option('--args <json>', "that tool's arguments")
  .action(run)
  .parseAsync();
