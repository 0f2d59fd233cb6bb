import type { Call } from '../model/call.ts';
import type { Caller } from '../model/caller.ts';
import { type Controller, siteOf } from '../model/controller.ts';
import type { Driver } from '../model/driver.ts';
import { GatewayError, messageOf } from '../model/errors.ts';
import { remembered } from '../model/once.ts';
import type { Proposal } from '../model/writer.ts';
import { ChangeRows } from '../store/change-rows.ts';
import { Leases } from '../store/leases.ts';
import { RolloutRows } from '../store/rollout-rows.ts';
import type { Store } from '../store/store.ts';
import { Approvals } from './approvals.ts';
import { Backups } from './backups/backups.ts';
import type { ChangesDeps } from './dependencies.ts';
import type { Engine } from './engine.ts';
import { requestOf } from './expiry/retiming.ts';
import { notesOnRevivals } from './expiry/revivals.ts';
import { asTable, type ChangeList, type ChangeTable, listChanges, type ListQuery } from './listing.ts';
import { intake } from './planning/intake.ts';
import { type Outline, parseExpiry } from './planning/make-plan.ts';
import { assertWritable, assertWriter, authorise } from './policy/permissions.ts';
import { loadFor, type StoredChange, unsealOrSalvage } from './records.ts';
import { judgedAnew } from './rejudge.ts';
import type { Asker, ChangeRequest, Draft, Rollout, WriteArguments } from './request.ts';
import { answer, type ChangeResult, type Page, resultOf, withExpiries } from './result.ts';
import { type Control, control, endedForUndo, UNDER_WAY } from './rollouts/controls.ts';
import { type PaceArguments, parsePace } from './rollouts/pace.ts';
import { asRollout, type Target, type TimedTerms } from './rollouts/planning.ts';
import { slowTimeout } from './running/device.ts';
import { Turns } from './running/locks.ts';
import { sentAmong } from './sent-credentials.ts';
import { asOne } from './submissions.ts';
import { applyPlanned, type Planning, submit, withPace } from './submit.ts';
import { Tasks } from './tasks.ts';
import { TrialChanges } from './trials.ts';
import { planningOfUndo } from './undoing.ts';
import { Upkeep } from './upkeep/upkeep.ts';
import { type ChangeDetails, detailsOf, isoTime } from './view.ts';

export type { ChangesDeps } from './dependencies.ts';

function outlineOf(draft: Draft, restores?: string): Outline {
  const controllers = [...new Map(draft.parts.map(({ controller }) => [controller.name, controller])).values()];
  const asked = restores ? `Restore the backup ${restores}` : draft.title;
  return { ...intake(draft, restores !== undefined), controllers, notes: draft.notes, restores, asked };
}

function draftOf(controller: Controller, { operations, notes, title }: Proposal): Draft {
  return { parts: [{ controller, operations }], notes, title };
}

/** The one way to change a device. */
export class Changes {
  readonly approvals: Approvals;
  readonly backups: Backups;
  readonly store: Store;
  readonly trials: TrialChanges;
  readonly #engine: Engine;
  readonly #upkeep: Upkeep;

  constructor(deps: ChangesDeps, store: Store) {
    const rows = new ChangeRows(store);
    this.store = store;
    this.backups = new Backups(deps, store, rows);
    const parts = { rows, leases: new Leases(store), tasks: new Tasks(), turns: new Turns() };
    this.#engine = { ...deps, ...parts, store, rollouts: new RolloutRows(store), backups: this.backups };
    this.approvals = new Approvals(this.#engine);
    this.trials = new TrialChanges(this.#engine);
    this.#upkeep = new Upkeep(this.#engine);
    if (deps.background) this.#upkeep.start();
  }

  /** All or nothing. `draft` only reads, and is called again if another change reaches one of its devices first. */
  propose(asker: Asker, request: ChangeRequest, draft: (memory: object) => Promise<Draft>): Promise<ChangeResult> {
    return this.#submit(asker, request, (terms) =>
      asOne(this.#engine, terms, async (memory) => outlineOf(await draft(memory))),
    );
  }

  /** One change for each site among `controllers`, as a rollout if they are several. */
  proposeForSites(
    asker: Asker,
    request: ChangeRequest,
    controllers: readonly Controller[],
    draft: (site: readonly Controller[], memory: object) => Promise<Draft>,
  ): Promise<ChangeResult> {
    const sites = new Map<string, Controller[]>();
    for (const one of controllers) remembered(sites, siteOf(one), () => []).push(one);
    if (sites.size === 1) return this.propose(asker, request, (memory) => draft(controllers, memory));
    const targets = [...sites].map(([name, site]): Target => ({
      name,
      controllers: site,
      outline: async (memory) => outlineOf(await draft(site, memory)),
    }));
    return this.#submit(asker, request, (terms) => asRollout(this.#engine, terms, { targets }));
  }

  /** One change for each device. */
  proposeRollout(asker: Asker, request: ChangeRequest, rollout: Rollout): Promise<ChangeResult> {
    const { fleet } = this.#engine;
    const targets = rollout.controllers.map((controller): Target => ({
      name: controller.name,
      controllers: [controller],
      async outline(memory) {
        assertWritable(controller);
        // Past the circuit breaker, so that a device which is known to be down still gets its request.
        const plan = (driver: Driver, call: Call): Promise<Proposal> => rollout.plan(driver, call, controller);
        return outlineOf(draftOf(controller, await fleet.once(controller, plan, { memory })));
      },
    }));
    const { skipsMissing } = rollout;
    return this.#submit(asker, request, (terms) => asRollout(this.#engine, terms, { targets, skipsMissing }));
  }

  undo(asker: Asker, id: string, args: WriteArguments = {}): Promise<ChangeResult> {
    const engine = this.#engine;
    return this.#submit(asker, { tool: 'undo_change', args: { ...args, id } as WriteArguments }, async (terms) => {
      const change = await loadFor(engine, asker.caller, id);
      return planningOfUndo(engine, await endedForUndo(engine, asker, change, !args.dry_run && !terms.startAt), terms);
    });
  }

  /** Pauses, resumes or cancels a rollout, for the caller who asked for it. */
  async control(asker: Asker, id: string, action: Control): Promise<ChangeResult> {
    const engine = this.#engine;
    assertWriter(asker.caller);
    const change = await engine.tasks.track(control(engine, asker, await loadFor(engine, asker.caller, id), action));
    return action === 'resume' ? answer(engine, change) : resultOf(engine, change);
  }

  /** `among`: the controllers that the caller named, if any. A backup only ever goes back to its own device. */
  restore(asker: Asker, id: string, args: WriteArguments = {}, among?: readonly Controller[]): Promise<ChangeResult> {
    const outline = async (): Promise<Outline> => {
      const { row, controller } = await this.backups.find(asker.caller, id, among);
      assertWritable(controller);
      const backup = await this.backups.rows.content(row);
      const proposal = await this.#engine.fleet.read(
        controller,
        async (driver, call) => (await driver.writer()).restore(backup, call),
        { timeoutMs: slowTimeout(controller) },
      );
      const notes = [...(await notesOnRevivals(this.#engine, row)), ...(proposal.notes ?? [])];
      return outlineOf(draftOf(controller, { ...proposal, notes }), row.id);
    };
    const request = { tool: 'restore_backup', args: { ...args, id } };
    return this.#submit(asker, request, (terms) => asOne(this.#engine, terms, outline));
  }

  /** Runs a dry run's plan, for the caller who made it. */
  async apply(asker: Asker, id: string, dryRun = false, pace: PaceArguments = {}): Promise<ChangeResult> {
    const engine = this.#engine;
    assertWriter(asker.caller);
    const change = await loadFor(engine, asker.caller, id);
    const { row, plan } = change;
    // One JWT subject may be an approver in the console and an agent here.
    if (row.caller !== asker.caller.name || plan.caller.role !== 'write') {
      throw new GatewayError('forbidden', `change ${row.id} was planned by another caller. Plan it yourself.`);
    }
    if (row.parent_id) throw new GatewayError('invalid_input', `this is a part of ${row.parent_id}. Apply that one.`);
    if (row.status === 'planned' && !plan.rollout) await authorise(engine, plan);
    const paced = await withPace(engine, change, pace);
    return answer(engine, dryRun ? paced : await engine.tasks.track(applyPlanned(engine, asker, paced)));
  }

  /** One change for a tool, whatever its status. */
  async show(caller: Caller, id: string, page: Page = {}): Promise<ChangeResult> {
    return resultOf(this.#engine, await this.#shown(caller, id), page, true);
  }

  /** One change at full length, for a person. */
  async get(caller: Caller, id: string): Promise<ChangeDetails> {
    return detailsOf(this.#engine, await this.#shown(caller, id));
  }

  list(caller: Caller, query: ListQuery = {}): Promise<ChangeList> {
    return listChanges(this.#engine, caller, query);
  }

  async table(caller: Caller, query: ListQuery): Promise<ChangeTable> {
    return asTable(await this.list(caller, query));
  }

  async counts(): Promise<{ waiting: number; needsAttention: number }> {
    const { rows } = this.#engine;
    return { waiting: await rows.count('awaiting_approval'), needsAttention: await rows.count('needs_attention') };
  }

  /** Lets changes that have begun end, and refuses the rest. */
  async close(): Promise<void> {
    await this.#engine.tasks.drain();
    await this.#upkeep.stop().catch((error: unknown) => this.#engine.logger.warn({}, messageOf(error)));
  }

  /** Those of the configured credentials that a caller has written in clear. */
  sentAmong(credentials: readonly string[]): Promise<string[]> {
    return sentAmong(this.#engine, credentials);
  }

  /** While its device is away, a change that is yet to be judged anew shows as it was stored. */
  async #shown(caller: Caller, id: string): Promise<StoredChange> {
    const change = await loadFor(this.#engine, caller, id, unsealOrSalvage);
    return judgedAnew(this.#engine, change).catch(() => change);
  }

  async #submit(
    asker: Asker,
    { tool, args }: ChangeRequest,
    planning: (terms: TimedTerms) => Planning | Promise<Planning>,
  ): Promise<ChangeResult> {
    const engine = this.#engine;
    const { caller } = asker;
    assertWriter(caller);
    const { dry_run: dryRun, reason, ...asked } = args;
    const fingerprint = engine.store.sealer.hash([caller.name, tool, asked]);
    const origin = { tool, reason, fingerprint, asked: JSON.stringify(asked) };
    const { start_at, ...timeless } = asked;
    const plans = await planning({
      caller,
      startAt: parsePace({ start_at }).startAt,
      expiresInMs: parseExpiry(args.expires_in),
      request: requestOf(engine, caller, tool, timeless),
    });
    const work = async (): Promise<ChangeResult> => {
      const { change, repeat } = await submit(engine, asker, { ...origin, ...plans, dryRun });
      const result = await answer(engine, change);
      if (!repeat) return result.status === 'unchanged' ? withExpiries(engine, change, result) : result;
      if (repeat === 'open') {
        if (!change.plan.rollout || !UNDER_WAY.includes(result.status)) return result;
        const asked = `This was asked for at ${isoTime(change.row.created_at)} already. To start anew, cancel it first.`;
        return { ...result, notes: [asked, ...(result.notes ?? [])] };
      }
      const notes = ['This change did the same a moment ago, so nothing was sent again.'];
      if (repeat === 'resent') return { ...result, notes: [...notes, ...(result.notes ?? [])] };
      return { ...result, status: 'unchanged', steps: [], notes, total_steps: undefined, next_cursor: undefined };
    };
    return engine.tasks.track(work());
  }
}
