import { z } from 'zod';
import type { Controller } from '../../model/controller.ts';
import { GatewayError } from '../../model/errors.ts';
import { flag, text } from '../../model/inputs.ts';
import type { ToolContext } from '../tool.ts';

export { flag };

export const dryRun = { dry_run: flag.optional() };

/** For every tool that makes a new change. */
export const writing = {
  ...dryRun,
  reason: z.string().optional(),
  expires_in: text.optional(),
  start_at: text.optional(),
};

export function selectForWrite(context: ToolContext, selector: string | undefined): Controller[] {
  if (selector?.trim() === '*') {
    throw new GatewayError('invalid_input', 'a write never takes "*". Name a controller, or a tag where one fits.');
  }
  return context.select(selector);
}

export function selectOne(context: ToolContext, selector: string | undefined): Controller {
  const selected = selectForWrite(context, selector);
  if (selected[0] && selected.length === 1) return selected[0];
  const names = selected.slice(0, 10).map(({ name }) => name);
  throw new GatewayError(
    'invalid_input',
    `this takes one controller, and ${selector} is several: ${names.join(', ')}.`,
  );
}
