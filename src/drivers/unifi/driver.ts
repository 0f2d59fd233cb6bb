import type { Call } from '../../model/call.ts';
import type { CatalogueEntry, Description, ResourceQuery, ResourceRows } from '../../model/catalogue.ts';
import type { Controller } from '../../model/controller.ts';
import type { Driver } from '../../model/driver.ts';
import { GatewayError } from '../../model/errors.ts';
import type { Meanings } from '../../model/meanings.ts';
import { once } from '../../model/once.ts';
import type { PacketSource } from '../../model/packets.ts';
import type { PostureFact } from '../../model/posture.ts';
import type { Activity, Certificate, ConfigEdit, Vitals } from '../../model/readings.ts';
import type { SiteDriver } from '../../model/translators.ts';
import type { Trials } from '../../model/trials.ts';
import type { Fields } from '../../model/values.ts';
import type {
  CheckStep,
  Client,
  DeviceStatus,
  FirewallRule,
  Gear,
  HealthReading,
  Listing,
  LogLine,
  LogQuery,
  Network,
  Probe,
} from '../../model/views.ts';
import type { Writer } from '../../model/writer.ts';
import { Site } from './api/site.ts';
import { leadsToSecret } from './secrets.ts';
import type { UnifiSettings } from './settings.ts';
import { clients } from './views/clients.ts';
import { firewallRules } from './views/firewall.ts';
import { health } from './views/health.ts';
import { logs } from './views/logs.ts';
import { networks } from './views/networks.ts';
import { status } from './views/status.ts';

// Each `import()` resolves its path anew, which would show in the cost of every read.
const loadCatalogue = once(() => import('./catalogue/index.ts'));
const loadReadings = once(() => import('./views/readings.ts'));

export class UnifiDriver implements Driver {
  readonly #controller: Controller<UnifiSettings>;
  readonly #site: Site;
  #writer?: Promise<Writer>;

  constructor(controller: Controller<UnifiSettings>) {
    this.#controller = controller;
    this.#site = new Site(controller.name, controller.settings);
  }

  status(call: Call): Promise<DeviceStatus> {
    return status(this.#site, call);
  }

  networks(call: Call): Promise<Listing<Network>> {
    return networks(this.#site, call);
  }

  clients(call: Call, search?: string): Promise<Listing<Client>> {
    return clients(this.#site, call, search);
  }

  firewallRules(call: Call, network?: Network): Promise<Listing<FirewallRule>> {
    return firewallRules(this.#site, call, network);
  }

  logs(query: LogQuery, call: Call): Promise<Listing<LogLine>> {
    return logs(this.#site, query, call);
  }

  async probe(probe: Probe): Promise<Listing<Fields>> {
    const instead =
      probe === 'route'
        ? 'read_resource shows network.route and network.traffic_route.'
        : "The health check shows the loss and latency of the gateway's own probes.";
    throw new GatewayError('unsupported', `UniFi's API cannot run a ${probe} check on a device. ${instead}`);
  }

  health(call: Call): Promise<Listing<HealthReading>> {
    return health(this.#site, call);
  }

  async gear(call: Call): Promise<Listing<Gear>> {
    return (await import('./views/gear.ts')).gear(this.#site, call);
  }

  async vitals(call: Call): Promise<Vitals> {
    return (await loadReadings()).vitals(this.#site, call);
  }

  async activity(call: Call): Promise<Activity> {
    return (await loadReadings()).activity(this.#site, call);
  }

  async edits(call: Call): Promise<ConfigEdit[]> {
    return (await loadReadings()).edits(this.#site, call);
  }

  /** UniFi's API lists none. */
  async certificates(): Promise<Certificate[]> {
    return [];
  }

  async posture(call: Call): Promise<Listing<PostureFact>> {
    return (await import('./views/posture.ts')).posture(this.#site, call);
  }

  async catalogue(): Promise<Listing<CatalogueEntry>> {
    return { items: (await loadCatalogue()).catalogue(this.#site) };
  }

  async describe(name: string): Promise<Description> {
    return (await loadCatalogue()).describe(this.#site, name);
  }

  async read(query: ResourceQuery, call: Call): Promise<ResourceRows> {
    return (await loadCatalogue()).read(this.#site, query, call);
  }

  isSecretField(resource: string, field: string): boolean {
    return (
      leadsToSecret(field) || (/voucher/i.test(resource.replaceAll(/[^a-z]/gi, '')) && field.toLowerCase() === 'code')
    );
  }

  writer(): Promise<Writer> {
    return (this.#writer ??= import('./writer/writer.ts').then(
      ({ UnifiWriter }) => new UnifiWriter(this.#site, this.#controller.timeoutMs),
    ));
  }

  async meanings(): Promise<Meanings> {
    return (await import('./meanings/index.ts')).unifiMeanings(this.#site);
  }

  async packets(): Promise<PacketSource> {
    const { unifiPackets } = await import('./packet-model/source.ts');
    return unifiPackets(this.#site);
  }

  async site(): Promise<SiteDriver> {
    return (await import('./site/index.ts')).unifiSite(this.#site);
  }

  async trials(): Promise<Trials> {
    return (await import('./trials.ts')).unifiTrials(this.#site);
  }

  async check(call: Call): Promise<CheckStep[]> {
    return (await import('./check.ts')).check(this.#site, this.#controller.writable, call);
  }

  async choices(call: Call): Promise<{ key: string; options: { value: string; label: string }[] }[]> {
    if (!this.#site.settings.modules.includes('network')) return [];
    const sites = await this.#site.sites(call);
    return [{ key: 'site', options: sites.map(({ short, label }) => ({ value: short, label })) }];
  }

  close(): Promise<void> {
    return this.#site.close();
  }
}
