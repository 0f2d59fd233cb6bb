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
import { actionNamed, ACTIONS } from './menus/actions.ts';
import { listMenus } from './menus/lookup.ts';
import { describeMenu, entryOf, readMenu } from './menus/resources.ts';
import { isSecretField } from './menus/secrets.ts';
import { pathOf } from './menus/tree.ts';
import { Session } from './script/session.ts';
import type { RouterosSettings } from './vendor.ts';
import { BLOCKED_DOMAINS, readBlockedDomains } from './views/blocked-domains.ts';
import { checkAccount } from './views/check.ts';
import { readClients } from './views/clients.ts';
import { readFirewallRules } from './views/firewall.ts';
import { readHealth } from './views/health.ts';
import { readLogs } from './views/logs.ts';
import { readNetworks } from './views/networks.ts';
import { withEncodingNote } from './views/partial.ts';
import { runProbe } from './views/probes.ts';
import { readStatus } from './views/status.ts';

const loadReadings = once(() => import('./views/readings.ts'));

function isBlockedDomains(name: string): boolean {
  return pathOf(name) === pathOf(BLOCKED_DOMAINS.name);
}

export class RouterosDriver implements Driver {
  readonly #session: Session;
  #writer?: Writer;

  constructor(controller: Controller<RouterosSettings>) {
    this.#session = new Session(controller);
  }

  status(call: Call): Promise<DeviceStatus> {
    return readStatus(this.#session, call);
  }

  networks(call: Call): Promise<Listing<Network>> {
    return readNetworks(this.#session, call).then(withEncodingNote);
  }

  clients(call: Call): Promise<Listing<Client>> {
    return readClients(this.#session, call).then(withEncodingNote);
  }

  firewallRules(call: Call, network?: Network): Promise<Listing<FirewallRule>> {
    return readFirewallRules(this.#session, call, network).then(withEncodingNote);
  }

  logs(query: LogQuery, call: Call): Promise<Listing<LogLine>> {
    return readLogs(this.#session, query, call).then(withEncodingNote);
  }

  probe(probe: Probe, target: string, call: Call): Promise<Listing<Fields>> {
    return runProbe(this.#session, probe, target, call);
  }

  health(call: Call): Promise<Listing<HealthReading>> {
    return readHealth(this.#session, call);
  }

  async gear(call: Call): Promise<Listing<Gear>> {
    return (await import('./views/gear.ts')).gear(this.#session, call);
  }

  async vitals(call: Call): Promise<Vitals> {
    return (await loadReadings()).vitals(this.#session, call);
  }

  async activity(call: Call): Promise<Activity> {
    return (await loadReadings()).activity(this.#session, call);
  }

  async certificates(call: Call): Promise<Certificate[]> {
    return (await loadReadings()).certificates(this.#session, call);
  }

  async edits(call: Call): Promise<ConfigEdit[]> {
    return (await loadReadings()).edits(this.#session, call);
  }

  async posture(call: Call): Promise<Listing<PostureFact>> {
    const { readPosture } = await import('./views/posture.ts');
    return readPosture(this.#session, call);
  }

  async catalogue(call: Call): Promise<Listing<CatalogueEntry>> {
    const menus = await listMenus(this.#session, call);
    const others = [BLOCKED_DOMAINS, ...ACTIONS].map(({ name, kind, summary }) => ({ name, kind, summary }));
    return {
      items: [...menus.map(entryOf), ...others],
      notes: ['Some menus need a package or hardware that this router may lack.'],
    };
  }

  async describe(name: string, call: Call): Promise<Description> {
    return isBlockedDomains(name) ? BLOCKED_DOMAINS : (actionNamed(name) ?? describeMenu(this.#session, name, call));
  }

  async read(query: ResourceQuery, call: Call): Promise<ResourceRows> {
    if (actionNamed(query.resource))
      throw new GatewayError('invalid_input', `${query.resource} is an action: see run_action.`);
    if (!isBlockedDomains(query.resource)) return readMenu(this.#session, query, call).then(withEncodingNote);
    const items = (await readBlockedDomains(this.#session, call)).filter(
      ({ id }) => (query.id ?? id).toUpperCase() === id.toUpperCase(),
    );
    if (query.id && items.length === 0)
      throw new GatewayError('not_found', `no blocked domain has the id ${query.id}.`);
    return { items, knownFields: BLOCKED_DOMAINS.fields.map(({ name }) => name) };
  }

  isSecretField(resource: string, field: string): boolean {
    return isSecretField(pathOf(resource), field.trim().toLowerCase().replaceAll('_', '-'));
  }

  async readCommand(command: string, call: Call): Promise<Listing<string> | undefined> {
    const { runReadCommand } = await import('./commands/run.ts');
    return runReadCommand(this.#session, command, call).then(withEncodingNote);
  }

  async writer(): Promise<Writer> {
    const { RouterosWriter } = await import('./writer/writer.ts');
    return (this.#writer ??= new RouterosWriter(this.#session));
  }

  async site(): Promise<SiteDriver> {
    return (await import('./site/index.ts')).routerosSite(this.#session);
  }

  async meanings(): Promise<Meanings> {
    return (await import('./meanings/index.ts')).routerosMeanings(this.#session);
  }

  async packets(): Promise<PacketSource> {
    const { routerosPackets } = await import('./packet-model/source.ts');
    return routerosPackets(this.#session);
  }

  async trials(): Promise<Trials> {
    return (await import('./trials.ts')).routerosTrials(this.#session);
  }

  check(call: Call): Promise<CheckStep[]> {
    return checkAccount(this.#session, call);
  }

  async close(): Promise<void> {
    this.#session.ssh.close();
  }
}
