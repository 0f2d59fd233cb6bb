import { judgeHealth, SEVERITIES } from '../../../analysis/health.ts';
import type { Fields } from '../../../model/values.ts';
import type { HealthReading, Listing } from '../../../model/views.ts';
import { inWords } from '../../../model/words.ts';
import { ask, toRows } from '../../fan-out.ts';
import type { Rows } from '../../pager.ts';
import type { ToolContext } from '../../tool.ts';
import { type Answer, bySite, type ClientFinder, inSitesWhere, readClientFinder } from '../site-view.ts';

export const FINDING_COLUMNS = ['severity', 'kind', 'subject', 'detail'];
const TALKERS_SHOWN = 3;
const NOUNS: Readonly<Record<string, [one: string, many: string]>> = {
  wan: ['uplink', 'uplinks'],
  device: ['managed device', 'managed devices'],
  cpu: ['CPU', 'CPUs'],
  memory: ['memory reading', 'memory readings'],
  states: ['state table', 'state tables'],
  port: ['port', 'ports'],
  wifi: ['Wi-Fi reading', 'Wi-Fi readings'],
};

type Readings = Answer<Listing<HealthReading>>;

function addressOf(reading: HealthReading): string | undefined {
  return reading.kind === 'talker' ? (reading.mac ?? reading.ip) : reading.kind === 'wifi' ? reading.mac : undefined;
}

/** Whether a reading calls a client by its address alone. */
function lacksName(reading: HealthReading): boolean {
  return reading.subject.startsWith(addressOf(reading) ?? '\n') || (reading.kind === 'talker' && !reading.mac);
}

/** Names the clients in a site's readings. One that several devices count is one talker, at its highest rate. */
export function nameClients(site: readonly Readings[], find: ClientFinder): void {
  const loudest = new Map<string | undefined, HealthReading & { kind: 'talker' }>();
  for (const { controller, result } of site) {
    for (const reading of result.items) {
      const address = addressOf(reading);
      const client = address === undefined ? undefined : find(controller, address);
      if (reading.kind === 'wifi' && address && client?.name)
        reading.subject = reading.subject.replace(address, () => client.name ?? '');
      if (reading.kind !== 'talker') continue;
      const name = client?.name ?? (lacksName(reading) ? undefined : reading.subject);
      if (name) reading.subject = reading.ip ? `${name} (${reading.ip})` : name;
      reading.mac ??= client?.mac;
      const key = reading.mac ?? reading.ip;
      if ((reading.bytesPerSecond ?? 0) > (loudest.get(key)?.bytesPerSecond ?? -1)) loudest.set(key, reading);
    }
  }
  for (const { result } of site)
    result.items = result.items.filter((one) => one.kind !== 'talker' || loudest.get(one.mac ?? one.ip) === one);
}

/** Each access point that is offline has its own row, but only this says that nobody has Wi-Fi. */
function wifiOutage(site: readonly Readings[]): Fields[] {
  const points = site.flatMap(({ result }) => result.items.filter((one) => one.kind === 'device' && one.isAccessPoint));
  const hasWifi = site.some(({ result }) => result.items.some(({ kind }) => kind === 'wifi'));
  if (hasWifi || points.length === 0 || points.some((point) => 'up' in point && point.up)) return [];
  const controller = site.find(({ result }) => result.items.some((one) => points.includes(one)))?.controller.name;
  return [
    {
      controller,
      severity: 'bad',
      kind: 'wifi',
      subject: 'Wi-Fi',
      detail: 'every access point is offline',
      weight: Infinity,
    },
  ];
}

/** Names cost a reading of the clients, which a large fleet should be spared for rows that are left out. */
function sitesWithClientsShown(sites: readonly Readings[][]): Readings[][] {
  const ranked = sites.map((site) => {
    const readings = site.flatMap(({ result }) => result.items);
    const busiest = Math.max(0, ...readings.map((one) => (one.kind === 'talker' ? judgeHealth(one).weight : 0)));
    return { site, busiest, hasWeak: readings.some((one) => lacksName(one) && judgeHealth(one).severity !== 'ok') };
  });
  ranked.sort((a, b) => b.busiest - a.busiest);
  return ranked.filter(({ hasWeak }, at) => hasWeak || at < TALKERS_SHOWN).map(({ site }) => site);
}

function summary(wrong: readonly Fields[], fine: readonly Fields[], isWhole: boolean): string {
  const counted = Object.entries(NOUNS).flatMap(([kind, [one, many]]) => {
    const count = fine.filter((row) => row.kind === kind).length;
    return count > 0 ? `${count} ${count === 1 ? one : many}` : [];
  });
  const verdict = isWhole ? 'Nothing is wrong.' : 'Nothing is wrong in what could be read.';
  return [
    wrong.length > 0 ? `${wrong.length} to look at.` : verdict,
    ...(counted.length > 0 ? [`Fine: ${inWords(counted)}.`] : []),
    'Check "readings" lists all.',
  ].join(' ');
}

export async function health(context: ToolContext, selector: string | undefined, listsAll: boolean): Promise<Rows> {
  const answers = await ask(context, selector, (driver, call) => driver.health(call));
  const sites = [...bySite(answers.answers).values()];
  const shown = listsAll ? answers.answers : sitesWithClientsShown(sites).flat();
  const unnamed = inSitesWhere(shown, ({ items }) => items.some(lacksName));
  const { find, notes } = await readClientFinder(context, unnamed);
  for (const site of sites) nameClients(site, find);
  const found = toRows(
    answers,
    (one) => ({ kind: one.kind, subject: one.subject, ...judgeHealth(one) }),
    FINDING_COLUMNS,
  );
  found.notes?.push(...notes);
  const silent = answers.failures.map(({ controller: { name }, error }): Fields => {
    return {
      controller: name,
      severity: 'bad',
      kind: 'device',
      subject: name,
      detail: `not read: ${error.code}`,
      weight: Infinity,
    };
  });
  const rank = (row: Fields): number => SEVERITIES.findIndex((severity) => severity === row.severity);
  const rows = [...silent, ...sites.flatMap(wifiOutage), ...found.rows];
  rows.sort((a, b) => rank(a) - rank(b) || Number(b.weight) - Number(a.weight) || 0);
  if (listsAll) return { ...found, rows };

  const [wrong, fine] = [rows.filter((row) => row.severity !== 'ok'), rows.filter((row) => row.severity === 'ok')];
  // On a healthy site that feels slow, the line and who is using it are the answer.
  const uplinks = sites.length === 1 ? fine.filter(({ kind }) => kind === 'wan') : [];
  const talkers = fine.filter(({ kind }) => kind === 'talker').slice(0, TALKERS_SHOWN);
  const isWhole = answers.answers.every(({ result }) => !result.partial);
  return { ...found, rows: [...wrong, ...uplinks, ...talkers], about: { summary: summary(wrong, fine, isWhole) } };
}
