import { z } from 'zod';
import { didYouMean } from '../model/suggest.ts';
import { isFields, Secret } from '../model/values.ts';
import type { HostKeyTrust, ProxySettings, SettingKinds, TlsTrust } from '../model/vendor.ts';
import { type Env, variable } from './environment.ts';
import { ConfigError } from './errors.ts';
import { Files, resolvePath } from './files.ts';
import {
  parseMilliseconds,
  parseFlag,
  parseHost,
  parseOrigin,
  parsePort,
  parseProxy,
  parseSshFingerprint,
  parseTlsFingerprint,
} from './spellings.ts';

export interface KindSources {
  env?: Env;
  /** Relative paths start here. */
  directory?: string;
  files?: Files;
  /** Receives every secret that is read. */
  secrets?: Secret[];
}

type JsonSchema = Record<string, unknown>;

const reference = (key: string, description: string): JsonSchema => ({
  type: 'object',
  properties: { [key]: { type: 'string', description } },
  required: [key],
  additionalProperties: false,
});
const TEXT = { type: 'string' };
export const INDIRECT = {
  anyOf: [
    { type: ['string', 'number'] },
    reference('env', 'The name of an environment variable.'),
    reference('file', 'A path, relative to this file.'),
  ],
};
const PROXY = {
  anyOf: [
    ...INDIRECT.anyOf,
    { const: false },
    {
      type: 'object',
      properties: { url: INDIRECT, username: INDIRECT, password: INDIRECT },
      required: ['url'],
      additionalProperties: false,
    },
  ],
};
// SOCKS5 gives each one length byte.
const LONGEST_PROXY_LOGIN = 255;

/** A schema from a function that throws `ConfigError`, and the shape that editors should expect. */
export function kind<Value>(shape: JsonSchema, read: (input: unknown) => Value): z.ZodType<Value> {
  return z
    .unknown()
    .transform((input, context) => {
      try {
        if (input === undefined) throw new ConfigError('is missing.');
        if (input === null) throw new ConfigError('has no value.');
        return read(input);
      } catch (error) {
        if (!(error instanceof ConfigError)) throw error;
        context.addIssue({ code: 'custom', message: error.message, continue: false });
        return z.NEVER;
      }
    })
    .meta(shape);
}

/** A kind that is typed as one word or number. */
export function scalar<Value>(shape: JsonSchema, parse: (text: string) => Value): z.ZodType<Value> {
  return kind(shape, (input) => {
    if (input instanceof Date) return parse(input.toISOString());
    if (typeof input === 'object') throw new ConfigError('must be a single value, not a list or a map.');
    return parse(String(input as string | number | boolean).trim());
  });
}

function fromVariable(env: Env, name: string): string {
  const value = variable(env, name);
  if (value !== undefined) return value.trim();
  // Anything else may be the secret itself, pasted where the variable's name belongs.
  if (!/^[A-Z][A-Z\d]{0,15}(?:_[A-Z\d]{1,15})*$/.test(name)) {
    throw new ConfigError('"env" names a variable that is not set. It takes a name such as FW_KEY, not the value.');
  }
  const hint = didYouMean(
    name,
    Object.keys(env).filter((other) => other !== name),
  );
  throw new ConfigError(`the variable ${name} is not set, in the environment or in .env.${hint}`);
}

/** The kinds of setting that vendors and sections build their schemas from. */
export function settingKinds(sources: KindSources = {}): SettingKinds {
  const { env = {}, directory = '.', files = new Files(), secrets = [] } = sources;

  const fromFile = (typed: string): { text: string; path: string } => {
    if (/[\n+=]|^[\w-]{32,}$/.test(typed) && !files.exists(resolvePath(directory, typed))) {
      throw new ConfigError('names no file. It takes a path, not the contents.');
    }
    const path = resolvePath(directory, typed);
    const text = files.read(path).replaceAll('\r\n', '\n').trim();
    if (text === '') throw new ConfigError(`${path} is empty.`);
    return { text, path };
  };

  const indirect = (input: unknown): { text: string; path?: string } => {
    if (typeof input === 'number') return { text: String(input) };
    if (typeof input === 'string') {
      if (input.trim() === '') throw new ConfigError('is empty.');
      if (/^\$\{\w+\}$/.test(input)) throw new ConfigError('variables are not expanded in text. Write { env: NAME }.');
      return { text: input };
    }
    if (isFields(input) && Object.keys(input).length === 1) {
      if (typeof input.env === 'string') return { text: fromVariable(env, input.env.trim()) };
      if (typeof input.file === 'string') return fromFile(input.file);
    }
    throw new ConfigError('must be { env: NAME }, { file: PATH } or text in quotes.');
  };

  const keep = (text: string): Secret => {
    const secret = new Secret(text);
    secrets.push(secret);
    return secret;
  };

  const flag = scalar({ type: 'boolean' }, parseFlag);
  const certificates = scalar(TEXT, (typed) => {
    const { text, path } = fromFile(typed);
    if (!text.includes('CERTIFICATE-----')) throw new ConfigError(`${path} holds no certificate in PEM format.`);
    return text;
  });

  const tls = z
    .strictObject({
      fingerprint: scalar(TEXT, parseTlsFingerprint)
        .optional()
        .describe('The SHA-256 of the one certificate to accept.'),
      ca_file: certificates.optional().describe('A PEM file of the authorities to trust instead of the system’s.'),
      insecure: flag.optional().describe('Accepts any certificate, so anyone on the path can take the credentials.'),
    })
    .refine(
      (given) => Object.values(given).filter(Boolean).length <= 1,
      'takes only one of fingerprint, ca_file and insecure.',
    )
    .transform(({ ca_file: ca, ...others }): TlsTrust => (ca ? { ca } : others))
    .prefault({});

  const hostKey = z
    .strictObject({
      fingerprint: scalar(TEXT, parseSshFingerprint).optional().describe('The SHA-256 of the one host key to accept.'),
      known_hosts: scalar(TEXT, (typed) => fromFile(typed).text)
        .optional()
        .describe('An OpenSSH known_hosts file.'),
    })
    .refine((given) => !(given.fingerprint && given.known_hosts), 'takes only one of fingerprint and known_hosts.')
    .transform(({ known_hosts: knownHosts, ...others }): HostKeyTrust => (knownHosts ? { knownHosts } : others))
    .prefault({});

  const proxy = kind(PROXY, (input): ProxySettings | undefined => {
    if (input === false) return undefined;
    const isMap = isFields(input) && !('env' in input || 'file' in input);
    const { url, username, password, ...others }: Record<string, unknown> = isMap ? input : { url: input };
    if (url === undefined || Object.keys(others).length > 0) {
      throw new ConfigError('must be a URL, or a map of url, username and password.');
    }
    const typed = parseProxy(indirect(url).text.trim());
    const [name, word] = [username, password].map((given) => (given === undefined ? given : indirect(given).text));
    const login = { username: name ?? typed.username, password: word ?? typed.password };
    if (login.password && !login.username) throw new ConfigError('has a password, which needs its username.');
    if (
      Object.values(login).some((text = '') => Buffer.byteLength(text) > LONGEST_PROXY_LOGIN) &&
      typed.protocol === 'socks5'
    ) {
      throw new ConfigError(
        `has a username or password longer than the ${LONGEST_PROXY_LOGIN} bytes that SOCKS5 carries.`,
      );
    }
    return { ...typed, username: login.username, password: login.password ? keep(login.password) : undefined };
  });

  return {
    secret: kind(INDIRECT, (input) => keep(indirect(input).text)),
    keyFile: kind(INDIRECT, (input) => {
      const { text, path } = indirect(input);
      return { key: keep(text), path };
    }),
    text: kind(INDIRECT, (input) => indirect(input).text),
    url: scalar(TEXT, parseOrigin),
    typedUrl: scalar(TEXT, (typed) => ({ origin: parseOrigin(typed), typed })),
    host: scalar(TEXT, parseHost),
    port: scalar({ type: 'integer', minimum: 1, maximum: 65535 }, parsePort),
    proxy,
    flag,
    duration: scalar({ type: 'string', examples: ['20s'] }, parseMilliseconds),
    tls,
    hostKey,
  };
}
