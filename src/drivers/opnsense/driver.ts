import type { Call } from '../../model/call.ts';
import type { CatalogueEntry, Description, ResourceQuery, ResourceRows } from '../../model/catalogue.ts';
import type { Controller } from '../../model/controller.ts';
import type { Driver } from '../../model/driver.ts';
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
import { read } from './catalogue/read.ts';
import { isSecretField } from './catalogue/secrets.ts';
import { Device } from './device.ts';
import type { OpnsenseSettings } from './vendor.ts';
import { check } from './views/check.ts';
import { clients } from './views/clients.ts';
import { health } from './views/health.ts';
import { logs } from './views/logs.ts';
import { networks } from './views/networks.ts';
import { probe } from './views/probes.ts';
import { firewallRules } from './views/rules.ts';
import { status } from './views/status.ts';

const loadReadings = once(() => import('./views/readings.ts'));

export class OpnsenseDriver implements Driver {
  readonly #device: Device;
  readonly #controller: Controller<OpnsenseSettings>;
  #writer?: Promise<Writer>;

  constructor(controller: Controller<OpnsenseSettings>) {
    this.#controller = controller;
    this.#device = new Device(controller);
  }

  status(call: Call): Promise<DeviceStatus> {
    return status(this.#device, call);
  }

  networks(call: Call): Promise<Listing<Network>> {
    return networks(this.#device, call);
  }

  clients(call: Call, _search?: string, withDates?: boolean): Promise<Listing<Client>> {
    return clients(this.#device, call, withDates);
  }

  firewallRules(call: Call, network?: Network): Promise<Listing<FirewallRule>> {
    return firewallRules(this.#device, call, network);
  }

  logs(query: LogQuery, call: Call): Promise<Listing<LogLine>> {
    return logs(this.#device, query, call);
  }

  probe(kind: Probe, target: string, call: Call): Promise<Listing<Fields>> {
    return probe(this.#device, kind, target, call);
  }

  health(call: Call): Promise<Listing<HealthReading>> {
    return health(this.#device, call);
  }

  async gear(call: Call): Promise<Listing<Gear>> {
    return (await import('./views/gear.ts')).gear(this.#device, call);
  }

  async vitals(call: Call): Promise<Vitals> {
    return (await loadReadings()).vitals(this.#device, call);
  }

  async activity(call: Call): Promise<Activity> {
    return (await loadReadings()).activity(this.#device, call);
  }

  async certificates(call: Call): Promise<Certificate[]> {
    return (await loadReadings()).certificates(this.#device, call);
  }

  async edits(call: Call): Promise<ConfigEdit[]> {
    return (await loadReadings()).edits(this.#device, call);
  }

  async posture(call: Call): Promise<Listing<PostureFact>> {
    const { readPosture } = await import('./views/posture.ts');
    return readPosture(this.#device, call);
  }

  async catalogue(call: Call): Promise<Listing<CatalogueEntry>> {
    const { catalogue } = await import('./catalogue/describe.ts');
    return catalogue(this.#device, call);
  }

  async describe(name: string, call: Call): Promise<Description> {
    const { describe } = await import('./catalogue/describe.ts');
    return describe(this.#device, name, call);
  }

  read(query: ResourceQuery, call: Call): Promise<ResourceRows> {
    return read(this.#device, query, call);
  }

  isSecretField(resource: string, field: string): boolean {
    return isSecretField(resource, field);
  }

  writer(): Promise<Writer> {
    this.#writer ??= import('./writer/writer.ts').then(({ OpnsenseWriter }) => new OpnsenseWriter(this.#device));
    return this.#writer;
  }

  async meanings(): Promise<Meanings> {
    return (await import('./meanings/index.ts')).opnsenseMeanings(this.#device);
  }

  async packets(): Promise<PacketSource> {
    const { opnsensePackets } = await import('./packet-model/source.ts');
    return opnsensePackets(this.#device);
  }

  async site(): Promise<SiteDriver> {
    return (await import('./site/index.ts')).siteOf(this.#device);
  }

  async trials(): Promise<Trials> {
    return (await import('./trials.ts')).trialsOf(this.#device);
  }

  check(call: Call): Promise<CheckStep[]> {
    return check(this.#device, this.#controller.writable, call);
  }

  close(): Promise<void> {
    return this.#device.close();
  }
}
