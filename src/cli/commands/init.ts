import { type Command, Option } from 'commander';
import { processContext } from '../setup/context.ts';
import type { InitFlags } from '../setup/init.ts';
import { withDeviceOptions } from './add.ts';

export function register(program: Command): void {
  const command = program
    .command('init')
    .description('Set up a gateway: devices, sites, what the agent may do, and both tokens')
    .addOption(
      new Option(
        '--access <level>',
        'on the devices that are added, or with none on all: only read, approve each change, or let harmless ones run alone',
      ).choices(['read', 'approve', 'write']),
    );
  withDeviceOptions(command)
    .addHelpText(
      'after',
      `
In a terminal it asks for everything. Run it again to add devices or to allow changes. In a script:
  gatewarden init --csv devices.csv --access approve --json`,
    )
    .action(async (name: string | undefined, url: string | undefined, flags: InitFlags) => {
      const { init } = await import('../setup/init.ts');
      await init(name, url, flags, processContext());
    });
}
