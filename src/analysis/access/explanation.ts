import { PROTOCOLS } from '../../model/packets.ts';
import { describeFlows, describeTranslation } from '../describe.ts';
import { layoutOf } from '../engine/layout.ts';
import type { Work } from '../engine/pace.ts';
import type { Judgement, Verdict } from '../reach.ts';
import { ALL, type Flows, NONE } from '../sets/bdd.ts';
import { numberRanges, unite } from '../sets/ranges.ts';
import type { FlowSpace } from '../space.ts';
import { FROM_USUAL_PORTS } from './essence.ts';
import type { Journey } from './journey.ts';
import type { Outcome } from './outcome.ts';
import { pathOf, type PathStep } from './path.ts';
import type { SiteDevice } from './question.ts';

export interface AccessAnswer {
  verdict: Verdict;
  /** Of one connection: an allowed one, if there is one. */
  path: PathStep[];
  allowed?: string[];
  denied_path?: PathStep[];
  unknown?: string[];
  causes?: string[];
  notes?: string[];
}

const CAUSES_NAMED = 5;
const TCP = numberRanges([PROTOCOLS.tcp]);
const UNSENDABLE: PathStep = {
  stage: 'route',
  action: 'drop',
  description: 'the internet cannot send to a private address, and no port forward gets through to it',
};

/** Puts a verdict into words, with the path of a connection that shows it. */
export class Explanation {
  readonly notes = new Set<string>();
  readonly #space: FlowSpace;
  readonly #site: readonly SiteDevice[];
  readonly #journey: Journey;
  readonly #outcome: Outcome;
  readonly #asked: Flows;

  constructor(space: FlowSpace, site: readonly SiteDevice[], journey: Journey, outcome: Outcome, asked: Flows) {
    this.#space = space;
    this.#site = site;
    this.#journey = journey;
    this.#outcome = outcome;
    this.#asked = asked;
  }

  *of({ verdict, allowed, denied, unknown, causes }: Judgement, doubts: readonly string[]): Work<AccessAnswer> {
    const space = this.#space;
    const witness = this.#witness(allowed === NONE ? unknown : allowed);
    const path = verdict === 'deny' ? this.#deniedPath(denied) : this.#path(witness);
    if (space.meets(denied, space.surely(this.#outcome.touched)))
      this.notes.add('The first packet gets there but its reply does not get back, so TCP and ping fail.');
    if (allowed !== NONE && space.meets(witness, space.surely(this.#outcome.unanswered)))
      this.notes.add('Datagrams get there, but their replies do not get back.');
    const visited = new Set(this.#journey.events.map(({ device }) => device));
    if (allowed !== NONE && this.#site.some(({ name, model }) => model.preventsIntrusions && visited.has(name)))
      this.notes.add('Intrusion prevention is on, and may drop what the rules allow.');
    const named = [...doubts, ...causes].slice(0, CAUSES_NAMED);
    if (doubts.length > 0) return { verdict: 'unknown', path, causes: named, notes: [...this.notes] };
    const isMixed = verdict === 'partial' || (verdict === 'unknown' && (allowed !== NONE || denied !== NONE));
    return {
      verdict,
      path,
      allowed: isMixed ? yield* this.#lines(allowed, 8) : undefined,
      denied_path: verdict === 'partial' ? this.#deniedPath(denied) : undefined,
      unknown: isMixed ? yield* this.#lines(unknown, 4) : undefined,
      causes: named.length > 0 ? named : undefined,
      notes: [...this.notes],
    };
  }

  *#lines(flows: Flows, most: number): Work<string[] | undefined> {
    yield;
    return flows === NONE ? undefined : yield* this.#space.patiently(() => this.#describe(flows, most));
  }

  #describe(flows: Flows, most: number): string[] {
    const models = this.#site.map(({ model }) => model);
    return describeFlows(this.#space, models, flows, most);
  }

  /** The flows narrowed by each of these in turn, unless none would be left. */
  #preferring(flows: Flows, ...wishes: Flows[]): Flows {
    return wishes.reduce((rest, wish) => (this.#space.meets(rest, wish) ? this.#space.and(rest, wish) : rest), flows);
  }

  /** Flows as they were sent, by which some of these get through. */
  #witness(flows: Flows): Flows {
    const space = this.#space;
    const direct = space.and(flows, this.#outcome.direct);
    const others = space.minus(flows, space.possibly(direct));
    const detour = this.#outcome.detours.find(({ standsFor }) => space.meets(standsFor, others));
    if (!detour) return direct === NONE ? flows : direct;
    const dialled = this.#preferring(
      detour.flows,
      space.ignoring(space.and(detour.standsFor, others), 'destination', 'port'),
      this.#atDevices('destination'),
    );
    this.notes.add(`It gets there through NAT, as ${this.#describe(this.#fromAnyAsked(dialled), 1)[0]}.`);
    return dialled;
  }

  /** The note is about what to dial, and who may is told elsewhere. */
  #fromAnyAsked(flows: Flows): Flows {
    const space = this.#space;
    return space.and(space.ignoring(flows, 'source'), space.everything);
  }

  #atDevices(end: 'source' | 'destination'): Flows {
    return this.#space.flows({ [end]: unite(...this.#site.map(({ model }) => layoutOf(model).own)) });
  }

  #deniedPath(denied: Flows): PathStep[] {
    const space = this.#space;
    const { touched, stops } = this.#outcome;
    const sendable = space.minus(denied, this.#journey.unsendable);
    if (sendable !== NONE && (space.meets(sendable, this.#outcome.unanswered) || !space.meets(denied, touched)))
      return this.#path(sendable);
    // What came by a forward was sent to another address than the one asked about.
    const unanswered = space.meets(denied, touched) ? space.union(stops.map(({ flows }) => flows)) : NONE;
    if (unanswered !== NONE) return this.#path(this.#preferring(unanswered, this.#atDevices('destination')));
    return sendable === NONE ? [UNSENDABLE] : this.#path(sendable);
  }

  #path(flows: Flows): PathStep[] {
    const space = this.#space;
    const { switched, arrivals, events } = this.#journey;
    // The path of an everyday connection says more than that of a switch's own, of protocol 0 or from port 1.
    const typical = [
      space.minus(ALL, this.#atDevices('source')),
      space.minus(ALL, switched),
      space.flows(FROM_USUAL_PORTS),
      space.flows({ protocol: TCP }),
    ];
    const example = space.example(this.#preferring(flows, ...typical));
    if (space.meets(example, switched)) {
      return [{ stage: 'subnet', description: 'both ends are in one subnet, so the traffic bypasses the firewall' }];
    }
    const { fate, legs } = arrivals.find((arrival) => space.meets(arrival.flows, example)) ?? {};
    const target = fate && describeTranslation({ fate });
    if (target && space.meets(example, this.#asked)) this.notes.add(`NAT sends it to ${target}.`);
    const link = legs?.at(-1)?.device.model.interfaces.find(({ id }) => id === fate?.hop?.interface);
    if (fate?.hop?.gateway && link?.kind !== 'wan')
      this.notes.add(`It goes on through ${fate.hop.gateway}, whose rules were not read.`);
    else if (link?.kind === 'vpn') this.notes.add(`It goes on through ${link.name}, whose far end was not read.`);
    return pathOf(space, this.#site, [...events, ...this.#outcome.stops], example);
  }
}
