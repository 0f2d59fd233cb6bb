import type { Command } from 'commander';
import type { ApprovalFlags } from '../operator/approvals.ts';
import { approverCommand } from './approvals.ts';

const CONTROLS = [
  ['pause', 'Let the sites that have begun end, and start no other'],
  ['resume', 'Go on with a paused rollout, and run it here'],
  ['cancel', 'End a rollout, and leave the sites that it has changed as they are'],
] as const;

export function register(program: Command): void {
  const rollouts = program.command('rollouts').description('Follow and steer changes on many sites');
  approverCommand(rollouts, 'list', 'List the rollouts that are scheduled, running or paused').action(
    async (flags: ApprovalFlags) => (await import('../operator/rollouts.ts')).list(flags),
  );
  approverCommand(rollouts, 'show <id>', 'Show its effects, and its progress by wave').action(
    async (id: string, flags: ApprovalFlags) => (await import('../operator/approvals.ts')).show(id, flags),
  );
  for (const [action, description] of CONTROLS) {
    approverCommand(rollouts, `${action} <id>`, description).action(async (id: string, flags: ApprovalFlags) =>
      (await import('../operator/rollouts.ts')).control(id, action, flags),
    );
  }
  approverCommand(rollouts, 'undo <id>', 'Cancel it, and take it back on every site that it reached')
    .option('--dry-run', 'only show what that would do')
    .action(async (id: string, flags: ApprovalFlags) => (await import('../operator/rollouts.ts')).undo(id, flags));
}
