import { EventEmitter } from 'node:events';
import { Meters } from '../../shared/scenario.ts';
import type { Menu } from '../menus/menu.ts';
import { members, yesNo } from '../menus/spec.ts';
import { type MenuTree, menuTree } from '../menus/tree.ts';
import { type Quirks, type Radios, type RouterosOptions, usualQuirks } from '../options.ts';
import { Release } from '../release.ts';
import type { Dialect } from '../script/parser.ts';
import { isoDate, oldDate, timeOfDay } from '../script/time.ts';
import type { Value } from '../script/values.ts';
import { type Board, newBoard, newDeviceMode } from './board.ts';
import { Clock } from './clock.ts';
import { Files } from './files.ts';
import { Scheduler } from './scheduler.ts';
import { type Row, Table, type Values } from './table.ts';
import { isRunning } from './topology.ts';

/** How the gateway reaches this router, whatever loopback address it really dials. */
export interface Uplink {
  /** The address that the router sees its SSH clients at. */
  client: string;
  /** The router's own address that they connect to. */
  address: string;
  /** The Ethernet port that their packets come in on, untagged. */
  port: string;
  /** The neighbour behind which they are, if they are not in a subnet of the router. */
  nextHop?: string;
}

export interface Session {
  /** Its row in `/user active`. */
  values: Values;
  drop(): void;
}

/** A passing error in the middle of a script, as when a row expires under a search. */
export interface Stumble {
  /** Tested against the command's path and verb, and then the row that it names: `interface/ethernet/monitor *2`. */
  at: RegExp;
  says: string;
  times: number;
}

const KEPT_LINES = { log: 1000, 'system/history': 100 };
const FIRST_DERIVED_ID = 0x2018_0000;

/** A router's whole state. It emits `change` after every change of its rows. */
export class Router extends EventEmitter<{ change: []; fire: [entry: Values] }> {
  release: Release;
  readonly radios: Radios;
  readonly menus: MenuTree;
  readonly quirks: Quirks;
  readonly clock: Clock;
  readonly board: Board;
  readonly deviceMode: Values;
  readonly uplink: Uplink = { client: '', address: '', port: 'ether2' };
  readonly tables = new Map<string, Table>();
  readonly globals = new Map<string, Value>();
  readonly sessions = new Set<Session>();
  /** Commands that acted on the outside world or on no stored row, such as `tool/wol`. */
  readonly actions: { command: string; args: Values }[] = [];
  readonly stumbles: Stumble[] = [];
  /** By interface, where `down` is what it received, and by the MAC address of a Wi-Fi client. */
  readonly meters = new Meters();
  /** What a netwatch measures beyond the uplink. */
  readonly line = { lossPercent: 0, latencyMs: 8 };
  readonly files = new Files(this);
  readonly scheduler = new Scheduler(this);
  bootedAt: number;
  /** Counts reboots, so that a script can tell that its router went away. */
  boots = 0;
  up = true;
  readonly #lastIds = new Map<string, number>();
  readonly #derivedIds = new Map<string, number>();
  readonly #remembered = new Map<string, unknown>();

  constructor(options: RouterosOptions) {
    super();
    this.setMaxListeners(0);
    this.release = new Release(options.release);
    const usualRadios = options.role === 'switch' ? 'none' : this.release.since('7.1') ? 'modern' : 'legacy';
    this.radios = options.radios ?? usualRadios;
    if (this.radios === 'modern' && !this.release.since('7.1')) throw new Error('RouterOS 6 has only legacy radios.');
    this.menus = menuTree(this.release, this.radios, options.switchChip ?? 'common');
    this.quirks = { ...usualQuirks(this.release), ...options.quirks };
    this.clock = new Clock(options.timeScale);
    this.board = newBoard(options, this.release);
    this.deviceMode = newDeviceMode(options, this.release);
    this.bootedAt = this.clock.now();
  }

  get dialect(): Dialect {
    return { root: this.menu(''), slashPaths: this.release.since('7.1'), badParameter: this.quirks.badParameter };
  }

  menu(path: string): Menu {
    const menu = this.menus.get(path);
    if (!menu) throw new Error(`RouterOS ${this.release.version} has no menu /${path}.`);
    return menu;
  }

  table(path: string): Table {
    const known = this.tables.get(path);
    if (known) return known;
    const menu = this.menu(path);
    const table = new Table(menu);
    this.tables.set(path, table);
    for (const values of menu.isList ? (menu.spec.builtIn ?? []) : [{}]) this.seedFixed(path, values);
    return table;
  }

  /** Stores a row as it is, unchecked. Columns that this release lacks are left out. */
  seed(path: string, given: Values): Row {
    const table = this.table(path);
    const values = { ...table.menu.defaults };
    for (const name in given) if (table.menu.columns.has(name)) values[name] = given[name] ?? '';
    this.#remembered.clear();
    return table.append({ id: this.nextId(table.menu), values });
  }

  /** Stores a row that cannot be removed. */
  seedFixed(path: string, given: Values): void {
    const row = this.seed(path, given);
    row.original = { ...row.values };
  }

  /** Ids are never used again, and interfaces of all kinds share one series. */
  nextId(menu: Menu): number {
    const series = menu.interfaceType ? 'interface' : menu.path;
    const id = (this.#lastIds.get(series) ?? 0) + 1;
    this.#lastIds.set(series, id);
    return id;
  }

  /** Stored rows, then those that follow from others. */
  rows(menu: Menu): Row[] {
    const stored = this.table(menu.path).rows;
    return menu.isList && menu.spec.derive ? [...stored, ...this.#derive(menu)] : stored;
  }

  /** All the columns of a row as they are now, secrets included. */
  view(menu: Menu, row: Row, inherits = true): Values {
    const view = { ...row.values };
    for (const [name, value] of Object.entries((inherits && menu.spec.inherits?.(row, this)) || {}))
      if (menu.columns.has(name)) view[name] ??= value;
    if (menu.interfaceType) view.running = yesNo(isRunning(this, view.name));
    for (const [name, value] of Object.entries(menu.spec.live?.(row, this) ?? {})) {
      if (menu.columns.has(name) || name === '.about') view[name] = value;
    }
    for (const flag of menu.flags) view[flag] ??= 'no';
    return view;
  }

  /** The rows of a menu with all their columns; none if this release lacks the menu. */
  views(path: string): Values[] {
    const menu = this.menus.get(path);
    return menu ? this.rows(menu).map((row) => this.view(menu, row)) : [];
  }

  names(path: string): string[] {
    const menu = this.menus.get(path);
    return menu ? this.rows(menu).map(({ values }) => values.name ?? '') : [];
  }

  freeName(path: string, stem: string): string {
    const taken = new Set(this.names(path));
    let number = 1;
    while (taken.has(`${stem}${number}`)) number++;
    return `${stem}${number}`;
  }

  /** Works something out once, until the next change. */
  remember<T>(key: string, compute: () => T): T {
    if (!this.#remembered.has(key)) this.#remembered.set(key, compute());
    return this.#remembered.get(key) as T;
  }

  changed(): void {
    this.#remembered.clear();
    this.emit('change');
  }

  policyOf(user: string): Set<string> {
    const group = this.table('user').withKeyOf({ name: user })?.values.group ?? '';
    const policy = members(this.table('user/group').withKeyOf({ name: group })?.values.policy);
    return new Set(policy.filter((name) => !name.startsWith('!')));
  }

  date(ms = this.clock.now()): string {
    return this.release.since('7.10') ? isoDate(ms) : oldDate(isoDate(ms));
  }

  stamp(ms = this.clock.now()): string {
    return `${this.date(ms)} ${timeOfDay(ms)}`;
  }

  log(topics: string, message: string, ms = this.clock.now()): void {
    this.record('log', { time: `${isoDate(ms)} ${timeOfDay(ms)}`, topics, message, buffer: 'memory' });
  }

  /** Adds a line to a menu that keeps only its latest ones. */
  record(path: keyof typeof KEPT_LINES, values: Values): void {
    const table = this.table(path);
    const id = this.nextId(table.menu);
    table.append({ id, values });
    const oldest = table.get(id - KEPT_LINES[path]);
    if (oldest) table.delete(oldest);
  }

  dropSessions(): void {
    for (const session of this.sessions) session.drop();
  }

  /** A derived row keeps its id for as long as it keeps its values, unless it brings an id of its own. */
  #derive(menu: Menu): Row[] {
    return this.remember(`rows of ${menu.path}`, () =>
      (menu.spec.derive?.(this) ?? []).map(({ '.id': own, ...given }) => {
        const values = Object.fromEntries(Object.entries(given).filter(([name]) => menu.columns.has(name)));
        if (own !== undefined) return { id: Number(own), values, derived: true };
        const key = menu.path + JSON.stringify(values);
        const id = this.#derivedIds.get(key) ?? FIRST_DERIVED_ID + this.#derivedIds.size;
        this.#derivedIds.set(key, id);
        return { id, values, derived: true };
      }),
    );
  }
}
