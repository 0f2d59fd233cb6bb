import type { Command } from 'commander';
import { withClientFlags } from '../flags.ts';
import type { ApplyFlags } from '../site-files/apply.ts';
import type { ReadFlags } from '../site-files/read.ts';

const EXIT_CODES = `
Exit codes:
  0  the sites match the file
  1  an error, or a site that failed or could not be reached
  2  with --dry-run: a site differs from the file
  3  the change waits for a person or for its time, or is paused`;

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function withSaved(command: Command): Command {
  return command
    .option('--saved', 'take the site from its last saved export')
    .option('--saved-id <id>', 'or from an earlier one');
}

export function register(program: Command): void {
  const reading = (): Promise<typeof import('../site-files/read.ts')> => import('../site-files/read.ts');
  withSaved(withClientFlags(program.command('export')))
    .description('Print a site as a site file')
    .argument('<selector>', 'site:NAME, or a controller')
    .action(async (selector: string, flags: ReadFlags) => (await reading()).exportSite(selector, flags));

  withClientFlags(program.command('apply'))
    .description('Make sites match a site file')
    .argument('<file>', 'the site file')
    .requiredOption('--to <selector>', 'site:NAME, tag:NAME or a controller')
    .option('--dry-run', 'show the plan, and change nothing')
    .option('--prune', 'remove unlisted objects of the kinds that the file lists; always waits for a person')
    .option('--port <from=to>', 'map a port of the file to one of the site, or to none; repeatable', collect)
    .option('--skip-unsupported', 'leave out what a site cannot hold, and say so')
    .option('--set-secrets', 'write the file’s secrets also to objects that exist')
    .option('--start-at <time>', 'start at this time')
    .option('--wait', 'wait until a person has decided and the change has ended')
    .option('--reason <text>', 'for the approver and the audit log')
    .option('--verbose', 'show the vendor’s rows too')
    .addHelpText('after', EXIT_CODES)
    .action(async (file: string, flags: ApplyFlags) => (await import('../site-files/apply.ts')).apply(file, flags));

  withSaved(withClientFlags(program.command('compare')))
    .description('List the objects and flows in which two sites differ; exits with 2 if there are any')
    .argument('<first>', 'site:NAME, or a controller')
    .argument('<second>', 'likewise')
    .action(async (first: string, second: string, flags: ReadFlags) => (await reading()).compare(first, second, flags));
}
