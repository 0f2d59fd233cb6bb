// oidc-provider's records, in the gateway's store.
import { type Adapter, type AdapterPayload, errors } from 'oidc-provider';
import type { AuditLog } from '../../model/audit.ts';
import { Connections } from '../../store/oauth-connections.ts';
import { OauthItems } from '../../store/oauth-items.ts';
import type { Store } from '../../store/store.ts';
import { SCOPE } from '../http/addresses.ts';

/** Two requests of one client may refresh at once. Any later use of an old token ends the connection. */
const REFRESH_GRACE_MS = 30_000;

const nothing = async (): Promise<undefined> => undefined;
const UNSTORED: Adapter = {
  upsert: nothing,
  find: nothing,
  findByUid: nothing,
  findByUserCode: nothing,
  consume: nothing,
  destroy: nothing,
  revokeByGrantId: nothing,
};

/** A grant is a connection. */
function grants(store: Store, audit: AuditLog): Adapter {
  const connections = new Connections(store);
  return {
    ...UNSTORED,
    async find(id) {
      const found = await connections.find({ id });
      if (!found) return undefined;
      const scopes = { resources: { [found.resource]: SCOPE }, openid: { scope: 'offline_access' } };
      return { jti: id, accountId: id, clientId: found.clientId, ...scopes };
    },
    async destroy(id) {
      const caller = await connections.revoke(id);
      const why = 'Its client gave it up, or a code or an old refresh token was used again.';
      if (caller)
        audit.record({ event: 'connection', caller, outcome: 'revoked', detail: { connection: caller, why } });
    },
  };
}

function records(store: Store, kind: string): Adapter {
  const items = new OauthItems<AdapterPayload>(store, kind);
  const isRefreshToken = kind === 'RefreshToken';
  return {
    ...UNSTORED,
    // The `jti` of a token is the token itself, and stays out of the store.
    async upsert(id, { jti: _jti, ...payload }, seconds = 0) {
      const [connection, lastsMs] = [payload.grantId, seconds * 1000];
      await items.save(id, payload, { connection, lastsMs });
      if (connection && isRefreshToken) await new Connections(store).extend(connection, lastsMs);
    },
    async find(id) {
      const item = await items.find(id);
      if (!item || kind === 'Client') return item?.payload;
      const { payload, consumedAt = Infinity } = item;
      const isSpent = isRefreshToken ? consumedAt + REFRESH_GRACE_MS <= Date.now() : consumedAt < Infinity;
      return { ...payload, jti: id, consumed: isSpent || undefined };
    },
    async consume(id) {
      if (!(await items.consume(id)) && !isRefreshToken) throw new errors.InvalidGrant('already consumed');
    },
    destroy: (id) => items.remove(id),
    revokeByGrantId: (id) => items.removeOf(id),
  };
}

export function adapterFor(store: Store, audit: AuditLog): (kind: string) => Adapter {
  return (kind) => {
    // No browser is remembered, so each request to connect goes before an approver.
    if (kind === 'Session') return UNSTORED;
    return kind === 'Grant' ? grants(store, audit) : records(store, kind);
  };
}
