import { z } from 'zod';
import { controller, oneOf, paging, query } from '../arguments.ts';
import { askEach, toRows } from '../fan-out.ts';
import { searched } from '../search.ts';
import { defineTool } from '../tool.ts';
import { CHECK_NAMES } from './check-names.ts';

const COLUMNS = ['severity', 'check', 'finding', 'evidence', 'fix'];

const checks = z.preprocess(
  (value) => (typeof value === 'string' ? value.split(',') : value),
  z.array(oneOf(CHECK_NAMES)),
);

export const auditNetwork = defineTool({
  name: 'audit_network',
  description: 'Security and configuration faults, worst first, with evidence and fixes. All checks by default.',
  effect: 'read',
  input: z.strictObject({ controller, checks: checks.optional(), query, ...paging }),
  run: (args, context) =>
    context.pager.table(args, async () => {
      const [{ Audit }, { auditController, bySeverity }] = await Promise.all([
        import('./audit.ts'),
        import('./run.ts'),
      ]);
      const audit = new Audit(context);
      const wanted = args.checks?.length ? [...new Set(args.checks)] : CHECK_NAMES;
      const answers = await askEach(context, args.controller, (audited) => auditController(audit, audited, wanted));
      const found = searched(
        toRows(answers, (row) => ({ ...row, fix: row.fix && { ...row.fix } }), COLUMNS),
        args.query,
      );
      found.rows.sort(bySeverity);
      return found;
    }),
});
