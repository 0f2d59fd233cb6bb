import { z } from 'zod';
import type { Controller } from '../model/controller.ts';
import { didYouMean } from '../model/suggest.ts';
import { isFields } from '../model/values.ts';
import { isName, listOf, NAME_RULE, word } from './common-kinds.ts';
import type { Validator } from './validate.ts';

const VARIABLE_NAME = /^[A-Za-z_]\w{0,62}$/;

const inFull = z.strictObject({
  controllers: listOf(word).describe('Its controllers.'),
  variables: z
    .record(z.string(), word)
    .default({})
    .describe('What ${NAME} stands for in a site file, such as the number of its subnets.'),
});

/** A list alone is short for `controllers`. */
const entry = z
  .preprocess((input) => (isFields(input) ? input : { controllers: input }), inFull)
  .meta({
    type: undefined,
    anyOf: [{ type: 'array', items: { type: 'string' } }, { type: 'object' }],
  });

export const sitesSection = z
  .record(z.string(), entry)
  .default({})
  .describe('The controllers of each site, which site:NAME selects. A controller in no site is a site of its own.');

/** The controllers with their sites. */
export function placeInSites(
  controllers: readonly Controller[],
  sites: z.output<typeof sitesSection>,
  validator: Validator,
): Controller[] {
  const names = new Map(controllers.map(({ name }) => [name.toLowerCase(), name]));
  const placed = new Map<string, string>();
  const variablesOf = new Map<string, Record<string, string>>();
  for (const [site, { controllers: members, variables }] of Object.entries(sites)) {
    const report = (problem: string): void => validator.report(['sites', site], problem);
    if (!isName(site)) report(NAME_RULE);
    variablesOf.set(site.toLowerCase(), variables);
    for (const name of Object.keys(variables).filter((one) => !VARIABLE_NAME.test(one) || one === 'site'))
      validator.report(
        ['sites', site, 'variables', name],
        'a name has letters, digits and underscores, and is not "site".',
      );
    for (const member of members) {
      const other = placed.get(member.toLowerCase());
      if (!names.has(member.toLowerCase()))
        report(`no controller is named ${member}.${didYouMean(member, names.values())}`);
      if (other !== undefined && other !== site.toLowerCase()) report(`${member} is in the site ${other} already.`);
      placed.set(member.toLowerCase(), site.toLowerCase());
    }
  }
  for (const site of Object.keys(sites).filter(
    (name) => names.has(name.toLowerCase()) && !placed.has(name.toLowerCase()),
  ))
    validator.report(
      ['sites', site],
      `the controller ${site} is in no site, so it is a site of this name. Put it in one.`,
    );
  return controllers.map((controller) => {
    const site = placed.get(controller.name.toLowerCase());
    return site === undefined ? controller : { ...controller, site, variables: variablesOf.get(site) };
  });
}
