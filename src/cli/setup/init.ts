import { isIPv6 } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import { nameIn } from '../../config/edit.ts';
import { ConfigError } from '../../config/errors.ts';
import { readSettings, type Settings } from '../../config/settings.ts';
import type { Edit } from '../../config/splice.ts';
import { mintToken } from '../../config/tokens.ts';
import { isFields } from '../../model/values.ts';
import { type Access, accessChange, accessLines, chooseAccess } from './access.ts';
import { deviceTable, factsOf, leftOut } from './add.ts';
import { type ConfigFile, confirmNewFile, openConfigFile } from './config-file.ts';
import type { CommandContext } from './context.ts';
import { askDevices, askSites } from './interview.ts';
import { type DeviceFlags, gatherDevices } from './new-devices.ts';
import { saveDevices } from './save-devices.ts';
import { tokenEntry } from './token.ts';
import { connectLine } from './welcome.ts';

export interface InitFlags extends DeviceFlags {
  access?: Access;
}

type Tokens = Partial<Record<'write' | 'approve', string>>;

const CALLERS = [
  { role: 'write', name: 'assistant', setting: 'token' },
  { role: 'approve', name: 'me', setting: 'approverToken' },
] as const;

/** The agent's token may write even while no device allows it, so that it stays good once one does. */
function missingTokens(file: ConfigFile, settings: Settings): { tokens: Tokens; edits: Edit[] } {
  const roles = Object.values(file.tokens).map(
    (entry) => isFields(entry) && String(entry.role as string).toLowerCase(),
  );
  const tokens: Tokens = {};
  const edits = CALLERS.filter(({ role, setting }) => !roles.includes(role) && !settings[setting]).map(
    ({ role, name }) => {
      let free: string = name;
      for (let copy = 2; nameIn(file.tokens, free); copy += 1) free = `${name}-${copy}`;
      return { keys: ['tokens', free], value: tokenEntry((tokens[role] = mintToken()), { role }) };
    },
  );
  return { tokens, edits };
}

function baseUrl({ publicUrl, tlsCert, host, port }: Settings): string {
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
  return publicUrl ?? `${tlsCert ? 'https' : 'http'}://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
}

function nextSteps(base: string, tokens: Tokens, isLive: boolean, settings: Settings): string {
  const agentToken = tokens.write ?? (settings.token ? '$GATEWARDEN_TOKEN' : 'TOKEN');
  const steps = [
    !isLive && 'Start the gateway, or its container:\n\n     gatewarden serve',
    `${
      tokens.write
        ? 'Connect Claude Code. Other clients take the same URL and header.'
        : 'Reconnect your client, so that it lists the tools anew. Its token is the one that you have.'
    }\n\n     ${connectLine(base, agentToken)}`,
    `Decide on changes at ${base}/console${
      tokens.approve ? `, with the approver’s token. Keep it from the agent.\n\n     ${tokens.approve}` : '.'
    }`,
  ].filter(Boolean);
  const once =
    (tokens.write ?? tokens.approve) ? ['Tokens are shown only this once: the file holds their hashes.'] : [];
  return [...steps.map((step, index) => `${index + 1}. ${step}`), ...once].join('\n\n');
}

/** Sets up a gateway in one edit. Run again, it adds to what is there and keeps the tokens. */
export async function init(
  name: string | undefined,
  address: string | undefined,
  flags: InitFlags,
  context: CommandContext,
): Promise<void> {
  const file = openConfigFile(flags, context);
  const settings = readSettings(context.env, context.cwd, flags.config);
  const { prompts } = context;
  if (prompts) await confirmNewFile(file, context);
  if (file.exists) context.say(`Adding to ${file.path}.`);

  const isGiven = name !== undefined || flags.csv !== undefined;
  const access = await chooseAccess(flags.access, file, isGiven, prompts);
  const writable = access !== undefined && access !== 'read';
  // Said in the entry, so that `defaults` cannot make a device writable against the answer.
  const deviceFlags = { ...flags, set: [`writable=${writable}`, ...(flags.set ?? [])] };
  const found = isGiven ? await gatherDevices(name, address, deviceFlags, file, context) : undefined;
  const drafts = found?.drafts ?? (prompts ? await askDevices(deviceFlags, file, prompts, context) : []);
  if (access === 'read') for (const { entry } of drafts) entry.writable = false;
  if (prompts) await askSites(drafts, file, prompts, context);

  // The flag is about what is added. Only alone, or as the answer about every device, does it reach the others.
  const toAll = !isGiven && (flags.access === undefined || drafts.length === 0);
  const changed = accessChange(access, toAll, drafts, file);
  const { tokens, edits } = missingTokens(file, settings);
  const saved = await saveDevices(drafts, file, context, {
    edits: [...edits, ...changed.edits],
    keep: flags.check === false,
    check(now) {
      const gone = Object.keys(file.exists ? file.controllers : {}).some((known) => !(known in now.controllers));
      if (gone || !isDeepStrictEqual([now.tokens, now.policy], [file.tokens, file.policy]))
        throw new ConfigError(`${file.path} was edited meanwhile. Run this again.`);
    },
  });
  if (found?.failures.size) context.fail?.();

  if (drafts.length + Object.keys(file.controllers).length === 0)
    context.say('There is no device yet. Run this again to add one, or "gatewarden add".');

  const base = baseUrl(settings);
  if (flags.json) {
    const devices = {
      added: drafts.map(factsOf),
      ...(found && leftOut(found)),
      changed: changed.devices,
      policy: changed.policy,
    };
    const connect = tokens.write && connectLine(base, tokens.write);
    const where = { url: `${base}/mcp`, console: `${base}/console` };
    return context.print(
      JSON.stringify({ config: file.path, ...devices, ...where, tokens, connect, refused: saved.refused }),
    );
  }
  const parts = [
    drafts.length > 0 && deviceTable(drafts),
    accessLines(changed),
    nextSteps(base, tokens, saved.isLive, settings),
  ];
  context.print(`\n${parts.filter(Boolean).join('\n\n')}`);
}
