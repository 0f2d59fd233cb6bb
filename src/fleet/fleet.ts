import type { Call } from '../model/call.ts';
import type { Caller } from '../model/caller.ts';
import type { Inventory } from '../model/config.ts';
import type { Controller } from '../model/controller.ts';
import type { Driver } from '../model/driver.ts';
import { asGatewayError, GatewayError } from '../model/errors.ts';
import { type Health, Link, type Work, type WorkOptions } from './link.ts';
import { canSee, select } from './selection.ts';

export interface Gathered<Result> {
  answers: { controller: Controller; result: Result }[];
  failures: { controller: Controller; error: GatewayError }[];
}

export interface PoolUse extends Health {
  controller: Controller;
  running: number;
  waiting: number;
}

/** Does the work for all of them at once, and parts the answers from the failures. */
export async function forEach<Result>(
  controllers: readonly Controller[],
  work: (controller: Controller) => Promise<Result>,
): Promise<Gathered<Result>> {
  const outcomes = await Promise.all(
    controllers.map((controller) =>
      work(controller).then(
        (result) => ({ controller, result }),
        (error: unknown) => ({ controller, error: asGatewayError(error) }),
      ),
    ),
  );
  return {
    answers: outcomes.filter((outcome) => 'result' in outcome),
    failures: outcomes.filter((outcome) => 'error' in outcome),
  };
}

/** All controllers, and the only way to reach one. */
export class Fleet {
  #links = new Map<string, Link>();
  #controllers: readonly Controller[] = [];

  constructor(inventory: Pick<Inventory, 'controllers'>) {
    this.update(inventory);
  }

  get controllers(): readonly Controller[] {
    return this.#controllers;
  }

  /** Takes a reloaded configuration. Controllers that did not change keep their connections. */
  update({ controllers }: Pick<Inventory, 'controllers'>): void {
    const previous = this.#links;
    this.#links = new Map(
      controllers.map((controller) => {
        const link = previous.get(controller.name);
        return [controller.name, link?.controller.revision === controller.revision ? link : new Link(controller)];
      }),
    );
    this.#controllers = controllers;
    void Promise.allSettled(
      [...previous].filter(([name, link]) => this.#links.get(name) !== link).map(([, link]) => link.close()),
    );
  }

  visibleTo(caller: Caller): Controller[] {
    return this.#controllers.filter((controller) => canSee(caller, controller));
  }

  select(caller: Caller, selector: string | undefined): Controller[] {
    return select(caller, this.visibleTo(caller), selector);
  }

  /** For work that changes nothing: it is tried again if a connection breaks, and refused while the device is down. */
  async read<Result>(controller: Controller, work: Work<Result>, options: WorkOptions = {}): Promise<Result> {
    return this.#link(controller).read(work, options);
  }

  /** For the change engine: runs the work exactly once, even on a device that has been failing. */
  async once<Result>(controller: Controller, work: Work<Result>, options: WorkOptions = {}): Promise<Result> {
    return this.#link(controller).once(work, options);
  }

  /** Only for work that asks the device nothing, and so says nothing of its health. */
  async offline(controller: Controller): Promise<Driver> {
    return this.#link(controller).driver();
  }

  /** Reads all of them at once and keeps what it gets, in their order. */
  gather<Result>(
    controllers: readonly Controller[],
    work: (driver: Driver, call: Call, controller: Controller) => Promise<Result>,
    options: WorkOptions = {},
  ): Promise<Gathered<Result>> {
    return forEach(controllers, (controller) =>
      this.read(controller, (driver, call) => work(driver, call, controller), options),
    );
  }

  health(controller: Controller): Health {
    return this.#links.get(controller.name)?.health ?? { state: 'unknown' };
  }

  poolUse(): PoolUse[] {
    return [...this.#links.values()].map(({ controller, health, running, waiting }) => ({
      controller,
      ...health,
      running,
      waiting,
    }));
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#links.values()].map((link) => link.close()));
  }

  // After a reload the name may belong to another device, which work begun for the old one must never reach.
  #link({ name, vendor, settings }: Controller): Link {
    const link = this.#links.get(name);
    const now = link?.controller;
    if (link && now?.vendor === vendor && vendor.address(now.settings) === vendor.address(settings)) return link;
    throw new GatewayError('unknown_controller', `${name} was just removed from the configuration, or moved.`);
  }
}
