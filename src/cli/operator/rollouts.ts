import { asTable } from '../../changes/listing.ts';
import { type Control, UNDER_WAY } from '../../changes/rollouts/controls.ts';
import { allWith, type ApprovalFlags, runHere } from './approvals.ts';
import { asApprover } from './approver.ts';
import { print } from './output.ts';

export function list(flags: ApprovalFlags): Promise<void> {
  return asApprover(flags, async (changes, approver) => {
    const found = (await Promise.all(UNDER_WAY.map((status) => allWith(changes, approver, status)))).flat();
    const details = await Promise.all(found.map(({ id }) => changes.get(approver, id)));
    const open = found.filter((_, index) => details[index]?.waves);
    if (open.length === 0 && !flags.json) console.log('No rollout is scheduled, running or paused.');
    else print(asTable({ changes: open, total: open.length }), flags);
  });
}

export function control(id: string, action: Control, flags: ApprovalFlags): Promise<void> {
  return runHere(flags, (changes, asker) => changes.approvals.control(asker, id, action));
}

export function undo(id: string, flags: ApprovalFlags & { dryRun?: boolean }): Promise<void> {
  return runHere(flags, (changes, asker) => changes.approvals.undo(asker, id, flags.dryRun));
}
