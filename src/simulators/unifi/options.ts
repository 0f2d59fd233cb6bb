import type { SimulatorOptions } from '../shared/simulator.ts';

export interface SiteOptions extends Pick<SimulatorOptions, 'state' | 'site' | 'clients' | 'makers' | 'rules'> {
  /** `zones` by default. */
  firewall?: 'zones' | 'legacy';
  /** `wifi` has only switches and access points, behind another vendor's firewall. */
  role?: 'gateway' | 'wifi';
}

export interface UnifiOptions extends SimulatorOptions, SiteOptions {
  /** The Network application by itself: no `/proxy/network` prefix and no API keys. */
  standalone?: boolean;

  /** More sites on this console, besides `default`. */
  sites?: (SiteOptions & { name: string; desc: string })[];
  /** Keeps each request and its answer in `exchanges`. */
  record?: boolean;
  quirks?: Partial<Quirks>;
}

/** Behaviour that differs between consoles, or between reports of them. Tests may change it at any time. */
export interface Quirks {
  /** Whether a classic PUT keeps or clears the text fields that it leaves out. */
  classicPut: 'merges' | 'clears_text';
  /** What a classic GET of an unknown id gives: no rows, or `api.err.IdInvalid`. */
  unknownId: 'empty' | 'refused';
  /** Where the networks that share mDNS are set: in v2's global network configuration, or in the `mdns` setting. */
  mdnsScope: 'global' | 'setting';
  /** A new WLAN is stored without 6 GHz, which an update can then add. */
  dropsNewSixGhz: boolean;

  /** What a v2 zone POST does. */
  zoneCreate: 'works' | 'stored_with_404' | 'ignored';
  wanZoneKey: 'external' | 'wan';
  /** Which policies the Integration API lists without an `id`. */
  policiesWithoutId: 'none' | 'user' | 'derived';
  /** Every new policy gets the first index, though another of its pair has it. */
  tiesNewPolicies: boolean;
  criticalLog: 'array' | 'page';
  ruleIndexAsText: boolean;
  /** Integration `networks/{id}/references` answers 500. */
  brokenReferences: boolean;
  /** How long an Integration write waits before it is handled. */
  integrationStallMs: number;
  /** Every write with a cookie replaces its CSRF token. */
  rotatesCsrf: boolean;
  /** The HTTP status with which each of these paths, such as `acl-rules` or `rest/account`, is refused. */
  declined: Record<string, number>;
  /** The account may only view. */
  viewOnly: boolean;
  loginsPerMinute: number;
  protectRequestsPerSecond: number;
  /** How long a restart, an upgrade or a speed test takes. */
  busyMs: number;
  /** How long devices take to run a stored change. For the first half of it they still show as online. */
  provisionMs: number;
  /** How much of that time passes before a device's `cfgversion` shows that a change is due. */
  noticeMs: number;
}

export const DEFAULT_QUIRKS: Quirks = {
  classicPut: 'merges',
  unknownId: 'empty',
  mdnsScope: 'global',
  dropsNewSixGhz: true,

  zoneCreate: 'works',
  wanZoneKey: 'external',
  policiesWithoutId: 'none',
  tiesNewPolicies: false,
  criticalLog: 'array',
  ruleIndexAsText: false,
  brokenReferences: false,
  integrationStallMs: 0,
  rotatesCsrf: false,
  declined: {},
  viewOnly: false,
  loginsPerMinute: 5,
  protectRequestsPerSecond: 10,
  busyMs: 200,
  provisionMs: 20,
  noticeMs: 0,
};

const DEFAULT_VERSION = '10.5.66';
const VERSIONS = ['9.5.21', DEFAULT_VERSION, '10.0.162', '10.4.57', '11.0.99'];

/** A full version from `9.5`, `10.x`, `11` or a full version. */
export function versionOf(release = DEFAULT_VERSION): string {
  const typed = release.trim().replace(/\.x$/i, '');
  const version = /^(9|10|11)\.\d+\.\d+$/.test(typed) ? typed : VERSIONS.find((known) => known.startsWith(`${typed}.`));
  if (!version) throw new Error(`No UniFi Network release "${release}". Choose from ${VERSIONS.join(', ')}.`);
  return version;
}
