import { createHmac, randomBytes } from 'node:crypto';
import { Sealer } from './sealer.ts';
import type { Store } from './store.ts';

const PLACE = 'sign-in';

/** A token, or what the issuer said of a person. */
export type Credential = string | Record<string, unknown>;

/** The credential is sealed under the browser's key alone, so the store and the state key together do not give it. */
function sealerFor(key: string): Sealer {
  return new Sealer({ derive: (purpose) => createHmac('sha256', key).update(purpose).digest() });
}

/** Gives the key for the browser to keep. */
export async function saveSignIn(store: Store, credential: Credential, lastsMs: number): Promise<string> {
  const key = randomBytes(32).toString('base64url');
  const sealed_token = await sealerFor(key).seal(PLACE, credential);
  await store.run(async (db) => {
    await db.deleteFrom('sign_ins').where('expires_at', '<=', Date.now()).execute();
    const row = { id: store.sealer.hash([PLACE, key]), expires_at: Date.now() + lastsMs, sealed_token };
    await db.insertInto('sign_ins').values(row).execute();
  });
  return key;
}

/** What was signed in with, while the sign-in lasts. */
export async function findSignIn(store: Store, key: string): Promise<Credential | undefined> {
  const row = await store.run((db) =>
    db
      .selectFrom('sign_ins')
      .select('sealed_token')
      .where('id', '=', store.sealer.hash([PLACE, key]))
      .where('expires_at', '>', Date.now())
      .executeTakeFirst(),
  );
  return row && sealerFor(key).open<Credential>(PLACE, row.sealed_token);
}

export async function endSignIn(store: Store, key: string): Promise<void> {
  await store.run((db) =>
    db
      .deleteFrom('sign_ins')
      .where('id', '=', store.sealer.hash([PLACE, key]))
      .execute(),
  );
}
