import { sampleSite } from '../../shared/site.ts';
import type { Doc } from '../json.ts';
import { addVouchers, runSpeedtest } from '../network/commands.ts';
import type { SiteOptions } from '../options.ts';
import { logEvent } from '../state/log.ts';
import type { Platform } from '../state/platform.ts';
import { Site } from '../state/site.ts';
import { fillFactory, routedNetwork } from './factory.ts';
import { fillFirewall } from './firewall.ts';
import { fillLocal } from './local.ts';
import { fillServices } from './services.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

function fillHistory(site: Site): void {
  const ago = (ms: number): number => Date.now() - ms;
  const client = (hostname: string): Doc | undefined => site.findBy('user', 'hostname', hostname);
  const [hall, office] = site.all('device').filter(({ type }) => type === 'uap');
  logEvent(site, 'DEVICE_UNREACHABLE', { DEVICE: office }, ago(20 * HOUR));
  if (site.gateway) {
    logEvent(site, 'INTERNET_DOWN', { WAN: 'Internet 1', DURATION: '42s' }, ago(9 * HOUR));
    logEvent(site, 'THREAT_BLOCKED', { SRC_IP: '198.51.100.66', DST_CLIENT: client('nas') }, ago(3 * HOUR));
    const blocked = { TRIGGER: 'Block IoT mail', SRC_CLIENT: client('smart-tv'), DST_IP: '198.51.100.25' };
    logEvent(site, 'TRAFFIC_BLOCKED', blocked, ago(50 * MINUTE));
    for (const hours of [54, 30, 6]) runSpeedtest(site, ago(hours * HOUR));
  }
  logEvent(site, 'CLIENT_DISCONNECTED', { CLIENT: client('thermostat') }, ago(35 * MINUTE));
  logEvent(site, 'CLIENT_CONNECTED', { CLIENT: client('thermostat'), DEVICE: office }, ago(34 * MINUTE));
  logEvent(site, 'CLIENT_CONNECTED', { CLIENT: client('laptop'), DEVICE: hall }, ago(5 * MINUTE));
}

/** Objects from before Network 11 keep their old id, and an old reservation still refers to it. */
function addLegacyIds(site: Site): void {
  for (const doc of [...site.all('networkconf'), ...site.all('wlanconf')]) doc.legacy_id = site.platform.objectId();
  const reservation = site.all('user').findLast((user) => user.use_fixedip);
  if (reservation) reservation.network_id = site.network(reservation.network_id)?.legacy_id;
}

export function buildSite(platform: Platform, name: string, desc: string, options: SiteOptions): Site {
  const { site: number = 1, role = 'gateway', firewall = 'zones', state = 'sample' } = options;
  if (firewall === 'legacy' && platform.since('11')) throw new Error('Network 11 has no legacy firewall rules.');
  const hasGateway = role === 'gateway';
  const site = new Site(platform, { name, desc, number, firewall: hasGateway ? firewall : 'legacy' });
  const sample = sampleSite(number, options.clients, options.makers);
  if (hasGateway) site.wan.address = sample.wanAddress;
  if (state === 'factory') {
    fillFactory(site, hasGateway, { name: 'Default', ...routedNetwork('192.168.1') });
    site.finishProvisioning();
    return site;
  }

  const [lan] = sample.networks;
  const dhcp = { dhcpd_enabled: hasGateway, setting_preference: 'manual', domain_name: 'home.arpa' };
  fillFactory(site, hasGateway, { name: lan.name, ...routedNetwork(lan.prefix), ...dhcp });
  fillLocal(site, sample);
  if (hasGateway) {
    fillServices(site, sample);
    fillFirewall(site, sample, options.rules ?? 0);
  }
  addVouchers(site, { n: 2, expire: 1440, quota: 1, note: 'Day pass' });
  fillHistory(site);
  if (platform.since('11')) addLegacyIds(site);
  site.finishProvisioning();
  return site;
}
