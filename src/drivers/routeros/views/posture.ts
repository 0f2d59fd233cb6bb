import { parseIp, parseMac } from '../../../model/addresses.ts';
import type { Call } from '../../../model/call.ts';
import type { PostureFact } from '../../../model/posture.ts';
import type { Listing } from '../../../model/views.ts';
import { isoDate } from '../menus/dates.ts';
import { redactConsoleText } from '../menus/secrets.ts';
import { resourceName, RULE_TABLES } from '../menus/tree.ts';
import type { Row } from '../script/output.ts';
import { list, type Query } from '../script/queries.ts';
import { idOf, isEnabled, isSet, itemsOf } from '../script/rows.ts';
import type { Session } from '../script/session.ts';
import { isId } from '../script/text.ts';
import { readWhatThereIs } from './partial.ts';
import { isCap, WIFI_TABLES, type WifiTables, withProfiles } from './wifi-profiles.ts';

type Tables = Record<string, Row[]>;
type Security = Extract<PostureFact, { kind: 'wifi' }>['security'];

const MAY_DANGLE = [
  ...RULE_TABLES,
  'ip/address',
  'ip/dhcp-server',
  'ip/dhcp-server/lease',
  'interface/vlan',
  'interface/list/member',
  'interface/bridge/port',
  'interface/bridge/vlan',
];
const PATHS = [...MAY_DANGLE, 'interface/wireless/security-profiles', 'caps-man/interface', 'ip/service'];
const REFERENCE_FIELD = /(?:interface|interface-list|bridge-port|^bridge|^list|^server|^address-pool|tagged)$/;
/** WinBox has encrypted its sessions since 6.43. */
const ENCRYPTED_SERVICES = new Set(['ssh', 'winbox', 'www-ssl', 'api-ssl']);
const MANAGEMENT_SERVICES = new Set([...ENCRYPTED_SERVICES, 'telnet', 'ftp', 'www', 'api']);

function subject(
  path: string,
  row: Row,
  name = row.name ?? row.comment ?? idOf(row),
): Pick<PostureFact, 'name' | 'resource' | 'id'> {
  return { name: redactConsoleText(name), resource: resourceName(path), id: idOf(row) };
}

function settingsIn(tables: Tables, path: string): Row[] {
  return (tables[path] ?? []).filter((row) => isEnabled(row) && !isSet(row, 'dynamic'));
}

function weakest(methods: string | undefined, ciphers: string | undefined, hasWps: boolean): Security {
  const accepted = itemsOf(methods);
  if (accepted.length === 0) return 'open';
  if (accepted.some((method) => method.startsWith('wpa-'))) return 'wpa';
  if (ciphers?.includes('tkip')) return 'tkip';
  return hasWps && accepted.includes('wpa2-psk') ? 'wps' : 'sound';
}

function modernWifi(tables: WifiTables, family: 'wifi' | 'wifiwave2'): PostureFact[] {
  const path = `interface/${family}`;
  return tables[family].filter(isEnabled).flatMap((own): PostureFact[] => {
    const row = withProfiles(tables, family, own);
    const setting = (name: string): string | undefined => row[`security.${name}`];
    const ssid = row['configuration.ssid'];
    if (ssid === undefined || (row['configuration.mode'] ?? 'ap') !== 'ap' || isCap(tables, family, own)) return [];
    const security = weakest(
      setting('authentication-types'),
      `${setting('encryption')},${setting('group-encryption')}`,
      setting('wps') === 'push-button',
    );
    return [
      {
        kind: 'wifi',
        ...subject(path, row, ssid),
        security,
        // An interface that CAPsMAN provisioned cannot be edited.
        ...(security === 'wps' && !isSet(row, 'dynamic') && { mend: { 'security.wps': 'disable' } }),
      },
    ];
  });
}

function legacyWifi(tables: Tables & WifiTables): PostureFact[] {
  const path = 'interface/wireless';
  return settingsIn(tables, 'wireless').flatMap((row): PostureFact[] => {
    const profile = tables[`${path}/security-profiles`]?.find(({ name }) => name === row['security-profile']);
    if (!profile || isCap(tables, 'wireless', row) || !/^(?:ap-bridge|bridge)$/.test(row.mode ?? 'ap-bridge'))
      return [];
    const methods = profile.mode === 'dynamic-keys' ? profile['authentication-types'] : undefined;
    const hasWps = row['wps-mode']?.startsWith('push-button') ?? false;
    const security = profile.mode?.startsWith('static-keys')
      ? 'wep'
      : weakest(methods, `${profile['unicast-ciphers']},${profile['group-ciphers']}`, hasWps);
    return [
      {
        kind: 'wifi',
        ...subject(path, row, row.ssid),
        security,
        ...(security === 'wps' && { mend: { 'wps-mode': 'disabled' } }),
      },
    ];
  });
}

export const CERTIFICATE_TABLES = {
  certificate: list('certificate', 'revoked'),
  // A flag here, but one whose name may keep it out of a print.
  withKey: { path: 'certificate', where: 'private-key' },
  'ip/service': list('ip/service', 'disabled', 'dynamic'),
} satisfies Record<string, Query>;

/** The router gives the time in its own zone, which is close enough for a date. */
export function certificates(tables: Tables): Extract<PostureFact, { kind: 'expiry' }>[] {
  return (tables.certificate ?? []).flatMap((row) => {
    const [date = '', time = '00:00:00'] = row['invalid-after']?.split(' ') ?? [];
    const expiresAt = new Date(`${isoDate(date)}T${time}Z`);
    const isInUse =
      tables.withKey?.some((own) => idOf(own) === idOf(row)) ||
      tables['ip/service']?.some((service) => service.certificate === row.name);
    return isInUse && !isSet(row, 'revoked') && !Number.isNaN(expiresAt.getTime())
      ? [{ kind: 'expiry', ...subject('certificate', row), expiresAt }]
      : [];
  });
}

/** A deleted object leaves its bare id wherever it was named. */
function deadReferences(tables: Tables): PostureFact[] {
  return MAY_DANGLE.flatMap((path) =>
    settingsIn(tables, path).flatMap((row) =>
      Object.entries(row)
        .filter(([field, text]) => REFERENCE_FIELD.test(field) && itemsOf(text?.replace(/^!/, '')).some(isId))
        .map(([field]): PostureFact => ({ kind: 'dangling', ...subject(path, row), missing: `a deleted ${field}` })),
    ),
  );
}

/** Chains and address lists exist only through their rows. A list that rules fill may be empty for now. */
async function emptyTargets(session: Session, tables: Tables, call: Call): Promise<PostureFact[]> {
  const rules = RULE_TABLES.flatMap((path) =>
    settingsIn(tables, path).map((row) => ({ path, row, family: path.split('/', 1)[0] })),
  );
  const filled = new Set([
    ...rules.map(({ row }) => row['address-list']),
    ...(tables['ip/dhcp-server/lease'] ?? []).flatMap((row) => itemsOf(row['address-lists'])),
  ]);
  const uses = rules.flatMap((rule) =>
    [rule.row['src-address-list'], rule.row['dst-address-list']].flatMap((name) =>
      name && !filled.has(name.replace(/^!/, '')) ? [{ ...rule, name: name.replace(/^!/, '') }] : [],
    ),
  );
  const countOf = ({ family, name }: (typeof uses)[number]): string =>
    `:put [:len [/${family} firewall address-list find where list=${session.codec.quote(name)}]]`;
  const questions = [...new Set(uses.map(countOf))];
  const counts = questions.length > 0 ? await session.runRepeatable(questions.join('; '), call) : [];
  const jumps = rules.filter(
    ({ path, row }) => row.action === 'jump' && !tables[path]?.some(({ chain }) => chain === row['jump-target']),
  );
  return [
    ...uses
      .filter((use) => counts[questions.indexOf(countOf(use))] === '0')
      .map((use) => ({ ...use, missing: `the address list ${use.name}` })),
    ...jumps.map((jump) => ({ ...jump, missing: `the chain ${jump.row['jump-target']}` })),
  ].map(({ path, row, missing }) => ({ kind: 'dangling', ...subject(path, row), missing }));
}

function services(tables: Tables): PostureFact[] {
  return settingsIn(tables, 'ip/service')
    .filter(({ name = '' }) => MANAGEMENT_SERVICES.has(name))
    .map((row) => {
      const encrypted = ENCRYPTED_SERVICES.has(row.name ?? '');
      const allowed = itemsOf(row['available-from'] ?? row.address);
      const restricted = allowed.length > 0 && !allowed.some((block) => block.endsWith('/0'));
      return {
        kind: 'management',
        ...subject('ip/service', row),
        protocol: 'tcp',
        port: Number(row.port),
        encrypted,
        restricted,
        ...(!encrypted && { mend: { disabled: true } }),
      };
    });
}

function reservations(tables: Tables): PostureFact[] {
  const path = 'ip/dhcp-server/lease';
  return settingsIn(tables, path).flatMap((row): PostureFact[] => {
    const [ip, mac] = [parseIp(row.address ?? ''), parseMac(row['mac-address'] ?? '')];
    return ip && mac
      ? [{ kind: 'reservation', ...subject(path, row, row.comment ?? row['host-name'] ?? mac), ip, mac }]
      : [];
  });
}

export async function readPosture(session: Session, call: Call): Promise<Listing<PostureFact>> {
  const queries: Record<string, Query> = {
    ...Object.fromEntries(PATHS.map((path) => [path, list(path, 'disabled', 'dynamic')])),
    ...WIFI_TABLES,
    ...CERTIFICATE_TABLES,
  };
  // Without the leases, an address list that they fill would look unused.
  const essential = [...RULE_TABLES, 'ip/dhcp-server/lease'];
  const { tables, unread, notes, partial } = await readWhatThereIs(session, queries, essential, call);
  // An SSID whose profiles were not read would look open.
  const isWhole = (family: string): boolean => !unread.some((one) => one.startsWith(family));
  const withWifi = tables as Tables & WifiTables;
  const items = [
    ...(['wifi', 'wifiwave2'] as const).filter(isWhole).flatMap((family) => modernWifi(withWifi, family)),
    ...legacyWifi(withWifi),
    ...certificates(tables),
    ...deadReferences(tables),
    ...(await emptyTargets(session, tables, call)),
    ...services(tables),
    ...reservations(tables),
  ];
  notes.push('MAC-Telnet, MAC-WinBox, RoMON and SNMP are not examined. RouterOS gives users no expiry date.');
  if (tables['caps-man/interface']?.length) notes.push('SSIDs of the legacy CAPsMAN are not examined.');
  return { items, notes, partial };
}
