import { canSee } from '../fleet/selection.ts';
import type { Caller } from '../model/caller.ts';
import { cutText } from '../model/cut-text.ts';
import { GatewayError } from '../model/errors.ts';
import { Scrubber } from '../privacy/scrubber.ts';
import type { NewChange } from '../store/change-rows.ts';
import type { DamagedError } from '../store/errors.ts';
import type { ChangePatch, ChangeRow, ChangeStatus } from '../store/tables.ts';
import type { Engine } from './engine.ts';
import { secretsIn } from './fields.ts';
import { deletionsOf, type Outcome, type Plan, PLAN_VERSION, riskOf, valuesOf } from './plan.ts';
import { isOfFormat1, type PlanOfFormat1, upgraded } from './released-plans.ts';
import { salvage } from './salvage.ts';

export interface StoredChange {
  row: ChangeRow;
  plan: Plan;
  outcome?: Outcome;
  /** Why `plan` is only a stand-in. */
  damage?: DamagedError;
}

/** Where a change came from. */
export interface Origin {
  tool: string;
  fingerprint: string;
  reason?: string;
  /** The other arguments, as JSON. They are not stored. */
  asked?: string;
}

const LONGEST_REASON = 500;

export function planHash({ store }: Engine, id: string, plan: Plan): string {
  return store.sealer.hash({ id, plan });
}

/** A reason may repeat a secret of its own request. Looking for any other would confirm a guess. */
function withoutSecrets({ reason = '', asked = '' }: Origin, { steps }: Plan): string {
  if (!reason) return '';
  const secrets = steps.flatMap(({ operation }) => secretsIn(valuesOf(operation)));
  const sent = secrets.filter((secret) => asked.includes(JSON.stringify(secret.reveal())));
  return new Scrubber(sent).text(reason.trim());
}

/** The columns that follow from a plan. */
export async function planColumns(
  { store }: Engine,
  id: string,
  plan: Plan,
): Promise<Pick<ChangeRow, 'risk' | 'title' | 'deletions' | 'sealed_plan'>> {
  const sealed_plan = await store.sealer.seal(`plan of ${id}`, plan);
  return { risk: riskOf(plan), title: plan.title, deletions: deletionsOf(plan), sealed_plan };
}

export function sealOutcome({ store }: Engine, id: string, outcome: Outcome): Promise<string> {
  return store.sealer.seal(`outcome of ${id}`, outcome);
}

/** The columns of a change that has come to rest. */
export async function endColumns(
  engine: Engine,
  id: string,
  status: ChangeStatus,
  outcome: Outcome,
): Promise<ChangePatch> {
  const sealed_outcome = await sealOutcome(engine, id, outcome);
  return { status, sealed_outcome, ended_at: Date.now(), due_at: null, open_fingerprint: null };
}

export function waitColumns(engine: Engine): ChangePatch {
  return {
    status: 'awaiting_approval',
    dry_run: 0,
    started_at: null,
    due_at: Date.now() + engine.config().approvals.expires_in,
  };
}

export async function newChange(
  engine: Engine,
  id: string,
  plan: Plan,
  origin: Origin,
  state: ChangePatch,
): Promise<NewChange> {
  const row: ChangeRow = {
    id,
    parent_id: null,
    caller: plan.caller.name,
    tool: origin.tool,
    status: 'planned',
    reason: cutText(withoutSecrets(origin, plan), LONGEST_REASON).replaceAll('\0', '') || null,
    controllers: JSON.stringify(Object.keys(plan.devices)),
    fingerprint: origin.fingerprint,
    open_fingerprint: null,
    created_at: Date.now(),
    started_at: null,
    ended_at: null,
    due_at: null,
    undone_by: null,
    dry_run: 0,
    owner: null,
    lease_until: null,
    sealed_outcome: null,
    ...(await planColumns(engine, id, plan)),
    ...state,
  };
  const devices = Object.entries(plan.devices).map(([controller, device]) => ({
    change_id: id,
    controller,
    device,
    backup_id: null,
    source_backup_id: plan.restores ?? null,
    holds: 0,
  }));
  return { row, devices };
}

export async function unseal({ store }: Engine, row: ChangeRow): Promise<StoredChange> {
  const stored = await store.sealer.open<Plan | PlanOfFormat1>(`plan of ${row.id}`, row.sealed_plan);
  const plan = isOfFormat1(stored) ? upgraded(stored, row.title, PLAN_VERSION) : stored;
  if (plan.version !== PLAN_VERSION) {
    throw new GatewayError(
      'unsupported',
      `change ${row.id} was planned by another version of Gatewarden. Use that one.`,
    );
  }
  const outcome = row.sealed_outcome
    ? await store.sealer.open<Outcome>(`outcome of ${row.id}`, row.sealed_outcome)
    : undefined;
  return { row, plan, outcome };
}

/** For showing, ending or clearing a change, which damage must not prevent. */
export function unsealOrSalvage(engine: Engine, row: ChangeRow): Promise<StoredChange> {
  return unseal(engine, row).catch((error: unknown) => salvage(engine, row, error));
}

function noSuchChange(id: string): GatewayError {
  return new GatewayError('not_found', `there is no change ${JSON.stringify(id.slice(0, 40))}. See list_changes.`);
}

export async function load(engine: Engine, id: string, open = unseal): Promise<StoredChange> {
  const row = /^\w+$/.test(id) ? await engine.rows.get(id) : undefined;
  if (!row) throw noSuchChange(id);
  return open(engine, row);
}

/** Undefined for a caller who sees every controller, those that were removed included. */
export function scopeOf({ fleet }: Engine, caller: Caller): string[] | undefined {
  if (caller.controllers.includes('*')) return undefined;
  return fleet.controllers.filter((controller) => canSee(caller, controller)).map(({ name }) => name);
}

/** A change exists for a caller only if all its controllers do. */
export async function loadFor(engine: Engine, caller: Caller, typedId: string, open = unseal): Promise<StoredChange> {
  const id = typedId.trim().toLowerCase();
  const change = await load(engine, id, open);
  const scope = scopeOf(engine, caller);
  if (scope && !Object.keys(change.plan.devices).every((name) => scope.includes(name))) throw noSuchChange(id);
  return change;
}

/** Undoing the undo brings a change back, and it can then be undone again. */
export async function isUndone(engine: Engine, { row }: Pick<StoredChange, 'row'>): Promise<boolean> {
  return row.undone_by !== null && (await engine.rows.isUndone(row.id));
}

/** Also if it then failed to expire, and so needs attention or was cleared. */
export function wasApplied({ row, outcome }: StoredChange): boolean {
  return row.status === 'applied' || outcome?.overdue !== undefined;
}

/** How long an applied change is to last and when that ends, unless it is for good. */
export function expiryOf({ row, plan, outcome }: StoredChange): { lastsMs: number; at: number } | undefined {
  const { since, lastsMs } = outcome?.retimed ?? { since: row.ended_at ?? 0, lastsMs: plan.expiresInMs };
  return lastsMs ? { lastsMs, at: since + lastsMs } : undefined;
}

/** False once a request has moved the end of a change whose expiry had begun. */
export function isDue(change: StoredChange): boolean {
  return !change.outcome?.retimed || (expiryOf(change)?.at ?? Infinity) <= Date.now();
}
