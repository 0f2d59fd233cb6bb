import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Caller, VERIFIER } from '../model/caller.ts';
import type { Controller } from '../model/controller.ts';
import { GatewayError } from '../model/errors.ts';
import type { Operation } from '../model/operations.ts';
import type { WriteTrial } from '../model/trials.ts';
import type { Engine } from './engine.ts';
import { listChanges } from './listing.ts';
import { deviceOf } from './plan.ts';
import { intake } from './planning/intake.ts';
import { load, type StoredChange } from './records.ts';
import { answer } from './result.ts';
import { POLL_MS } from './running/device.ts';
import { recoverExpired } from './running/recovery.ts';
import { asOne } from './submissions.ts';
import { type Planning, submit } from './submit.ts';
import { planningOfUndo } from './undoing.ts';
import { watch } from './upkeep/watch.ts';

/** After this a running gateway takes back what a killed run left. */
const EXPIRY_MS = 10 * 60_000;
const GRACE_MS = 60_000;

export function verifierOf({ name }: Controller, role: 'read' | 'write'): Caller {
  return { name: VERIFIER, role, controllers: [name], pseudonyms: false };
}

/** The changes of `gatewarden verify --write`. */
export class TrialChanges {
  readonly #engine: Engine;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Applies the operations and takes them back, or has the device's timer do that. Throws what went wrong. */
  async run(controller: Controller, { name, timed }: WriteTrial, operations: readonly Operation[]): Promise<void> {
    const caller = verifierOf(controller, 'write');
    const planning = asOne(this.#engine, { caller, expiresInMs: EXPIRY_MS }, async () => ({
      ...intake({ parts: [{ controller, operations }] }),
      controllers: [controller],
      asked: `Trial: ${name}`,
      awaitsTimer: timed,
    }));
    const prepare: Planning['prepare'] = async (signal) => {
      const { plan } = await planning.prepare(signal);
      if (plan.steps.length === 0) throw new GatewayError('device_error', 'the device seems to hold it already.');
      if (timed && plan.timers.length === 0) throw new GatewayError('unsupported', plan.notes.join(' '));
      return { plan };
    };
    const id = await this.#carryOut(caller, { ...planning, prepare });
    if (!timed) await this.#takeBack(id);
  }

  /** Ends and takes back what trials have left on this device, and gives the number of such changes. */
  async sweep(controller: Controller, onWait: (id: string) => void): Promise<number> {
    const engine = this.#engine;
    const left = new Set<string>();
    const deadline = performance.now() + engine.config().changes.watch_for + GRACE_MS;
    for (let open; (open = await this.#unended(controller)); await sleep(POLL_MS)) {
      const { id, status, due_at } = open.row;
      if (performance.now() > deadline) throw new GatewayError('conflict', `the trial ${id} has still not ended.`);
      if (!left.has(id)) onWait(id);
      left.add(id);
      // A command has no upkeep of its own.
      if (status === 'running') await recoverExpired(engine);
      else if ((due_at ?? Infinity) <= Date.now()) await watch(engine, open);
    }
    for (const { id, caller, undone_by } of await engine.rows.expiring([deviceOf(controller)])) {
      if (caller !== VERIFIER || undone_by) continue;
      left.add(id);
      await this.#takeBack(id);
    }
    return left.size;
  }

  /** A trial that runs, or whose doubt will end by itself. */
  async #unended(controller: Controller): Promise<StoredChange | undefined> {
    const engine = this.#engine;
    const { changes } = await listChanges(engine, verifierOf(controller, 'read'), { status: 'running' });
    const watched = (await engine.rows.holds([deviceOf(controller)])).filter(({ due_at }) => due_at);
    const ids = [
      ...changes.filter(({ caller }) => caller === VERIFIER).map(({ id }) => id),
      ...watched.map(({ change_id }) => change_id),
    ];
    return (await Promise.all(ids.map((id) => load(engine, id)))).find(({ row }) => row.caller === VERIFIER);
  }

  async #takeBack(id: string): Promise<void> {
    const change = await load(this.#engine, id);
    const { caller } = change.plan;
    await this.#carryOut(caller, await planningOfUndo(this.#engine, change, { caller, covered: true, isExpiry: true }));
  }

  async #carryOut(caller: Caller, planning: Planning): Promise<string> {
    const { change } = await submit(
      this.#engine,
      { caller },
      { tool: 'verify', fingerprint: randomUUID(), ...planning },
    );
    const { id, status, why } = await answer(this.#engine, change);
    if (status === 'applied' || status === 'unchanged') return id;
    throw new GatewayError('conflict', `change ${id} is ${status}${why ? `: ${why}` : ''}.`);
  }
}
