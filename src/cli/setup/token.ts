import { parseExpiry, ROLES } from '../../config/callers.ts';
import { isName, NAME_RULE } from '../../config/common-kinds.ts';
import type { Entry } from '../../config/controllers.ts';
import { nameIn } from '../../config/edit.ts';
import { ConfigError } from '../../config/errors.ts';
import { describeEdits } from '../../config/splice.ts';
import { mintToken, tokenDigest } from '../../config/tokens.ts';
import { parseDuration } from '../../model/duration.ts';
import { confirmNewFile, openConfigFile } from './config-file.ts';
import { type CommandContext, type CommonFlags, flagValue } from './context.ts';
import { saveEdits } from './save.ts';

/** The callers that variables and `gatewarden stdio` stand for. */
const RESERVED_NAMES = ['default', 'stdio'];

export interface TokenFlags extends CommonFlags {
  role?: string;
  controllers?: string[];
  expires?: string;
  pseudonyms?: boolean;
  save?: boolean;
}

function parseWhen(text: string): string {
  const fromNow = parseDuration(text);
  const date = fromNow === undefined ? parseExpiry(text) : new Date(Date.now() + fromNow);
  if (!(date > new Date() && date.getUTCFullYear() <= 9999))
    throw new ConfigError('must be in the future, and before the year 10000.');
  return date.toISOString().replace(/\.\d+Z$/, 'Z');
}

export function tokenEntry(secret: string, flags: TokenFlags): Entry {
  const role = ROLES.find((known) => known === (flags.role ?? 'read').trim().toLowerCase());
  if (!role) throw new ConfigError(`--role: must be one of ${ROLES.join(', ')}.`);
  const controllers = flags.controllers?.flatMap((list) => list.split(',')).map((selector) => selector.trim());
  if (controllers?.includes('')) throw new ConfigError('--controllers: takes names or tag:NAME, separated by commas.');
  return {
    hash: `sha256:${tokenDigest(secret).toString('hex')}`,
    role,
    ...(controllers && { controllers }),
    ...(flags.expires !== undefined && { expires: flagValue('--expires', parseWhen, flags.expires) }),
    ...(flags.pseudonyms && { pseudonyms: true }),
  };
}

export async function token(name: string | undefined, flags: TokenFlags, context: CommandContext): Promise<void> {
  if (flags.save && name === undefined) throw new ConfigError('--save needs a name: gatewarden token NAME --save');
  if (name !== undefined && !isName(name)) throw new ConfigError(`The name is not valid: ${NAME_RULE}`);
  if (RESERVED_NAMES.includes(name?.toLowerCase() ?? ''))
    throw new ConfigError(`The name ${name} is reserved. Choose another.`);
  const secret = mintToken();
  const entry = tokenEntry(secret, flags);
  const edit = { keys: ['tokens', name ?? 'assistant'], value: entry };

  const file = flags.save ? openConfigFile(flags, context) : undefined;
  if (file) {
    await confirmNewFile(file, context);
    await saveEdits(file, [edit], context, {
      check({ tokens }) {
        if (nameIn(tokens, name ?? ''))
          throw new ConfigError(`${file.path} already has a token ${name}. Remove that one, or choose another name.`);
      },
    });
  }
  if (flags.json) return context.print(JSON.stringify({ token: secret, name, ...entry, config: file?.path }));

  context.print(secret);
  // The variable gives every right but approval, so it is no way to use a token that was asked for with limits.
  const limited = name !== undefined || flags.role !== undefined || Object.keys(entry).length > 2;
  const ways = limited
    ? 'Add its hash to controllers.yaml'
    : 'Set it as GATEWARDEN_TOKEN (a write caller), or add its hash to controllers.yaml';
  const next = file
    ? `Its hash is saved in ${file.path}, with the role ${String(entry.role)}.`
    : `${ways}:\n\n${describeEdits([edit])}`;
  context.say(`\nThis is the only time that the token is shown. ${next}`);
}
