import type { StatedOrder } from '../analysis/placement.ts';
import { readPackets } from '../fleet/packet-readings.ts';
import type { Call } from '../model/call.ts';
import type { Controller, SiteRole } from '../model/controller.ts';
import type { Driver } from '../model/driver.ts';
import { GatewayError, hasCode } from '../model/errors.ts';
import { once, remembered } from '../model/once.ts';
import type { Step } from '../model/operations.ts';
import type { PacketModel } from '../model/packets.ts';
import type { KindName, SiteObjects } from '../model/site-objects.ts';
import type { Held, RowId, Translator, Writing } from '../model/translators.ts';
import type { Client, Listing, Network } from '../model/views.ts';
import type { Proposal } from '../model/writer.ts';
import { namedOn, PartyNames } from './names/parties.ts';

export type Reader = <Result>(work: (driver: Driver, call: Call) => Promise<Result>) => Promise<Result>;
export type HeldOf<Name extends KindName> = Held<SiteObjects[Name]>;

/** Where a rule goes: just `before` another, or else as the placer finds within a stated `order`. */
export interface Placing {
  before?: RowId[];
  order?: StatedOrder;
}

const WITH_NETWORKS = ['network', 'vpn_server', 'link'] as const;

async function translatorOf<Name extends KindName>(
  driver: Driver,
  { vendor }: Controller,
  kind: Name,
): Promise<Translator<SiteObjects[Name]>> {
  const { translators, lacks } = await driver.site();
  const translator = translators[kind] as Translator<SiteObjects[Name]> | undefined;
  if (translator) return translator;
  throw new GatewayError('unsupported', lacks?.[kind] ?? `${vendor.label} has no site.${kind}.`);
}

async function modelAfter(steps: readonly Step[], driver: Driver, call: Call): Promise<PacketModel> {
  const snapshot = await readPackets(driver, call);
  return ((steps.length > 0 && (await snapshot.forPlan?.(steps, call))) || snapshot).after(steps);
}

/** One device of a site, as the steps planned so far leave it. */
export class Member {
  readonly controller: Controller;
  readonly read: Reader;
  readonly #steps: readonly Step[];
  readonly #listings = new Map<string, Promise<Listing<Held<unknown>>>>();
  /** The kinds that those steps may have written. */
  readonly #written = new Set<KindName | 'any'>();

  /** `steps` grows as planning goes on. */
  constructor(controller: Controller, read: Reader, steps: readonly Step[] = []) {
    this.controller = controller;
    this.read = read;
    this.#steps = steps;
  }

  get name(): string {
    return this.controller.name;
  }

  readonly roles = once(
    async (): Promise<readonly SiteRole[]> =>
      this.controller.roles ?? this.read(async (driver, call) => (await driver.site()).roles(call)),
  );

  wrote(kind: KindName | 'any'): void {
    this.#written.add(kind);
  }

  list<Name extends KindName>(kind: Name, earlier: readonly Step[] = [...this.#steps]): Promise<Listing<HeldOf<Name>>> {
    return remembered(this.#listings, `${kind} ${earlier.length}`, () =>
      this.read(async (driver, call) => (await translatorOf(driver, this.controller, kind)).read({ ...call, earlier })),
    ) as Promise<Listing<HeldOf<Name>>>;
  }

  /** None where the device cannot hold the kind. */
  async all<Name extends KindName>(kind: Name, earlier?: readonly Step[]): Promise<HeldOf<Name>[]> {
    try {
      return (await this.list(kind, earlier)).items;
    } catch (error) {
      if (hasCode(error, 'unsupported')) return [];
      throw error;
    }
  }

  /** With uplinks and tunnels. */
  async networks(): Promise<Network[]> {
    const among = async (earlier?: Step[]): Promise<Network[]> => {
      const kinds = WITH_NETWORKS.filter((kind) => this.#hasWritten(kind));
      const lists = await Promise.all(kinds.map((kind) => this.all(kind, earlier)));
      return lists.flat().flatMap(({ network }) => network ?? []);
    };
    const [live, before, after] = await Promise.all([this.#liveNetworks(), among([]), among()]);
    const replaced = new Set([...before, ...after].map(({ id }) => id));
    return [...live.items.filter(({ id }) => !replaced.has(id)), ...after];
  }

  async clients(search: string): Promise<Listing<Client>> {
    const live = await this.read((driver, call) => driver.clients(call, search));
    if (!this.#hasWritten('reservation')) return live;
    const reserved = (await this.all('reservation')).map(({ value: { mac, ip, name } }) => {
      const known = live.items.find((client) => client.mac === mac);
      return { ...known, mac, name: name ?? known?.name, ips: [ip], reserved: true };
    });
    return {
      ...live,
      items: [...reserved, ...live.items.filter(({ mac }) => !reserved.some((one) => one.mac === mac))],
    };
  }

  /** `clients` may know more of them than this device does. */
  parties(clients = (search: string): Promise<Listing<Client>> => this.clients(search)): PartyNames {
    return new PartyNames({
      networks: async () => ({ items: await this.networks() }),
      clients,
      groups: async () =>
        this.#hasWritten('group')
          ? (await this.all('group')).flatMap(({ value }) => (value.addresses ? value.name : []))
          : this.read((driver, call) => namedOn(driver, call).groups()),
    });
  }

  /** The rules as they are stored, which a change puts to work. */
  model(): Promise<PacketModel> {
    return this.read((driver, call) => modelAfter([...this.#steps], driver, call));
  }

  async translate<Name extends KindName, Result extends Proposal | undefined>(
    kind: Name,
    work: (translator: Translator<SiteObjects[Name]>, context: Writing) => Promise<Result>,
    { before, order }: Placing = {},
  ): Promise<Result> {
    const roles = await this.roles();
    const earlier = [...this.#steps];
    return this.read(async (driver, call) => {
      // The packet model is read only if a rule is placed.
      const model = once(() => modelAfter(earlier, driver, call));
      const place: Writing['place'] = async (intent, former) =>
        (await import('../analysis/placement.ts')).placeRule(await model(), intent, former, order);
      return work(await translatorOf(driver, this.controller, kind), { ...call, earlier, roles, place, before });
    });
  }

  /** With the `name` as this device would store it. */
  async withStoredName<Asked extends object>(kind: KindName, asked: Asked): Promise<Asked> {
    if (!('name' in asked) || typeof asked.name !== 'string') return asked;
    const { storedName } = await this.read((driver) => translatorOf(driver, this.controller, kind));
    return storedName ? { ...asked, name: storedName(asked.name) } : asked;
  }

  /** Whether its objects of this kind are items of one list. */
  holdsTogether(kind: KindName): Promise<boolean> {
    return this.read(async (driver) => (await translatorOf(driver, this.controller, kind)).together !== undefined);
  }

  readonly #liveNetworks = once(() => this.read((driver, call) => driver.networks(call)));

  #hasWritten(kind: KindName): boolean {
    return this.#steps.length > 0 && (this.#written.has(kind) || this.#written.has('any'));
  }
}

export async function withRole(site: readonly Member[], role: SiteRole): Promise<Member[]> {
  const roles = await Promise.all(site.map((member) => member.roles()));
  return site.filter((_member, index) => roles[index]?.includes(role));
}

/** A device that was named alone answers for itself. */
export async function routerOf(site: readonly Member[]): Promise<Member> {
  const routers = site.length === 1 ? site : await withRole(site, 'router');
  if (routers[0] && routers.length === 1) return routers[0];
  const found = routers.length > 0 ? `several route: ${routers.map(({ name }) => name).join(', ')}` : 'none routes';
  throw new GatewayError(
    'invalid_input',
    `this needs one router, and of these devices ${found}. Name the controller, or have the operator set "roles" on each.`,
  );
}

/** Only some devices of a site know a client's name. The first one's word on a client counts most. */
export async function clientsOf(site: readonly Member[], search: string): Promise<Listing<Client>> {
  const [first, ...others] = site;
  const unread: Listing<Client> = { items: [], partial: true };
  const lists = await Promise.all([
    first?.clients(search) ?? unread,
    ...others.map((member) => member.clients(search).catch(() => unread)),
  ]);
  const items = lists.flatMap((list) => list.items);
  const leading = new Map(items.toReversed().map((client) => [client.mac, client]));
  return {
    items: items.map((client) => {
      const lead = leading.get(client.mac) ?? client;
      return { ...client, ...lead, name: client.name ?? lead.name, ips: lead.ips.length > 0 ? lead.ips : client.ips };
    }),
    partial: lists.some(({ partial }) => partial),
  };
}
