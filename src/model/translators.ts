// How a driver turns rows into site objects and back. Keys, clashes, defaults, promises and titles are the core's.
import type { Call } from './call.ts';
import type { SiteRole } from './controller.ts';
import type { Placer } from './flows.ts';
import type { Step } from './operations.ts';
import type { KindName, SiteObjects } from './site-objects.ts';
import type { Fields } from './values.ts';
import type { Listing, Network } from './views.ts';
import type { Proposal } from './writer.ts';

export interface RowId {
  resource: string;
  /** Missing for settings. */
  id?: string;
}

/** An object as one device holds it, whoever made it. */
export interface Held<Value> {
  value: Value;
  /** Its rows, in the order in which they would be made. A row that it shares with others is among them. */
  rows: RowId[];
  /** Of a `network`, `vpn_server` or `link`: as `Driver.networks` lists it, or will. */
  network?: Network;
  /** Settings that its fields cannot express, in the vendor's words, such as `src-port=53`. An update keeps them. */
  other?: string[];
  /** Of a rule: in spite of `other`, its value matches just the IPv4 connections that its rows do now. */
  isFaithful?: boolean;
  /** Of a rule: its value means IPv6 too, and its rows do not. */
  lacksIpv6?: boolean;
  /** Of a rule: it came with the device, which may not work without it. */
  isFactory?: boolean;
  /** By the field's public name: what to show in place of a value that is not exact, or besides, such as `hits`. */
  shown?: Fields;
  /** Why it is not in force, or which part it lacks. Writing it again repairs that. */
  fault?: string;
  /** A person has only begun it, so a create gives it the rest and does not clash with what it lacks. */
  isUnfinished?: boolean;
  /** Why it cannot be changed. */
  readOnly?: string;
}

/**
 * A translator sees the device as the plan's `earlier` steps leave it. A row that one of them creates has the
 * `plannedId` of its label, which may stand wherever an id does, also as a whole field value.
 */
export interface Reading extends Call {
  earlier: readonly Step[];
}

export interface Writing extends Reading {
  /** What the device does for its site. */
  roles: readonly SiteRole[];
  /** It knows the rules of the earlier steps too. */
  place: Placer;
  /** For a rule: the rows of the rule to precede, or none to go last. Without it, a new one goes by `place`. */
  before?: RowId[];
}

export interface Update<Value> {
  held: Held<Value>;
  /** The fields that differ. With none, it is a repair or a move. */
  changed: ReadonlySet<keyof Value>;
}

/**
 * It only reads. What the device cannot hold is `unsupported` with the reason, never a weaker change. The core has
 * checked for clashes with other objects; one with a row that is no object is `conflict`.
 */
export interface Translator<Value> {
  /** Rules come in their order. What the device makes by itself is left out. */
  read(context: Reading): Promise<Listing<Held<Value>>>;
  /** Makes it with all that it needs of the device, or edits it in place so that what refers to it follows. */
  write(value: Value, context: Writing, update?: Update<Value>): Promise<Proposal>;
  /** With every part of its own. Other objects that depend on it have been removed by earlier steps. */
  remove(held: Held<Value>, context: Writing): Promise<Proposal>;
  /** The `name` as the device would store it, where it does not take every one. */
  storedName?: (name: string) => string;
  /** For objects that are items of one list: makes and removes many at once, in place of `write` and `remove`. */
  together?(added: readonly Value[], removed: readonly Held<Value>[], context: Writing): Promise<Proposal>;
}

export type Translators = { [Kind in KindName]?: Translator<SiteObjects[Kind]> };

export interface SiteDriver {
  /** What the device evidently does for its site. */
  roles(call: Call): Promise<SiteRole[]>;
  /** The names by which a rule can match addresses, also those that are no `group`, such as a country list. */
  addressGroups(call: Call): Promise<string[]>;
  translators: Translators;
  /** Why the vendor's devices cannot hold a kind that has no translator. */
  lacks?: Partial<Record<KindName, string>>;
  /** A rule lists its ports itself, so a site file's groups of ports are written out. */
  lacksPortGroups?: boolean;
  /** Its end of a link cannot do both: with an `endpoint` it has no port to be dialled on. */
  dialsOrListens?: boolean;
}
