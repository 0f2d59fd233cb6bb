import { parseCidr, parseMac } from '../../../model/addresses.ts';
import type { Call } from '../../../model/call.ts';
import type { PostureFact } from '../../../model/posture.ts';
import type { Fields } from '../../../model/values.ts';
import type { Listing } from '../../../model/views.ts';
import { socketOf } from '../../shared/tls.ts';
import { Gaps, ifPresent } from '../api.ts';
import { rowsOfResource } from '../catalogue/lookup.ts';
import { ruleInterfaces } from '../catalogue/rule-stores.ts';
import type { Device } from '../device.ts';
import { isEnabled } from '../rule-matching.ts';
import { itemsOf, textOf } from '../wire.ts';
import { downloadConfig } from '../writer/config-file.ts';
import { certificatesInUse } from './certificates.ts';
import { dnsmasqServer, keaServer } from './dhcp.ts';

const RULE_LISTS = ['firewall.filter', 'firewall.d_nat', 'firewall.source_nat', 'firewall.one_to_one'];
const ADDRESS_FIELDS = ['source_net', 'destination_net', 'source.network', 'destination.network', 'target'];

function subject(resource: string, row: Fields, noun: string): Pick<PostureFact, 'name' | 'resource' | 'id'> {
  const label = textOf(row.description ?? row.descr ?? row.name ?? row.id);
  return { name: `the ${noun} ${label}`, resource, id: textOf(row.id) };
}

async function certificates(device: Device, call: Call): Promise<PostureFact[]> {
  return (await certificatesInUse(device, call)).map(({ resource, row, expiresAt }) => ({
    ...subject(resource, row, 'certificate'),
    kind: 'expiry',
    expiresAt,
  }));
}

async function accounts(device: Device, call: Call): Promise<PostureFact[]> {
  return (await rowsOfResource(device, 'auth.user', call))
    .filter((user) => isEnabled(user) && user.expires)
    .map(({ id, name, expires }) => ({
      name: `the account ${textOf(name)}`,
      resource: 'auth.user',
      id: textOf(id),
      kind: 'expiry',
      expiresAt: new Date(`${textOf(expires)} UTC`),
    }));
}

async function danglingInRules(device: Device, call: Call): Promise<PostureFact[]> {
  const [choices, aliases, ...lists] = await Promise.all([
    ruleInterfaces(device, call),
    rowsOfResource(device, 'firewall.alias', call),
    ...RULE_LISTS.map((resource) => ifPresent(rowsOfResource(device, resource, call))),
  ]);
  const interfaces = new Set(['lo0', ...choices.map(({ key }) => key)]);
  const names = new Set([
    'any',
    '(self)',
    ...[...interfaces].flatMap((id) => [id, `${id}ip`]),
    ...aliases.map(({ name }) => textOf(name)),
  ]);
  return RULE_LISTS.flatMap((resource, index) =>
    (lists[index] ?? [])
      .filter((rule) => !rule.read_only && isEnabled(rule))
      .flatMap((rule) =>
        [
          ...itemsOf(rule.interface)
            .filter((id) => !interfaces.has(id))
            .map((id) => `the interface ${id}`),
          ...ADDRESS_FIELDS.flatMap((field) => itemsOf(rule[field]))
            .filter((name) => !names.has(name) && !parseCidr(name))
            .map((name) => `the alias or network ${name}`),
        ].map((missing): PostureFact => ({ ...subject(resource, rule, 'rule'), kind: 'dangling', missing })),
      ),
  );
}

async function reservations(device: Device, call: Call): Promise<PostureFact[]> {
  const [dnsmasq, kea] = await Promise.all([dnsmasqServer(device, call), keaServer(device, call)]);
  return Object.entries({ 'dnsmasq.host': dnsmasq, 'kea.dhcpv4.reservation': kea })
    .filter(([, server]) => server.enabled)
    .flatMap(([resource, server]) =>
      server.reservations.flatMap(({ id, name, macs, ips }) => {
        // One host may have several MAC addresses for the same address, which is no clash.
        const mac = parseMac(macs[0] ?? '');
        return mac
          ? ips.map((ip): PostureFact => ({ name: name || mac, resource, id, kind: 'reservation', ip, mac }))
          : [];
      }),
    );
}

function wifiSecurity(setting: (name: string) => string | undefined): 'open' | 'wep' | 'wpa' | 'tkip' | 'sound' {
  if (setting('wpa/enable') === undefined) return setting('wep/enable') === undefined ? 'open' : 'wep';
  // Mode 1 is the first WPA, and 3 is both it and WPA2.
  if (['1', '3'].includes(setting('wpa/wpa_mode') ?? '')) return 'wpa';
  return setting('wpa/wpa_pairwise')?.includes('TKIP') ? 'tkip' : 'sound';
}

/** The API has nothing for the SSH server or for access points, so these come from the configuration file. */
async function fromConfigFile(device: Device, call: Call): Promise<PostureFact[]> {
  const settings = new Map((await downloadConfig(device, call)).settings.map(({ path, value }) => [path, value]));
  const facts: PostureFact[] = [];
  if (settings.has('system/ssh/enabled')) {
    const port = Number(settings.get('system/ssh/port') || 22);
    facts.push({
      name: 'SSH',
      resource: 'service.status',
      id: 'openssh',
      kind: 'management',
      protocol: 'tcp',
      port,
      encrypted: true,
    });
  }
  for (const [path, mode] of settings) {
    const id = /^interfaces\/(\w+)\/wireless\/mode$/.exec(path)?.[1];
    if (id === undefined || mode !== 'hostap' || !settings.has(`interfaces/${id}/enable`)) continue;
    const setting = (name: string): string | undefined => settings.get(`interfaces/${id}/wireless/${name}`);
    facts.push({
      name: setting('ssid') ?? id,
      resource: 'interfaces.overview',
      kind: 'wifi',
      security: wifiSecurity(setting),
    });
  }
  return [
    ...facts,
    webInterface(Number(settings.get('system/webgui/port')), settings.get('system/webgui/protocol') !== 'http'),
  ];
}

function webInterface(port: number, encrypted: boolean): PostureFact {
  const name = 'the web interface and API';
  return {
    name,
    resource: 'service.status',
    id: 'webgui',
    kind: 'management',
    protocol: 'tcp',
    port: port || (encrypted ? 443 : 80),
    encrypted,
  };
}

export async function readPosture(device: Device, call: Call): Promise<Listing<PostureFact>> {
  const gaps = new Gaps();
  const [fromFile, ...others] = await Promise.all([
    gaps.allow('the SSH server and Wi-Fi', fromConfigFile(device, call)),
    gaps.allow('certificates', certificates(device, call)),
    gaps.allow('accounts', accounts(device, call)),
    gaps.allow('references in rules', danglingInRules(device, call)),
    gaps.allow('reservations', reservations(device, call)),
  ]);
  const management = fromFile ?? [webInterface(socketOf(device.settings.url).port, true)];
  const scope =
    'References are checked in the interfaces and addresses of editable rules; ISC DHCP reservations cannot be read.';
  return {
    items: [...management, ...others.flatMap((facts) => facts ?? [])],
    notes: [scope, ...gaps.notes],
    partial: gaps.partial,
  };
}
