import { hasCode } from '../../model/errors.ts';
import { inWords } from '../../model/words.ts';
import { generatePassphrase } from '../../privacy/generate.ts';
import { conflict, invalid, type Kind, sameName } from '../kind.ts';
import { type Application, MAX_CHANGES } from './application.ts';
import { type Entry, holdersOf, isInexact, isUnmanaged, labelOf } from './entries.ts';
import { FILE_KINDS, isUntagged, keyOf, placeName, UNMANAGED } from './format.ts';

/** Other objects go with one of these. */
const WITH_DEPENDENTS = ['network', 'vpn_server', 'vpn_peer', 'link'];

/** The file states all of it anew: a rule or forward, or a peer that it gives to another server. */
function isRemade(application: Application, kind: Kind, { fields }: Entry): boolean {
  const listed = application.objects(kind)[application.ranks(kind).get(keyOf(kind, fields)) ?? -1]?.fields;
  if (!listed) return false;
  if (kind.name === 'rule' || kind.name === 'forward') return true;
  return (
    kind.name === 'vpn_peer' && typeof listed.server === 'string' && !sameName(listed.server, fields.server as string)
  );
}

async function otherObjects(application: Application, own: Kind): Promise<string[]> {
  const kinds = WITH_DEPENDENTS.includes(own.name) ? FILE_KINDS.filter((kind) => kind !== own) : [];
  const lists = await Promise.all(
    kinds.map(async (kind) => (await application.entries(kind)).filter((one) => !isRemade(application, kind, one))),
  );
  return lists.flat().flatMap(({ called, partOf }) => (partOf ? [] : called));
}

/** A test for the groups that some rule still names, also one that is no site object. */
async function groupsInUse({ site }: Application, kind: Kind): Promise<(entry: Entry) => boolean> {
  const [router] = kind.name === 'group' ? await holdersOf(kind, site) : [];
  if (!router) return () => false;
  const [{ chains }, rules, forwards] = await Promise.all([router.model(), router.all('rule'), router.all('forward')]);
  const tests = Object.values(chains)
    .flat()
    .flatMap(({ match }) => [...(match.source ?? []), ...(match.destination ?? [])]);
  const ends = [...rules.flatMap(({ value }) => [value.from, value.to]), ...forwards.map(({ value }) => value.from)];
  const names = [
    ...tests.flatMap(({ groups = [] }) => groups),
    ...ends.flatMap((end) => (end.kind === 'group' ? end.name : [])),
    ...rules.flatMap(({ value }) => value.portGroup ?? []),
  ];
  // A device may add a negation or an address family to the name.
  const used = new Set(names.map((name) => name.replace(/^!| \(IPv6\)$/, '')));
  return ({ id }) => used.has(id);
}

/** A radio's own SSID cannot go, so one of the file's new ones takes its place, with a passphrase of its own. */
async function remove(application: Application, kind: Kind, at: string, id: string): Promise<void> {
  try {
    await application.ask(kind, at, { op: 'delete', id });
  } catch (error) {
    if (kind.name !== 'wifi' || !hasCode(error, 'unsupported')) throw error;
    const byKey = await application.byKey(kind);
    const heir = application.objects(kind).find(({ fields }) => !byKey.has(keyOf(kind, fields)));
    if (!heir) return application.lack(at, error.message.replace(`${at}: `, ''));
    const {
      ssid,
      security = 'wpa2',
      passphrase = security === 'open' ? undefined : generatePassphrase(),
    } = heir.fields;
    await application.ask(kind, placeName(heir.path), { op: 'update', id, fields: { ssid, security, passphrase } });
  }
}

/** The site does not match the file while it holds something unlisted, even if that cannot be pruned. */
async function reportUnpruned(application: Application, kind: Kind, staying: readonly Entry[]): Promise<void> {
  const [stated, known] = [await application.byKey(kind), new Set(application.unmanaged)];
  const isReplaced = (entry: Entry): boolean => {
    const key = keyOf(kind, entry.fields);
    const listed = application.objects(kind)[application.ranks(kind).get(key) ?? -1];
    const own = stated.get(key);
    return listed !== undefined && (!own || (isInexact(own) && own.fault !== listed.fault));
  };
  const unstated = (await application.entries(kind)).filter((entry) => isUnmanaged(kind, entry) && !isReplaced(entry));
  for (const entry of [...staying, ...unstated]) {
    const label = labelOf(kind, entry);
    if (known.has(label)) continue;
    application.lack(
      `pruning ${kind.name}`,
      `${entry.called} is not in the file, and no file could bring it back (${entry.held.readOnly ?? entry.other.join(', ')}). Remove it, or list "${label}" under ${UNMANAGED}.`,
    );
  }
}

/** Removes the objects of one kind that the file does not list, but none that a file could not bring back. */
export async function prune(application: Application, kind: Kind): Promise<void> {
  const byKey = await application.byKey(kind);
  const listed = new Set<Entry | undefined>();
  for (const object of application.objects(kind)) listed.add(await application.meant(kind, object, byKey));
  const at = `pruning ${kind.name}`;
  const unlisted = [...byKey.values()].filter((entry) => !listed.has(entry));
  const isFixed = ({ held, fields }: Entry): boolean => held.isFactory === true || isUntagged(fields);
  const stays = (entry: Entry): boolean =>
    isFixed(entry) || (entry.other.length > 0 && !entry.held.isFaithful) || entry.held.readOnly !== undefined;
  for (const { called } of unlisted.filter(isFixed))
    application.remark(called, 'not pruned, since the device may need it.');
  await reportUnpruned(
    application,
    kind,
    unlisted.filter((entry) => stays(entry) && !isFixed(entry)),
  );
  const isUsed = unlisted.length > 0 ? await groupsInUse(application, kind) : () => false;
  for (const { called } of unlisted.filter(isUsed)) application.remark(called, 'not pruned, since a rule names it.');
  const surplus = unlisted.filter((entry) => !stays(entry) && !isUsed(entry));
  if (surplus.length > MAX_CHANGES) throw invalid(`${at}: one change removes at most ${MAX_CHANGES} objects.`);

  // An id that ends in a place among its namesakes stays right only while those ahead of it stay.
  for (const entry of surplus.toReversed()) {
    const [id, { called }] = [await application.idNow(kind, entry), entry];
    if (id === undefined) continue;
    const before = await otherObjects(application, kind);
    await remove(application, kind, at, id);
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
