import { z } from 'zod';
import { isFields } from '../model/values.ts';
import { ConfigError } from './errors.ts';
import { scalar } from './setting-kinds.ts';
import { parseFlag, parseWebUrl } from './spellings.ts';

export interface OauthSettings {
  /** Where clients reach the gateway, if that is not where people do. */
  url?: string;
  clientDocuments: boolean;
}

export type OauthConfig = false | OauthSettings;

const flag = scalar({ type: 'boolean' }, parseFlag);

const clientsUrl = scalar({ type: 'string' }, (text) => {
  const url = parseWebUrl(text).replace(/\/mcp$/, '');
  if (url.startsWith('https:')) return url;
  throw new ConfigError('must use https://, because tokens travel there.');
});

const settings = z
  .strictObject({
    url: clientsUrl
      .optional()
      .describe(
        'Where such clients reach the gateway, if not at GATEWARDEN_PUBLIC_URL. The console is not served there.',
      ),
    client_documents: flag
      .default(true)
      .describe('A client may name itself by the URL of a document, which is then fetched. Otherwise it registers.'),
  })
  .transform(({ url, client_documents }): OauthSettings => ({ url, clientDocuments: client_documents }));

const switched = flag.transform((isOn): OauthConfig => isOn && { clientDocuments: true });

export const oauthSection: z.ZodType<OauthConfig> = z
  .union([switched, settings], {
    // A union says only that nothing fitted. The fault is in the form that was meant.
    error: ({ input, errors }) =>
      errors?.[isFields(input) ? 1 : 0]?.map(({ path, message }) => [...path, message].join(' ')).join(' '),
  })
  .prefault(false)
  .describe(
    'The gateway issues its own tokens, to clients that take OAuth only: true, or a map of url and client_documents.',
  );
