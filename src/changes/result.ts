import { cutText } from '../model/cut-text.ts';
import { spellDuration } from '../model/duration.ts';
import { GatewayError } from '../model/errors.ts';
import { type Fields, isFields, type Value } from '../model/values.ts';
import type { Engine } from './engine.ts';
import { unserved } from './expiry/serving.ts';
import { some } from './fields.ts';
import { scopeOf, type StoredChange } from './records.ts';
import { UNDER_WAY } from './rollouts/controls.ts';
import type { EffectGroup } from './rollouts/groups.ts';
import { countsOf, type PartOutcome } from './rollouts/outcomes.ts';
import type { WaveView } from './rollouts/view.ts';
import type { StepView } from './step-view.ts';
import { type ChangeDetails, detailsOf, isoTime } from './view.ts';

/** A change as a tool returns it, cut to fit a page. */
export interface ChangeResult extends Partial<Omit<ChangeDetails, 'verdict' | 'waves'>> {
  id: string;
  status: ChangeDetails['status'];
  risk: ChangeDetails['risk'];
  steps: StepView[];
  verdict?: ChangeDetails['verdict']['effect'];
  why?: string;
  /** Of a plan: how long it is to last once it is applied. */
  lasts?: string;
  waves?: Omit<WaveView, 'members'>[];
  /** Of a rollout: how many devices or sites have each status. */
  counts?: Record<string, number>;
  total_steps?: number;
  /** For `list_changes` with this id. */
  next_cursor?: string;
  next?: string;
}

export interface Page {
  cursor?: string;
  limit?: number;
}

// Ids and addresses take about one token for every two bytes.
const PAGE_BYTES = 12_000;
/** A rollout of more parts first answers with a summary of this size. */
export const MANY_PARTS = 10;
const SUMMARY = { bytes: 2_400, remarks: 2, members: 5 };
const MOST_REMARKS = 10;
const LONGEST_REMARK = 300;
const CUT_NOTE = 'Values that end in … were cut to fit. The console shows them whole.';

function sizeOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** `most` bounds texts; lists and objects keep one entry for every twenty characters of it. */
function cut(value: Value | undefined, most: number): Value | undefined {
  const entries = Math.ceil(most / 20) + 12;
  if (typeof value === 'string') return cutText(value, most);
  if (Array.isArray(value)) {
    const rest = value.length > entries ? [`${value.length - entries} more…`] : [];
    return [...value.slice(0, entries).map((item) => cut(item, most) ?? null), ...rest];
  }
  if (!isFields(value)) return value;
  const all = Object.entries(value);
  const rest = all.length > entries ? [['…', `${all.length - entries} more…`]] : [];
  return Object.fromEntries([...all.slice(0, entries).map(([name, item]) => [name, cut(item, most)]), ...rest]);
}

function fitted<Item extends object>(item: Item, notes: string[]): Item {
  if (sizeOf(item) <= PAGE_BYTES) return item;
  if (!notes.includes(CUT_NOTE)) notes.push(CUT_NOTE);
  const plain = JSON.parse(JSON.stringify(item)) as Fields;
  for (let most = PAGE_BYTES; most > 20; most = Math.floor(most * 0.7)) {
    const smaller = cut(plain, most);
    if (sizeOf(smaller) <= PAGE_BYTES) return smaller as Item;
  }
  const outline = Object.entries(plain).map(([name, value]) => [name, cutText(JSON.stringify(value), LONGEST_REMARK)]);
  return Object.fromEntries(outline) as Item;
}

function remarks(lines: readonly string[], most = MOST_REMARKS): string[] {
  const rest = lines.length - most;
  const shown = lines.slice(0, most).map((line) => cutText(line, LONGEST_REMARK));
  return rest > 0 ? [...shown, `${rest} more are in the console.`] : shown;
}

function isOpen({ status }: ChangeDetails): boolean {
  return status === 'planned' || status === 'awaiting_approval';
}

function isSummary({ outcomes = [] }: ChangeDetails, { cursor }: Page): boolean {
  return outcomes.length > MANY_PARTS && !cursor;
}

function isWell({ status, detail }: PartOutcome): boolean {
  return !detail && ['planned', 'running', 'applied', 'undone', 'unchanged', 'cancelled'].includes(status);
}

/** What a summary shows as much of as fits: before a rollout runs, its effects first, and afterwards its trouble. */
function highlights(details: ChangeDetails): (EffectGroup | PartOutcome)[] {
  const { groups = [], outcomes = [] } = details;
  const effects = (groups.length > 1 ? groups : []).map((group) => ({
    ...group,
    members: group.members.slice(0, SUMMARY.members),
  }));
  const trouble = outcomes
    .filter((part) => !isWell(part))
    .sort((a, b) => Number(a.status === 'skipped') - Number(b.status === 'skipped'));
  return isOpen(details) ? [...effects, ...trouble] : [...trouble, ...effects];
}

/** A rollout's highlights and other outcomes, and then the steps, as one sequence that a cursor runs through. */
function paged(details: ChangeDetails, page: Page, notes: string[]): Partial<ChangeResult> {
  const { cursor = '0', limit = Infinity } = page;
  if (!/^\d{1,9}$/.test(cursor.trim())) {
    throw new GatewayError('invalid_input', 'cursor is not a next_cursor of this change. Leave it out to start again.');
  }
  const first = highlights(details);
  const items = [...first, ...(details.outcomes ?? []).filter(isWell), ...details.steps];
  const [offered, room] = isSummary(details, page) ? [first, SUMMARY.bytes] : [items, PAGE_BYTES];
  const taken: (EffectGroup | PartOutcome | StepView)[] = [];
  let bytes = 0;
  for (const whole of offered.slice(Number(cursor), Number(cursor) + limit)) {
    const item = fitted(whole, notes);
    bytes += sizeOf(item);
    if (taken.length > 0 && bytes > room) break;
    taken.push(item);
  }
  const next = Number(cursor) + taken.length;
  const groups = taken.filter((item) => 'members' in item);
  const unshown = first.slice(next).filter((item) => 'members' in item).length;
  if (unshown > 0) notes.push(`${unshown} more groups with other effects follow at next_cursor.`);
  return {
    ...(details.outcomes && { counts: countsOf(details.outcomes) }),
    ...(groups.length > 0 && { groups }),
    ...(details.outcomes && { outcomes: taken.filter((item) => 'status' in item) }),
    steps: taken.filter((item) => 'op' in item),
    ...(next < items.length && { total_steps: details.steps.length, next_cursor: String(next) }),
  };
}

/** The timing of a rollout that has yet to end. */
function paceOf(details: ChangeDetails): Partial<ChangeResult> {
  const { status, waves = [], starts_at, deadline, wait, max_failures, check_at, expires_at, error } = details;
  if (!isOpen(details) && !UNDER_WAY.includes(status)) return {};
  return {
    starts_at,
    deadline,
    ...(status === 'paused' && { expires_at, error }),
    ...(waves.length > 1 && {
      waves: waves.map(({ wave, state, counts }) => ({ wave, state, counts })),
      wait,
      max_failures,
      check_at,
    }),
  };
}

/** What will not happen by itself while this process is gone. */
async function notesOnServing(engine: Engine, { plan }: StoredChange, details: ChangeDetails): Promise<string[]> {
  const { status, undo_at, lasts_ms, starts_at, waves } = details;
  const ends = undo_at ?? (isOpen(details) && lasts_ms);
  const goesOn = waves && (status === 'running' || status === 'scheduled' || (isOpen(details) && starts_at));
  const names = ends || goesOn ? await unserved(engine, plan) : [];
  if (names.length === 0) return [];
  const end = undo_at ? `at ${undo_at}` : 'on time';
  return [
    ...(ends ? [`this ends ${end} only if this client is open then, and otherwise when it is next opened`] : []),
    ...(goesOn ? ['this starts and goes on only while this client is open'] : []),
  ].map((outlook) => `No gateway serves ${some(names)}, so ${outlook}.`);
}

function nextMove(engine: Engine, details: ChangeDetails): string | undefined {
  const { id, status, verdict, link, part_of, reveals, caller } = details;
  const follow = 'Follow it with list_changes and this id.';
  if (status === 'paused')
    return 'It is not finished. apply_change with this id and action resume or cancel decides the rest; undo_change takes all back.';
  if (status === 'running' || status === 'scheduled') {
    const offline = details.outcomes?.some((part) => part.status === 'offline')
      ? ', and tries the offline ones again'
      : '';
    const brakes = details.outcomes ? ' apply_change with action pause or cancel stops it.' : '';
    return `It ${status === 'running' ? 'goes on' : 'starts'} by itself${offline}. ${follow}${brakes}`;
  }
  if (status === 'planned' && !part_of)
    return verdict.effect === 'deny' ? undefined : 'apply_change with this id runs it.';
  if (status === 'applied' && reveals.length > 0) {
    return `An approver fetches the secret ${link ? 'at the link, or ' : ''}with "gatewarden reveal ${id}".`;
  }
  if (details.outcomes && (status === 'applied' || status === 'partial')) {
    return `undo_change with ${id} undoes it on every device; with an outcome's id, on that one alone.`;
  }
  if (status !== 'awaiting_approval') return undefined;
  const { tokens, jwt } = engine.config();
  const how = `${link ? 'at the link, or ' : ''}with "gatewarden approvals approve ${id}"`;
  if (jwt || tokens.some(({ caller }) => caller.role === 'approve')) return `Ask a person to decide, ${how}. ${follow}`;
  const setUp =
    caller === 'stdio'
      ? 'run "gatewarden token me --role approve --save", keep that token from you, and set it as GATEWARDEN_APPROVER_TOKEN in their own shell'
      : 'make a second token with "gatewarden token", keep it from you, set it as GATEWARDEN_APPROVER_TOKEN, and restart the gateway';
  return `There is no approver yet, and you must not act as one. Tell the user to ${setUp}. They can then decide ${how}. ${follow}`;
}

/** `inFull` adds the details, and who asked when, for a change that is looked up. */
export async function resultOf(
  engine: Engine,
  change: StoredChange,
  page: Page = {},
  inFull = false,
): Promise<ChangeResult> {
  const details = await detailsOf(engine, change);
  const { id, status, risk, title, reasons, verdict, reveals, expires_at, undo_at, undoes, undone_by, link } = details;
  const { caller, tool, reason, at, decided_by, backups, part_of, error } = details;
  const isBrief = isSummary(details, page);
  const most = isBrief ? SUMMARY.remarks : MOST_REMARKS;
  const notes = [...remarks(details.notes, most), ...(await notesOnServing(engine, change, details))];
  if (status === 'unchanged' && details.starts_at && !change.row.started_at)
    notes.push('It holds now, so nothing was scheduled. A change is planned from what the devices hold today.');
  const body = paged(details, page, notes);
  return {
    id,
    status,
    title,
    risk,
    ...(reasons.length > 0 && { reasons }),
    ...(details.impact.length > 0 && !(isBrief && body.groups && isOpen(details)) && { impact: details.impact }),
    ...((inFull || status === 'planned') &&
      !isBrief &&
      details.details.length > 0 && { details: remarks(details.details) }),
    steps: [],
    ...body,
    ...(notes.length > 0 && { notes }),
    ...(isOpen(details) && { verdict: verdict.effect, why: verdict.reason, expires_at }),
    ...(isOpen(details) && details.lasts_ms && { lasts: spellDuration(details.lasts_ms) }),
    ...(reveals.length > 0 && { reveals: remarks(reveals, most) }),
    ...((status === 'awaiting_approval' || (status === 'applied' && reveals.length > 0)) && { link }),
    ...paceOf(details),
    undo_at,
    undoes,
    undone_by,
    ...(inFull && { caller, tool, reason, at, decided_by, part_of, error: error && cutText(error, 4_000) }),
    ...(inFull && Object.keys(backups).length > 0 && { backups }),
    next: nextMove(engine, details),
  };
}

/** The answer to a call that made or ran a change: one that went wrong is an error. */
export async function answer(engine: Engine, change: StoredChange): Promise<ChangeResult> {
  const { row, outcome } = change;
  const error = outcome?.error;
  if (error && ((row.status !== 'partial' && row.status !== 'paused') || error.code === 'needs_attention'))
    throw new GatewayError(error.code, error.message);
  const result = await resultOf(engine, change);
  if (!['expired', 'rejected', 'cancelled'].includes(result.status)) return result;
  throw new GatewayError(
    'conflict',
    `change ${row.id} ${result.status === 'expired' ? 'has expired' : `was ${result.status}`}. Plan it again.`,
  );
}

/** "Unchanged" must not pass for "it stays so", where what holds now is to expire. */
export async function withExpiries(
  engine: Engine,
  { row, plan }: StoredChange,
  result: ChangeResult,
): Promise<ChangeResult> {
  if (plan.undoes || row.tool === 'undo_change') return result;
  const alike = (await engine.rows.expiring(Object.values(plan.devices))).filter(
    ({ tool, controllers, status }) =>
      tool === row.tool &&
      status === 'applied' &&
      (JSON.parse(controllers) as string[]).every((name) => scopeOf(engine, plan.caller)?.includes(name) ?? true),
  );
  const same = alike.filter(({ title }) => title === row.title);
  const notes = (same.length > 0 ? same : alike)
    .slice(0, 3)
    .map(
      ({ id, title, due_at }) =>
        `${id} (${title}) expires at ${isoTime(due_at ?? 0)}, and this call did not change that. To move that, repeat its own request with another expires_in.`,
    );
  return notes.length > 0 ? { ...result, notes: [...(result.notes ?? []), ...notes] } : result;
}
