import { z } from 'zod';
import type { Caller } from '../model/caller.ts';
import type { JwtSettings, StaticToken } from '../model/config.ts';
import type { Secret } from '../model/values.ts';
import type { SettingKinds } from '../model/vendor.ts';
import { isName, listOf, NAME_RULE, oneOf, word } from './common-kinds.ts';
import { ConfigError, type KeyPath } from './errors.ts';
import { scalar } from './setting-kinds.ts';
import { parseWebUrl } from './spellings.ts';
import { MAKE_TOKEN, tokenDigest, weakness } from './tokens.ts';
import type { Validator } from './validate.ts';

export const ROLES = ['read', 'write', 'approve'] as const;

// Only keys that are published can be verified, so there is no shared-secret algorithm.
const ALGORITHMS = [
  'RS256',
  'RS384',
  'RS512',
  'PS256',
  'PS384',
  'PS512',
  'ES256',
  'ES384',
  'ES512',
  'EdDSA',
  'Ed25519',
];
const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:\d\d)?)?$/i;

export interface TokenEntry extends Omit<Caller, 'name'> {
  token?: Secret;
  hash?: Buffer;
  expires?: Date;
}

/** A date alone means the start of that day. Without a zone it is UTC. */
export function parseExpiry(text: string): Date {
  const [, day, time = '00:00', zone = 'Z'] = DATE.exec(text.toUpperCase()) ?? [];
  const date = new Date(`${day}T${time}${zone}`);
  if (!Number.isNaN(date.getTime()) && new Date(`${day}`).toISOString().startsWith(`${day}`)) return date;
  throw new ConfigError('must be a date such as 2027-12-31 or 2027-12-31T18:00:00Z.');
}

function parseHash(text: string): Buffer {
  const hex = /^(?:sha-?256:)?([\da-f]{64})$/i.exec(text)?.[1];
  if (!hex) throw new ConfigError(`must be "sha256:" and the 64 hex digits of a token's SHA-256. ${MAKE_TOKEN}`);
  return Buffer.from(hex, 'hex');
}

/** Kept as typed: an issuer is compared letter by letter, trailing slash included. */
const issuerUrl = scalar({ type: 'string' }, (text) => {
  if (/^(?:https:|http:\/\/(?:localhost|127\.0\.0\.1|\[::1\])(?:[:/]|$))/.test(parseWebUrl(text))) return text;
  throw new ConfigError('must use https://, because the keys that sign tokens come from there.');
});

const selectors = listOf(word);

export function tokenSchema(kinds: SettingKinds): z.ZodType<TokenEntry> {
  return z
    .strictObject({
      token: kinds.secret.optional().describe('The token itself.'),
      hash: scalar({ type: 'string' }, parseHash)
        .optional()
        .describe('Its SHA-256 instead, as gatewarden token prints it.'),
      role: oneOf(ROLES).describe(
        'write also reads. approve is a person who decides on changes and cannot ask for them.',
      ),
      controllers: selectors
        .default(['*'])
        .describe('Names, site:NAME, tag:NAME or *. No other controller exists for this caller.'),
      expires: scalar({ type: 'string' }, parseExpiry)
        .optional()
        .describe('When it stops working; UTC unless a zone is given.'),
      pseudonyms: kinds.flag.default(false).describe('Addresses and names reach this caller only as stand-ins.'),
    })
    .refine(({ token, hash }) => !token !== !hash, `needs either "token" or "hash". ${MAKE_TOKEN}`);
}

export function jwtSchema(kinds: SettingKinds): z.ZodType<JwtSettings> {
  return z
    .strictObject({
      issuer: issuerUrl.describe('The iss claim, exactly.'),
      audience: word.describe('The aud claim that a token for this gateway carries.'),
      jwks_url: issuerUrl.optional().describe('The signing keys; found through the issuer by default.'),
      algorithms: listOf(z.enum(ALGORITHMS))
        .refine((list) => list.length > 0, 'needs at least one algorithm.')
        .default(['RS256', 'PS256', 'ES256', 'EdDSA'])
        .describe('The signature algorithms to accept.'),
      role_claim: word.default('scope').describe('A claim, dotted if nested, that holds a list or words.'),
      roles: z
        .strictObject({
          read: word.default('gatewarden:read'),
          write: word.default('gatewarden:write'),
          approve: word.default('gatewarden:approve'),
        })
        .refine(
          (roles) => new Set(Object.values(roles)).size === ROLES.length,
          'needs a different value for each role.',
        )
        .prefault({})
        .describe('The value in that claim that grants each role.'),
      controllers_claim: word
        .optional()
        .describe('A claim that lists controller selectors. A token without it sees none.'),
      controllers: selectors.optional().describe('The selectors of every such caller instead; all by default.'),
      pseudonyms: kinds.flag.default(false).describe('Addresses and names reach these callers only as stand-ins.'),
      sign_in: z
        .strictObject({
          client_id: word.describe('The console’s client at the issuer, whose redirect is /console/callback.'),
          client_secret: kinds.secret.optional().describe('Its secret, unless it is a public client.'),
          scopes: listOf(word).default(['profile', 'email']).describe('What to ask for besides openid.'),
          role_claim: word
            .optional()
            .describe('The claim that holds a person’s roles or groups, if not jwt.role_claim.'),
        })
        .optional()
        .describe('Lets approvers sign in to the console through the issuer.'),
    })
    .refine(
      ({ sign_in, role_claim }) => !sign_in || !['scope', 'scp'].includes(sign_in.role_claim ?? role_claim),
      'sign_in needs a role_claim that holds roles or groups. Many issuers grant a scope to anyone who asks for it.',
    )
    .refine(
      (jwt) => !(jwt.controllers && jwt.controllers_claim),
      'takes only one of controllers and controllers_claim.',
    )
    .transform(({ jwks_url, role_claim, controllers_claim, controllers = ['*'], sign_in, ...same }) => ({
      ...same,
      controllers,
      jwksUrl: jwks_url,
      roleClaim: role_claim,
      controllersClaim: controllers_claim,
      signIn: sign_in && {
        clientId: sign_in.client_id,
        clientSecret: sign_in.client_secret,
        scopes: sign_in.scopes,
        roleClaim: sign_in.role_claim ?? role_claim,
      },
    }));
}

/** A token and where it was set: keys in the file, or a variable's name. */
export interface NamedToken {
  name: string;
  entry: TokenEntry;
  path: KeyPath;
}

function faultOf(token: string): string | undefined {
  if (/^sha-?256:/i.test(token)) return 'is the hash of a token. A hash goes under "hash" in the file';
  if (!/^[!-~]+$/.test(token)) return 'holds a space or a character that an Authorization header cannot carry';
  return weakness(token);
}

export function readTokens(named: readonly NamedToken[], validator: Validator): StaticToken[] {
  const owners = new Map<string, string>();
  const names = new Map([['stdio', 'the caller of "gatewarden stdio"']]);
  return named.map(({ name, entry: { token, hash, expires, ...rights }, path }) => {
    const digest = hash ?? tokenDigest(token?.reveal() ?? '');
    const fault = token && faultOf(token.reveal());
    const owner = owners.get(digest.toString('hex'));
    const namesake = names.get(name.toLowerCase());
    if (fault) validator.report(path, `the token ${fault}. ${MAKE_TOKEN}`);
    else if (owner)
      validator.report(path, `is the same token as ${owner}, and each caller needs its own. ${MAKE_TOKEN}`);
    if (!isName(name)) validator.report(path, NAME_RULE);
    if (namesake) validator.report(path, `this name is taken by ${namesake}.`);
    owners.set(digest.toString('hex'), path.join('.'));
    names.set(name.toLowerCase(), path.join('.'));
    return { caller: { name, ...rights }, digest, expiresAt: expires };
  });
}
