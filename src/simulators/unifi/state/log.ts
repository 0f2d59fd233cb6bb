import { textOf, type Fields } from '../json.ts';
import type { Site } from './site.ts';

/** Category, severity, title and message of each kind of entry. */
const KINDS = {
  // The category and the parameter are as in published rows of sign-ins; the key and the words are made up.
  ADMIN_CONFIG_CREATED: ['AUDIT', 'LOW', 'Config Created', '{ADMIN} created {OBJECT}.'],
  CLIENT_CONNECTED: ['CLIENT_DEVICES', 'LOW', 'Client Connected', '{CLIENT} connected to {DEVICE}.'],
  CLIENT_DISCONNECTED: ['CLIENT_DEVICES', 'LOW', 'Client Disconnected', '{CLIENT} disconnected.'],
  DEVICE_RESTARTED: ['UNIFI_DEVICES', 'MEDIUM', 'Device Restarted', '{DEVICE} was restarted.'],
  DEVICE_UNREACHABLE: ['UNIFI_DEVICES', 'HIGH', 'Device Offline', '{DEVICE} went offline.'],
  DEVICE_UPDATED: ['SOFTWARE_UPDATES', 'LOW', 'Device Updated', '{DEVICE} was updated to {VERSION}.'],
  INTERNET_DOWN: ['INTERNET_AND_WAN', 'VERY_HIGH', 'Internet Down', '{WAN} lost its connection for {DURATION}.'],
  TRAFFIC_BLOCKED: ['SECURITY', 'MEDIUM', 'Blocked by Firewall', '{TRIGGER} kept {SRC_CLIENT} from reaching {DST_IP}.'],
  THREAT_BLOCKED: [
    'SECURITY',
    'HIGH',
    'Threat Blocked',
    'An intrusion attempt from {SRC_IP} on {DST_CLIENT} was blocked.',
  ],
} as const;

/** Adds an entry to the system log. A parameter is a client, a device or plain text. */
export function logEvent(
  site: Site,
  key: keyof typeof KINDS,
  subjects: Record<string, Fields | string | undefined>,
  timestamp = Date.now(),
): void {
  const [category, severity, title_raw, message_raw] = KINDS[key];
  const parameters = Object.entries(subjects).map(([name, subject = '']) => [name, parameterOf(subject)] as const);
  site.log.push({
    id: site.platform.objectId(),
    key,
    event: key,
    category,
    severity,
    status: 'NEW',
    title_raw,
    message_raw,
    parameters: Object.fromEntries(parameters),
    timestamp,
  });
}

function parameterOf(subject: Fields | string): Fields {
  if (typeof subject === 'string') return { id: subject, name: subject, not_actionable: true };
  const { mac, name, hostname, model } = subject;
  return { id: mac, name: textOf(name) || hostname, hostname, model, ip: subject.ip ?? subject.last_ip };
}
