import type { Gear, Peer } from '../../model/views.ts';

/** One device in the tree that leads from the internet to the clients. */
export interface TopologyNode {
  name: string;
  /** Undefined for a device that only its neighbours tell of. */
  controller?: string;
  gear: Gear;
  parent?: TopologyNode;
  /** Its own port towards the parent, and the parent's towards it. */
  port?: string;
  parentPort?: string;
  /** A MAC table shows what is behind a port, so an unmanaged switch may stand in between. */
  evidence?: 'controller' | 'neighbour' | 'mac_table';
  /** The MAC addresses for which it is the last known device on the way. */
  clients: number;
}

type Source = { controller: string; gear: readonly Gear[] };

/** The devices of a site by their addresses, and what each sees of the others. */
class Sightings {
  readonly nodes: TopologyNode[];
  readonly #byAddress = new Map<string | undefined, TopologyNode>();
  /** By MAC address or device: who sees it, and on which port. */
  readonly #seen = new Map<string | TopologyNode, Map<TopologyNode, string | undefined>>();

  constructor(sources: readonly Source[]) {
    this.nodes = [];
    for (const { controller, gear } of sources)
      for (const one of gear) this.#add({ name: one.name ?? controller, controller, gear: one, clients: 0 });
    const managed = [...this.nodes];
    for (const { name, kind, model, mac, ip } of managed.flatMap(({ gear }) => gear.neighbours ?? [])) {
      const gear = { kind, model, macs: mac ? [mac] : [], ips: ip ? [ip] : [], up: true, learnt: [] };
      if (!this.nodeOf({ mac, ip })) this.#add({ name: name || (ip ?? mac ?? 'unnamed'), gear, clients: 0 });
    }
    // A device may speak from a MAC address that it does not list, which an ARP entry then gives away.
    for (const { mac, ip } of managed.flatMap(({ gear }) => gear.learnt)) {
      const owner = this.nodeOf({ mac, ip });
      if (owner && mac) this.#byAddress.set(mac, owner);
    }
    for (const node of managed) {
      for (const peer of [...node.gear.learnt, ...(node.gear.neighbours ?? [])]) {
        const seen = this.nodeOf(peer) ?? peer.mac;
        if (seen && seen !== node) this.#seen.set(seen, (this.#seen.get(seen) ?? new Map()).set(node, peer.port));
      }
    }
  }

  #add(node: TopologyNode): void {
    this.nodes.push(node);
    for (const address of [...node.gear.macs, ...node.gear.ips])
      if (!this.#byAddress.has(address)) this.#byAddress.set(address, node);
  }

  nodeOf({ mac, ip }: Peer): TopologyNode | undefined {
    return this.#byAddress.get(mac) ?? this.#byAddress.get(ip);
  }

  of(seen: string | TopologyNode): Map<TopologyNode, string | undefined> {
    return this.#seen.get(seen) ?? new Map();
  }

  get clients(): string[] {
    return [...this.#seen.keys()].filter((seen) => typeof seen === 'string');
  }
}

function lineOf(node: TopologyNode): TopologyNode[] {
  return node.parent ? [node, ...lineOf(node.parent)] : [node];
}

/** Refuses a link that would close a loop. */
function attach(
  node: TopologyNode,
  parent: TopologyNode,
  link: Pick<TopologyNode, 'parentPort' | 'evidence'>,
): boolean {
  return !lineOf(parent).includes(node) && Boolean(Object.assign(node, link, { parent }));
}

function facesUp(node: TopologyNode, port: string | undefined): boolean {
  return port !== undefined && port === node.port;
}

/** For each device, those that see it, or what hangs on it, on a port that leads away from the internet. */
function devicesAbove(
  sightings: Sightings,
  roots: readonly TopologyNode[],
): Map<TopologyNode, Map<TopologyNode, string | undefined>> {
  const above = new Map(sightings.nodes.map((node) => [node, new Map<TopologyNode, string | undefined>()]));
  const note = (below: TopologyNode, seers: Map<TopologyNode, string | undefined>): void => {
    const line = lineOf(below);
    const known = above.get(line.at(-1) ?? below);
    for (const [seer, port] of seers)
      if (!line.includes(seer) && !facesUp(seer, port) && !known?.has(seer)) known?.set(seer, port);
  };
  for (const node of sightings.nodes) note(node, sightings.of(node));
  // A quiet device may be missing from a table that has its clients.
  for (const mac of sightings.clients) {
    const seers = sightings.of(mac);
    const routers = new Map([...seers].filter(([seer]) => roots.includes(seer)));
    for (const [seer, port] of seers) {
      if (roots.includes(seer) || facesUp(seer, port)) continue;
      if (port === undefined && seer.gear.kind === 'access_point') note(seer, seers);
      else if (seer.port !== undefined) note(seer, routers);
    }
  }
  return above;
}

/**
 * Hangs each device on the nearest one above it: the one that its controller names, or else the lowest of those that
 * see it on a port leading away from the internet. Parents come before their children.
 */
export function topologyOf(sources: readonly Source[]): TopologyNode[] {
  const sightings = new Sightings(sources);
  const { nodes } = sightings;
  const roots = nodes.filter(({ gear }) => gear.uplinks?.length);
  for (const node of nodes.filter((one) => !roots.includes(one))) {
    const { parent: stated } = node.gear;
    node.port = stated?.port ?? roots.map((root) => sightings.of(root).get(node)).find(Boolean);
    const parent = stated && sightings.nodeOf(stated);
    if (parent) attach(node, parent, { parentPort: stated.remotePort, evidence: 'controller' });
  }

  const above = devicesAbove(sightings, roots);
  const depth = (node: TopologyNode): number => {
    const line = lineOf(node);
    return roots.includes(node) ? -1 : line.length + (above.get(line.at(-1) ?? node)?.size ?? 0);
  };
  const depths = new Map(nodes.map((node) => [node, depth(node)]));
  // Without a router in view, a device that does not know its own way up cannot tell above from below.
  const isOriented = (seer: TopologyNode, node: TopologyNode): boolean =>
    roots.includes(seer) || seer.port !== undefined || !above.get(seer)?.has(node);
  for (const node of nodes.filter((one) => !one.parent && !roots.includes(one))) {
    const candidates = [...(above.get(node) ?? [])].filter(([seer]) => isOriented(seer, node));
    candidates.sort(([a], [b]) => (depths.get(b) ?? 0) - (depths.get(a) ?? 0));
    candidates.some(([parent, parentPort]) => {
      const isAnnounced = parent.gear.neighbours?.some((neighbour) => sightings.nodeOf(neighbour) === node);
      return attach(node, parent, { parentPort, evidence: isAnnounced ? 'neighbour' : 'mac_table' });
    });
  }

  const unasked = nodes.filter(({ controller }) => controller === undefined);
  for (const mac of sightings.clients) {
    const seers = [...sightings.of(mac)].flatMap(([seer, port]) => (facesUp(seer, port) ? [] : seer));
    const [lowest] = seers.sort((a, b) => lineOf(b).length - lineOf(a).length);
    const port = lowest && sightings.of(mac).get(lowest);
    // A neighbour that was not asked has no table of its own to show the client.
    const [beyond, ...beside] = unasked.filter(({ parent, parentPort }) => parent === lowest && parentPort === port);
    const holder = beyond && beside.length === 0 ? beyond : lowest;
    if (holder) holder.clients++;
  }
  const tops = [...roots, ...nodes.filter((node) => !node.parent && !roots.includes(node))];
  const tree = (node: TopologyNode): TopologyNode[] => [
    node,
    ...nodes.filter(({ parent }) => parent === node).flatMap(tree),
  ];
  return tops.flatMap(tree);
}
