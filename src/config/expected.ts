import { z } from 'zod';
import type { Inventory } from '../model/config.ts';
import type { Fields } from '../model/values.ts';
import { selectorProblems, type SettingProblem } from './policy-check.ts';

export interface Expectation {
  /** Selectors. */
  controller: string[];
  resource: string;
  match: Fields;
  fields: Fields;
  absent: boolean;
}

const values = z.record(z.string(), z.unknown()).default({});

const expectation = z
  .strictObject({
    controller: z
      .union([z.string(), z.array(z.string())])
      .describe('Where it must hold: names, site:NAME, tag:NAME or *.'),
    resource: z.string().trim().describe('As describe names it; a site.* object holds for every vendor.'),
    match: values.describe('Field values that pick the rows; none for settings.'),
    fields: values.describe('Values that those rows must have.'),
    absent: z.boolean().default(false).describe('No row may match.'),
  })
  .refine(
    ({ absent, fields }) => !absent || Object.keys(fields).length === 0,
    'a row that must be absent has no fields',
  )
  .transform((entry) => ({ ...entry, controller: [entry.controller].flat() }) as Expectation);

export const expectedSection = z
  .array(expectation)
  .default([])
  .describe('What the devices should hold. audit_network reports drift from it.');

export function checkExpected(expected: readonly Expectation[], known: Inventory): SettingProblem[] {
  return expected.flatMap(({ controller }, index) =>
    selectorProblems(['expected', index, 'controller'], controller, known),
  );
}
