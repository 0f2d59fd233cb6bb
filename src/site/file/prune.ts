import { inWords } from '../../model/words.ts';
import { conflict, invalid, type Kind } from '../kind.ts';
import { type Application, MAX_CHANGES } from './application.ts';
import type { Entry } from './entries.ts';
import { FILE_KINDS, isUntagged } from './format.ts';

/** Other objects go with one of these. */
const WITH_DEPENDENTS = ['network', 'vpn_server', 'vpn_peer', 'link'];

async function otherObjects(application: Application, own: Kind): Promise<string[]> {
  const kinds = WITH_DEPENDENTS.includes(own.name) ? FILE_KINDS.filter((kind) => kind !== own) : [];
  const lists = await Promise.all(kinds.map((kind) => application.entries(kind)));
  return lists.flat().flatMap(({ called, partOf }) => (partOf ? [] : called));
}

/** Removes the objects of one kind that the file does not list, but none that a file could not bring back. */
export async function prune(application: Application, kind: Kind): Promise<void> {
  const byKey = await application.byKey(kind);
  const listed = new Set<Entry | undefined>();
  for (const object of application.objects(kind)) listed.add(await application.meant(kind, object, byKey));
  const at = `pruning ${kind.name}`;
  const unlisted = [...byKey.values()].filter((entry) => !listed.has(entry));
  const stays = ({ other, held, fields }: Entry): boolean =>
    other.length > 0 || held.readOnly !== undefined || isUntagged(fields);
  for (const { called } of unlisted.filter(stays))
    application.remark(called, 'not pruned, since a file could not bring it back as it is.');
  const surplus = unlisted.filter((entry) => !stays(entry));
  if (surplus.length > MAX_CHANGES) throw invalid(`${at}: one change removes at most ${MAX_CHANGES} objects.`);

  // An id that ends in a place among its namesakes stays right only while those ahead of it stay.
  for (const { id, called } of surplus.toReversed()) {
    const before = await otherObjects(application, kind);
    await application.ask(kind, at, { op: 'delete', id });
    application.plan.record.prunes = true;
    if (before.length === 0) continue;
    await application.flush(at);
    const after = new Set(await otherObjects(application, kind));
    const lost = before.filter((one) => !after.has(one));
    if (lost.length > 0)
      throw conflict(
        `${at}: ${called} would take along ${inWords(lost, 5)}, which this file does not prune. Remove that first, or list ${called}.`,
      );
  }
  await application.flush(at);
}
