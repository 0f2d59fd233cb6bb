import type { Command } from 'commander';
import type { ApprovalFlags } from '../operator/approvals.ts';

export function withApproverOptions(command: Command): Command {
  return command
    .option('--config <file>', "the gateway's controllers.yaml")
    .option('--token <token>', "an approver's token (default: GATEWARDEN_APPROVER_TOKEN, which others cannot see)");
}

export function approverCommand(parent: Command, usage: string, description: string): Command {
  const command = parent.command(usage, { isDefault: usage === 'list' }).description(description);
  return withApproverOptions(command).option('--json', 'print the result as JSON');
}

export function register(program: Command): void {
  const approvals = program.command('approvals').description('Decide on changes that wait for a person');
  const onChange = (job: 'show' | 'approve' | 'reject' | 'clear', description: string): Command =>
    approverCommand(approvals, `${job} <id>`, description).action(async (id: string, flags: ApprovalFlags) =>
      (await import('../operator/approvals.ts'))[job](id, flags),
    );

  approverCommand(approvals, 'list', 'List the changes that wait for approval or need attention').action(
    async (flags: ApprovalFlags) => (await import('../operator/approvals.ts')).list(flags),
  );
  onChange('show', 'Show a change in full');
  onChange('approve', 'Approve a change, and run it here').option('--hash <hash>', 'only if "show" gave this hash');
  onChange('reject', 'Reject a change').option('--reason <text>', 'shown to the agent');
  onChange('clear', 'Allow writes again, once you have checked a change that needs attention');
}
