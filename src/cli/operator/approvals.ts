import type { Changes } from '../../changes/changes.ts';
import { some } from '../../changes/fields.ts';
import { asTable, type ChangeSummary } from '../../changes/listing.ts';
import type { Asker } from '../../changes/request.ts';
import { MANY_PARTS } from '../../changes/result.ts';
import type { ChangeDetails } from '../../changes/view.ts';
import type { Caller } from '../../model/caller.ts';
import type { ChangeStatus } from '../../store/tables.ts';
import { printable } from '../result-text.ts';
import { type ApproverFlags, asApprover } from './approver.ts';
import { type OutputFlags, print } from './output.ts';

export type ApprovalFlags = ApproverFlags & OutputFlags & { hash?: string; reason?: string };

export async function allWith(changes: Changes, approver: Caller, status: ChangeStatus): Promise<ChangeSummary[]> {
  const found: ChangeSummary[] = [];
  let cursor: string | undefined;
  do {
    const page = await changes.list(approver, { status, cursor });
    found.push(...page.changes.filter((change) => change.status === status));
    cursor = page.next_cursor;
  } while (cursor);
  return found;
}

/** A large rollout shows each effect once, whose `example` has the steps, and only the outcomes that need a look. */
function abridged(details: ChangeDetails): object {
  const { groups, outcomes = [], waves } = details;
  if (!groups || outcomes.length <= MANY_PARTS) return details;
  return {
    ...details,
    outcomes: outcomes.filter(({ detail }) => detail),
    groups: groups.map((group) => ({ ...group, members: group.members.join(', ') })),
    waves: waves?.map((wave) => ({ ...wave, members: some(wave.members) })),
    steps: undefined,
    controllers: undefined,
    details: undefined,
  };
}

export function printChange(details: ChangeDetails, flags: OutputFlags): void {
  const filled = Object.entries(abridged(details)).filter(([, value]) => !['[]', '{}'].includes(JSON.stringify(value)));
  print(flags.json ? details : Object.fromEntries(filled), flags);
}

/** Runs a change in this process. Ctrl-C once lets the sites that have begun end, and leaves the rest to a gateway. */
export function runHere(
  flags: ApprovalFlags,
  work: (changes: Changes, asker: Asker) => Promise<ChangeDetails>,
): Promise<void> {
  return asApprover(flags, async (changes, caller) => {
    const progress = (message: string): void => console.error(`${printable(message)}…`);
    const finishFirst = (): void => {
      progress('what has begun is being brought to an end');
      void changes.close();
    };
    process.once('SIGINT', finishFirst).once('SIGTERM', finishFirst);
    const details = await work(changes, { caller, progress: flags.json ? undefined : progress });
    printChange(details, flags);
    if (details.status === 'running' || details.status === 'scheduled')
      console.error(`A running gateway does the rest. Follow it with "gatewarden rollouts show ${details.id}".`);
    if (details.error) process.exitCode = 1;
  });
}

export function list(flags: ApprovalFlags): Promise<void> {
  return asApprover(flags, async (changes, approver) => {
    const open = [
      ...(await allWith(changes, approver, 'needs_attention')),
      ...(await allWith(changes, approver, 'awaiting_approval')),
    ];
    if (open.length === 0 && !flags.json) console.log('Nothing waits for a person.');
    else print(asTable({ changes: open, total: open.length }), flags);
  });
}

export function show(id: string, flags: ApprovalFlags): Promise<void> {
  return asApprover(flags, async (changes, approver) => printChange(await changes.get(approver, id), flags));
}

export function approve(id: string, flags: ApprovalFlags): Promise<void> {
  return runHere(flags, (changes, asker) => changes.approvals.approve(asker, id, flags.hash));
}

export function reject(id: string, flags: ApprovalFlags): Promise<void> {
  return asApprover(flags, async (changes, approver) =>
    printChange(await changes.approvals.reject(approver, id, flags.reason), flags),
  );
}

export function clear(id: string, flags: ApprovalFlags): Promise<void> {
  return asApprover(flags, async (changes, approver) =>
    printChange(await changes.approvals.clear(approver, id), flags),
  );
}
