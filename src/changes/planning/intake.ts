import { GatewayError } from '../../model/errors.ts';
import type { Operation } from '../../model/operations.ts';
import { type Fields, isFields, REDACTED, Secret, type Value } from '../../model/values.ts';
import { generateKey, generatePassphrase } from '../../privacy/generate.ts';
import type { Wanted } from '../plan.ts';
import { borrowsField } from '../references.ts';
import type { Draft, RevealItem } from '../request.ts';
import { Labels } from './labels.ts';

export const MOST_STEPS = 1000;
/** One object of a site file may take several. */
export const MOST_FILE_STEPS = 5000;
const DEEPEST = 16;

function generate(kind: Value | undefined, name: string): Secret {
  if (kind === 'passphrase') return generatePassphrase();
  if (kind === 'key') return generateKey();
  throw new GatewayError('invalid_input', `"generate" in ${name} takes "passphrase" or "key".`);
}

function admit(value: Value | undefined, name: string, depth: number, reveals: RevealItem[]): Value | undefined {
  if (depth > DEEPEST) throw new GatewayError('invalid_input', `${name} is nested more than ${DEEPEST} deep.`);
  const text = value instanceof Secret ? value.reveal() : value;
  if (typeof text === 'string' && text.toLowerCase().includes(REDACTED)) {
    throw new GatewayError(
      'invalid_input',
      `${name} holds the placeholder ${REDACTED}, which would overwrite the real value. Leave the field out to keep it.`,
    );
  }
  if (Array.isArray(value)) return value.map((item) => admit(item, name, depth + 1, reveals) ?? null);
  if (!isFields(value)) return value;
  if (depth > 0 && Object.keys(value).join() === 'generate') {
    const content = generate(value.generate, name);
    const isTaken = reveals.some((item) => item.name === name);
    reveals.push({ name: isTaken ? `${name}-${reveals.length + 1}` : name, content });
    return content;
  }
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, admit(item, key, depth + 1, reveals)]));
}

function admitOperation(operation: Operation, reveals: RevealItem[]): Operation {
  if (operation.op === 'action') return { ...operation, args: admit(operation.args, 'args', 0, reveals) as Fields };
  if (!('fields' in operation)) return operation;
  return { ...operation, fields: admit(operation.fields, 'fields', 0, reveals) as Fields };
}

export function isFollowUp(operation: Operation): boolean {
  return operation.op === 'action' && operation.followUp === true;
}

/** A job's follow-up, such as emptying a cache, does not count against what was asked for. */
export function checkSize(operations: readonly Operation[], most = MOST_STEPS): void {
  if (operations.filter((operation) => !isFollowUp(operation)).length <= most) return;
  throw new GatewayError('invalid_input', `a change has at most ${most} steps. Split it into several.`);
}

/** Checks what was asked for, makes its secrets and links its references. What comes from a backup is taken as it is. */
export function intake(draft: Draft, fromBackup = false): { wanted: Wanted[]; reveals: RevealItem[] } {
  const reveals = [...(draft.reveals ?? [])];
  const places = draft.parts.flatMap(({ controller, site, operations }) =>
    operations.map(() => ({ controller: controller.name, site: site?.map(({ name }) => name) })),
  );
  checkSize(draft.parts.flatMap(({ operations }) => operations));
  const parts = draft.parts.map(({ operations }) =>
    operations.map((operation) => (fromBackup ? operation : admitOperation(operation, reveals))),
  );
  const labels = new Labels();
  const visible = new Map<string, string>();
  const runs = parts.every((operations) => operations.length === 1) ? [parts.flat()] : parts;
  const wanted = runs
    .flatMap((operations) => labels.link(operations, visible))
    .map((operation, index) => ({
      controller: '',
      ...places[index],
      operation,
      asTyped: draft.asTyped,
      borrows: draft.asTyped && borrowsField(operation),
    }));
  return { wanted, reveals };
}
