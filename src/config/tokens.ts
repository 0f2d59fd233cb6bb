import { createHash, randomBytes } from 'node:crypto';

const SHORTEST_TOKEN = 24;
const FEWEST_DIFFERENT_CHARACTERS = 8;
const PLACEHOLDER = /change[-_]?(?:me|this)|replace[-_]?(?:me|this|with)|your[-_].*(?:token|key|secret)|placeholder/i;

export const MAKE_TOKEN = 'Make one with "gatewarden token".';
export const NO_TOKEN =
  'no token is set, and the gateway serves nobody without one. Run "gatewarden init", or make one with ' +
  '"gatewarden token" and set it as GATEWARDEN_TOKEN.';

export function mintToken(): string {
  return `gw_${randomBytes(32).toString('base64url')}`;
}

/** Whether a name is more likely a token that was written in its place. */
export function looksLikeToken(name: string): boolean {
  return weakness(name) === undefined && (name.startsWith('gw_') || /[A-Za-z\d]{20}/.test(name));
}

export function tokenDigest(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}

/** Why a token or key could be guessed, if it could. */
export function weakness(text: string): string | undefined {
  if (text.length < SHORTEST_TOKEN) return `is too weak: it needs at least ${SHORTEST_TOKEN} characters`;
  const repeatsItself = (text + text).indexOf(text, 1) < text.length;
  if (repeatsItself || new Set(text).size < FEWEST_DIFFERENT_CHARACTERS) return 'is too weak: it repeats itself';
  return PLACEHOLDER.test(text) ? 'is too weak: it is a placeholder' : undefined;
}
