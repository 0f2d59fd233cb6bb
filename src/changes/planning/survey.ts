import type { Fleet } from '../../fleet/fleet.ts';
import type { Controller } from '../../model/controller.ts';
import type { Driver } from '../../model/driver.ts';
import type { Step, StoredObject } from '../../model/operations.ts';
import type { PlanContext, Writer } from '../../model/writer.ts';
import { objectKey } from '../references.ts';

/** One device during planning: what it holds now, and what it will hold after the steps planned so far. */
export class Survey {
  readonly controller: Controller;
  readonly #fleet: Fleet;
  readonly #signal: AbortSignal | undefined;
  readonly #steps: Step[] = [];
  /** `null` for an object that a step deletes. */
  readonly #projected = new Map<string, StoredObject | null>();
  readonly #liveOrders: { resource: string; ids: string[] }[] = [];
  #context: PlanContext;

  constructor(
    fleet: Fleet,
    controller: Controller,
    options: { signal?: AbortSignal; memory?: object; restoring?: boolean } = {},
  ) {
    this.#fleet = fleet;
    this.controller = controller;
    this.#signal = options.signal;
    this.#context = {
      signal: AbortSignal.abort(),
      memory: options.memory,
      earlier: this.#steps,
      restoring: options.restoring,
    };
  }

  /** Those planned so far; the list grows. */
  get steps(): readonly Step[] {
    return this.#steps;
  }

  stopRestoring(): void {
    this.#context.restoring = false;
  }

  /** Each read has its own deadline, yet all share one context, so the driver can remember what it has read. */
  read<Result>(work: (writer: Writer, context: PlanContext, driver: Driver) => Promise<Result>): Promise<Result> {
    return this.#fleet.read(
      this.controller,
      async (driver, { signal }) => {
        this.#context.signal = signal;
        try {
          return await work(await driver.writer(), this.#context, driver);
        } catch (error) {
          this.#context = { ...this.#context };
          throw error;
        }
      },
      { signal: this.#signal },
    );
  }

  fetch(resource: string, id: string | undefined): Promise<StoredObject | undefined> {
    return this.read((writer, context) => writer.fetch(resource, id, context));
  }

  /** Undefined unless an earlier step changes it. */
  projected(resource: string, id: string | undefined): StoredObject | null | undefined {
    return this.#projected.get(objectKey(resource, id));
  }

  /** `isExact` is false where earlier steps add rows, whose ids nobody knows yet. */
  async order(resource: string, id: string): Promise<{ ids: string[]; isExact: boolean }> {
    let live = this.#liveOrders.find((known) => known.resource === resource && known.ids.includes(id));
    if (!live) {
      live = { resource, ids: await this.read((writer, context) => writer.order(resource, id, context)) };
      this.#liveOrders.push(live);
    }
    const ids = [...live.ids];
    let isExact = true;
    for (const { operation } of this.#steps) {
      if (operation.op === 'action' || operation.op === 'update' || operation.resource !== resource) continue;
      const anchor = operation.op === 'delete' ? undefined : operation.before;
      if (operation.op === 'create' || typeof operation.id !== 'string' || typeof anchor === 'object') {
        isExact = false;
      } else if (ids.includes(operation.id)) {
        ids.splice(ids.indexOf(operation.id), 1);
        if (operation.op === 'move') ids.splice(anchor ? ids.indexOf(anchor) : ids.length, 0, operation.id);
      }
    }
    return { ids, isExact };
  }

  add(step: Step): void {
    const { operation, before } = step;
    this.#steps.push(step);
    if (!before || (operation.op !== 'update' && operation.op !== 'delete')) return;
    const after = operation.op === 'update' ? { ...before, fields: { ...before.fields, ...operation.fields } } : null;
    this.#projected.set(objectKey(operation.resource, before.id), after);
  }
}
