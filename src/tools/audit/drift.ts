import { cutText } from '../../model/cut-text.ts';
import { changing, type Finding } from '../../analysis/audit/finding.ts';
import type { Changes } from '../../changes/changes.ts';
import type { Expectation } from '../../config/expected.ts';
import type { Call } from '../../model/call.ts';
import type { Controller } from '../../model/controller.ts';
import type { Driver } from '../../model/driver.ts';
import { hasCode } from '../../model/errors.ts';
import { isSiteResource } from '../../model/site-objects.ts';
import type { Fields } from '../../model/values.ts';
import { readRows } from '../reads/resource-rows.ts';
import { objectSource } from '../reads/site-rows.ts';
import { fieldOf, matchesWhere } from '../reads/where.ts';

const OBJECTS_SHOWN = 6;
const LONGEST_LINE = 200;

/** What could not be compared goes into `notes`. */
export async function driftFromBaseline(
  changes: Changes,
  controller: Controller,
  notes: Set<string>,
  signal: AbortSignal,
): Promise<Finding[]> {
  const drift = await changes.backups.drift.of(controller, signal);
  if (!drift) {
    const evidence = ['so drift from one cannot be told'];
    return [
      {
        severity: 'info',
        finding: 'there is no backup',
        evidence,
        fix: controller.writable ? { tool: 'create_backup', args: {} } : undefined,
      },
    ];
  }
  for (const note of drift.notes) notes.add(note);
  const { length } = drift.hunks;
  if (length === 0) return [];
  const shown = drift.hunks.slice(0, OBJECTS_SHOWN);
  return [
    {
      severity: 'medium',
      finding: `${length === 1 ? '1 object differs' : `${length} objects differ`} from what a person or a change vouched for`,
      evidence: shown.map(({ heading, lines }) => cutText([heading, ...lines].join(' '), LONGEST_LINE)),
      fix: { tool: 'list_backups', args: { diff: 'live' } },
    },
  ];
}

function differing(row: Fields, { resource, match, fields }: Expectation): Finding {
  const named = Object.entries(fields).filter(([name, value]) => !matchesWhere(row, { [name]: value }));
  const id = typeof row.id === 'string' && row.id ? row.id : undefined;
  const fault = isSiteResource(resource) && typeof row.fault === 'string' ? [row.fault] : [];
  // Only ensure repairs a fault.
  const fix =
    fault.length > 0
      ? { op: 'ensure', resource, fields: { ...row, ...match, ...fields } }
      : { op: 'update', resource, id, fields: Object.fromEntries(named) };
  return {
    severity: 'medium',
    finding: `${[resource, id].filter(Boolean).join(' ')} is not as declared`,
    evidence: [
      ...fault,
      ...named.map(
        ([name, value]) => `${name} is ${JSON.stringify(fieldOf(row, name) ?? null)}, not ${JSON.stringify(value)}`,
      ),
    ],
    fix: row.read_only ? undefined : changing(fix),
  };
}

export async function driftFromDeclared(
  expected: Expectation,
  controller: Controller,
  driver: Driver,
  call: Call,
): Promise<Finding[]> {
  const { resource, match, fields, absent } = expected;
  const declared = [`declared: ${JSON.stringify(match)}`];
  try {
    const source = isSiteResource(resource) ? await objectSource(resource, controller, driver, call) : driver;
    if (!source) return [];
    // The driver compares, since only it knows that two spellings are one value.
    const [found, conforming] = await Promise.all([
      readRows(source, call, { resource, where: match }, ['*']),
      readRows(source, call, { resource, where: { ...match, ...fields } }, ['*']),
    ]);
    if (found.items.length === 0 && found.partial) {
      return [{ severity: 'unknown', finding: `${resource} could not be read whole`, evidence: found.notes ?? [] }];
    }
    if (absent) {
      return found.items.map(({ id, read_only }) => ({
        severity: 'medium',
        finding: `${resource} holds a row that is declared absent`,
        evidence: declared,
        fix: read_only ? undefined : changing({ op: 'delete', resource, id }),
      }));
    }
    if (found.items.length === 0) {
      const fix = changing({
        op: isSiteResource(resource) ? 'ensure' : 'create',
        resource,
        fields: { ...match, ...fields },
      });
      return [{ severity: 'medium', finding: `${resource} lacks a declared row`, evidence: declared, fix }];
    }
    const sound = new Set(conforming.items.flatMap(({ id, fault }) => (fault && source !== driver ? [] : [id])));
    return found.items.filter(({ id }) => !sound.has(id)).map((row) => differing(row, expected));
  } catch (error) {
    if (!hasCode(error, 'not_found', 'invalid_input', 'forbidden', 'unsupported')) throw error;
    return [
      { severity: 'unknown', finding: `what is declared of ${resource} cannot be checked`, evidence: [String(error)] },
    ];
  }
}
