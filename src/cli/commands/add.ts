import type { Command } from 'commander';
import { processContext, repeated } from '../setup/context.ts';
import type { DeviceFlags } from '../setup/new-devices.ts';

export function withDeviceOptions(command: Command): Command {
  return command
    .argument('[name]', 'what the agent calls the device, such as home-fw')
    .argument('[url]', 'its address, with or without scheme and port')
    .option('--type <type>', 'opnsense, routeros or unifi')
    .option('--all-sites', 'every site of a UniFi console or cloud account, each named NAME-SITE')
    .option('--csv <file>', 'every row of a spreadsheet, in place of a name and an address')
    .option('--site <site>', 'the site that it belongs to')
    .option('--proxy <url>', 'reach it through socks5://HOST:PORT or http://HOST:PORT')
    .option('--jump <user@host>', 'reach it through an SSH jump host')
    .option('--set <key=value>', 'a key of the entry; a secret goes to a file of its own', repeated)
    .option('--set-env <key=variable>', 'a secret that the gateway reads from a variable', repeated)
    .option('--set-file <key=path>', 'a secret that the gateway reads from a file', repeated)
    .option('--tag <tag>', 'a group to select it by', repeated)
    .option('--description <text>', 'what it is for')
    .option('--fingerprint <sha256>', 'the fingerprint that it must show', repeated)
    .option('-y, --yes', 'pin whatever fingerprint it shows')
    .option('--no-check', 'save the entry without contacting the device')
    .option('--config <file>', 'the config file')
    .option('--json', 'print the result as JSON');
}

export function register(program: Command): void {
  withDeviceOptions(program.command('add'))
    .description('Add devices to the config file, confirming their fingerprints')
    .option('--writable', 'allow changes (default: read-only)')
    .addHelpText(
      'after',
      `
In a terminal it asks for what is missing. In a script:
  gatewarden add home-fw 192.168.1.1 --type opnsense --fingerprint SHA256:… \\
    --set-env api_key=FW_KEY --set-file api_secret=/run/secrets/fw`,
    )
    .action(async (name: string | undefined, url: string | undefined, flags: DeviceFlags) => {
      const { add } = await import('../setup/add.ts');
      await add(name, url, flags, processContext());
    });
}
