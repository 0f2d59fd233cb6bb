import { z } from 'zod';
import type { SettingKinds, Vendor } from '../model/vendor.ts';
import { jwtSchema, tokenSchema } from './callers.ts';
import { changeSections } from './change-settings.ts';
import { commonKeys } from './controllers.ts';
import { expectedSection } from './expected.ts';
import { invariantsSection } from './invariants.ts';
import { oauthSection } from './oauth.ts';
import { sitesSection } from './sites.ts';
import { watchSection } from './watching.ts';

const entries = z.record(z.string(), z.unknown());

/** The file's top level. Each controller is checked apart, by the schema of its type. */
// oxlint-disable-next-line typescript/explicit-function-return-type -- the schema is what states the type
export function sectionSchemas(kinds: SettingKinds, vendors: readonly Vendor[]) {
  const ofType = vendors.map(({ type, label }) => [
    type,
    entries.optional().describe(`Keys for every ${label} controller.`),
  ]);
  return {
    defaults: z
      .strictObject({ ...commonKeys(kinds), ...(Object.fromEntries(ofType) as object) })
      .optional()
      .describe('Values for the keys that a controller leaves out.'),
    controllers: entries.default({}).describe('The devices, by name.'),
    sites: sitesSection,
    tokens: z.record(z.string(), tokenSchema(kinds)).default({}).describe('Who may call, by name.'),
    jwt: jwtSchema(kinds).optional().describe('Also accepts access tokens from an OAuth or OpenID Connect issuer.'),
    oauth: oauthSection,
    watch: watchSection(kinds),
    ...changeSections(kinds),
    invariants: invariantsSection,
    expected: expectedSection,
  };
}
