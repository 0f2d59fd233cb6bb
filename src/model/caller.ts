/** `write` also reads. `approve` is a person who decides on changes and cannot ask for them. */
export type Role = 'read' | 'write' | 'approve';

export interface Caller {
  /** A token's name, `stdio`, `jwt:SUBJECT`, `oauth:NAME` or `cli:verify`. */
  name: string;
  role: Role;
  /** Controller names, `tag:NAME` or `*`. Any other controller does not exist for this caller. */
  controllers: readonly string[];
  /** Addresses and names reach this caller only as stand-ins. */
  pseudonyms: boolean;
}

/** Starts the name of a client that an approver connected. */
export const CONNECTION_PREFIX = 'oauth:';

/** The caller of `gatewarden verify`. No token's name holds a colon, so nobody can pose as it. */
export const VERIFIER = 'cli:verify';
