import { z } from 'zod';

export const oauthSection = z
  .boolean()
  .default(false)
  .describe('The gateway issues its own tokens, to clients that take OAuth only.');

export type OauthConfig = z.output<typeof oauthSection>;
