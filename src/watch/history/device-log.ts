import type { Controller } from '../../model/controller.ts';
import type { HistoryRows, Totals, Unsaved } from '../../store/history-rows.ts';
import type { Db } from '../../store/store.ts';
import type { DeviceEvent, States } from './states.ts';
import { Meter, type Series } from './totals.ts';

const PARTS = ['health', 'clients', 'activity', 'config'] as const;

type Write = (db: Db) => Promise<unknown>;

export interface UnsavedLog extends Unsaved {
  events: DeviceEvent[];
  writes: Write[];
}

/** One device's history while it is being written. */
export class DeviceLog {
  readonly device: string;
  readonly meters: Record<Series, Meter>;
  controller: Controller;
  readonly #states: States;
  #unsaved: Omit<UnsavedLog, 'device' | 'totals'> = { states: {}, events: [], writes: [] };

  constructor(
    device: string,
    controller: Controller,
    states: States = {},
    newest: Partial<Record<Series, Totals>> = {},
  ) {
    this.device = device;
    this.controller = controller;
    this.#states = states;
    this.meters = {
      links: new Meter(device, 'links', newest.links),
      clients: new Meter(device, 'clients', newest.clients),
    };
  }

  /** Goes on where the last gateway to poll the device left off. */
  static async load(rows: HistoryRows, device: string, controller: Controller): Promise<DeviceLog> {
    const states: Record<string, unknown> = {};
    for (const part of PARTS) states[part] = (await rows.states([device], part)).get(device);
    const newest = {
      links: await rows.newestTotals(device, 'links'),
      clients: await rows.newestTotals(device, 'clients'),
    };
    return new DeviceLog(device, controller, states, newest);
  }

  get states(): Readonly<States> {
    return this.#states;
  }

  set<Part extends keyof States>(part: Part, state: States[Part]): void {
    this.#states[part] = state;
    this.#unsaved.states[part] = state;
  }

  raise(event: DeviceEvent): void {
    this.#unsaved.events.push(event);
  }

  /** Has it made in the same transaction as the rest. */
  write(write: Write): void {
    this.#unsaved.writes.push(write);
  }

  /** Undefined if there is nothing. */
  takeUnsaved(): UnsavedLog | undefined {
    const unsaved = this.#unsaved;
    if (Object.keys(unsaved.states).length === 0) return undefined;
    this.#unsaved = { states: {}, events: [], writes: [] };
    return {
      ...unsaved,
      device: this.device,
      totals: Object.values(this.meters).flatMap((meter) => meter.takeUnsaved()),
    };
  }
}
