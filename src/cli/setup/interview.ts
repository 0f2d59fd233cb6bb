// The questions of `gatewarden init` about devices and sites.
import { isName, NAME_RULE } from '../../config/common-kinds.ts';
import { nameIn } from '../../config/edit.ts';
import { vendors } from '../../drivers/index.ts';
import { GatewayError } from '../../model/errors.ts';
import { printable } from '../result-text.ts';
import type { ConfigFile } from './config-file.ts';
import { Cancelled, type CommandContext, type Prompts } from './context.ts';
import type { Draft } from './draft.ts';
import { type DeviceFlags, gatherDevices } from './new-devices.ts';
import { membersOf } from './save-devices.ts';

type Answers = Pick<DeviceFlags, 'proxy' | 'jump' | 'csv'> & { name?: string; address?: string };

const nameFault = (answer: string): string | undefined => (isName(answer) ? undefined : NAME_RULE);

/** What was typed for an attempt that failed is offered again, but for a proxy, which may hold a password. */
async function askWhere(kind: string, earlier: Answers, file: ConfigFile, prompts: Prompts): Promise<Answers> {
  const ask = async (message: string, suggestion?: string, fault?: typeof nameFault): Promise<string> =>
    (await prompts.text(message, { required: true, suggestion, fault })).trim();
  if (kind === 'csv') return { csv: await ask('CSV file, with the columns name, type and address', earlier.csv) };
  const name = await ask('Name, such as home-fw', earlier.name, (answer) =>
    nameIn(file.controllers, answer) ? 'That name is taken.' : nameFault(answer),
  );
  const address = await ask('Address, with its port if that is not the usual one', earlier.address);
  const route = await prompts.select('How is it reached?', [
    { value: 'direct', label: 'Directly' },
    { value: 'proxy', label: 'Through a SOCKS5 or HTTP proxy' },
    { value: 'jump', label: 'Through an SSH jump host' },
  ]);
  if (route === 'proxy') return { name, address, proxy: await ask('Proxy, such as socks5://127.0.0.1:1055') };
  return { name, address, jump: route === 'jump' ? await ask('Jump host, as USER@HOST', earlier.jump) : undefined };
}

/** A device that fails costs only its own answers. */
export async function askDevices(
  flags: DeviceFlags,
  file: ConfigFile,
  prompts: Prompts,
  context: CommandContext,
): Promise<Draft[]> {
  const drafts: Draft[] = [];
  let earlier: Answers = {};
  for (;;) {
    const controllers = { ...file.controllers, ...Object.fromEntries(drafts.map(({ name, entry }) => [name, entry])) };
    const hasSome = Object.keys(controllers).length > 0;
    const kinds = [
      ...vendors.map(({ type, label }) => ({ value: type, label })),
      { value: 'csv', label: 'Many, from a CSV file' },
    ];
    const stop = { value: 'done', label: hasSome ? 'No more' : 'None yet' };
    const kind = await prompts.select(
      hasSome ? 'Add another device?' : 'Add a device',
      hasSome ? [stop, ...kinds] : [...kinds, stop],
    );
    if (kind === stop.value) return drafts;

    const soFar = { ...file, controllers };
    earlier = await askWhere(kind, earlier, soFar, prompts);
    const { name, address, ...where } = earlier;
    try {
      const own = { ...flags, ...where, type: where.csv ? flags.type : kind };
      drafts.push(...(await gatherDevices(name, address, own, soFar, context)).drafts);
      earlier = {};
    } catch (error) {
      if (!(error instanceof GatewayError) || error instanceof Cancelled) throw error;
      context.say(`${name ?? 'The file'} was not added.\n${error.message.split('\n').map(printable).join('\n')}`);
    }
  }
}

/** Asks only where there is something to group. Those that came in numbers have their sites from their source. */
export async function askSites(
  drafts: readonly Draft[],
  file: ConfigFile,
  prompts: Prompts,
  { say }: CommandContext,
): Promise<void> {
  const names = [...Object.keys(file.controllers), ...drafts.map(({ name }) => name)];
  const placed = Object.values(file.sites).flatMap(membersOf);
  const open = drafts.filter(({ name, site, listed }) => !listed && !site && !placed.includes(name));
  if (names.length < 2 || open.length === 0) return;
  say('A site is the devices of one place, such as a firewall and the Wi-Fi behind it. A new network spans them.');
  for (const draft of open) {
    const [stem = ''] = draft.name.split('-');
    const isShared =
      nameIn(file.sites, stem) ?? names.some((name) => name !== draft.name && name.startsWith(`${stem}-`));
    const message = `Site of ${draft.name} (${isShared ? 'its own name' : 'empty'} if it stands alone)`;
    const site = (await prompts.text(message, { suggestion: isShared ? stem : undefined, fault: nameFault })).trim();
    if (site !== '' && site !== draft.name) draft.site = site;
  }
}
