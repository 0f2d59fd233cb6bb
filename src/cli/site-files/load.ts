// Reads a site file where the command runs, with the secrets that it names. The gateway gets values, never a path.
import { dirname } from 'node:path';
import { ConfigDocument } from '../../config/document.ts';
import { readEnvironment } from '../../config/environment.ts';
import { ConfigError, type KeyPath } from '../../config/errors.ts';
import { readText } from '../../config/files.ts';
import { refusal } from '../../config/refusal.ts';
import { settingKinds } from '../../config/setting-kinds.ts';
import { Validator } from '../../config/validate.ts';
import { type Fields, isFields } from '../../model/values.ts';
import { fieldNamed, kindNamed, readSiteFile } from '../../site/file/format.ts';

/** What a request to the gateway may weigh, less room for the rest of it. */
const MAX_BYTES = 1_000_000;
const UNQUOTED_VARIABLE = /^[^#'"\n]{0,200}[{[][^#'"\n]{0,1000}\$\{/;

export interface LoadedFile {
  data: Fields;
  /** Puts the file and line before each place, such as `rule[3]`, that starts a sentence of the gateway's. */
  locate: (message: string) => string;
}

function parse(path: string): ConfigDocument {
  const text = readText(path);
  try {
    return new ConfigDocument(path, text);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const line = Number(/^:(\d+):/.exec(error.message.slice(path.length))?.[1]);
    if (!UNQUOTED_VARIABLE.test(text.split(/\r\n?|\n/)[line - 1] ?? '')) throw error;
    throw new ConfigError(`${path}:${line}: not valid YAML: inside { } or [ ], a value with \${…} needs quotes.`);
  }
}

function resolveSecrets(data: Fields, path: string, validator: Validator): void {
  const { secret } = settingKinds({
    env: readEnvironment(process.env, process.cwd()).variables,
    directory: dirname(path),
  });
  for (const [typed, list] of Object.entries(data)) {
    const kind = kindNamed(typed);
    for (const [index, object] of [list].flat().entries()) {
      if (!kind || !isFields(object)) continue;
      for (const [name, value] of Object.entries(object)) {
        if (!kind.fields[fieldNamed(kind, name) ?? '']?.secret || value === null) continue;
        const at: KeyPath = Array.isArray(list) ? [typed, index, name] : [typed, name];
        // Objects that a YAML anchor shares are left as they are.
        const own = {
          ...(Array.isArray(list) ? (list[index] as Fields) : object),
          [name]: validator.parse(secret, value, at)?.reveal() ?? null,
        };
        if (Array.isArray(list)) list[index] = own;
        else data[typed] = own;
      }
    }
  }
}

export function loadSiteFile(path: string): LoadedFile {
  const document = parse(path);
  const data = Object.fromEntries(
    Object.entries(isFields(document.data) ? document.data : {}).filter(([key]) => !key.startsWith('x-')),
  );
  const validator = new Validator();
  resolveSecrets(data, path, validator);
  const problems = [...validator.problems, ...readSiteFile(data).problems];
  if (problems.length > 0) throw refusal(problems, { document, variableVendors: [] });
  if (Buffer.byteLength(JSON.stringify(data)) > MAX_BYTES)
    throw new ConfigError(`${path}: its objects take more than the limit of 1 MB. Split it.`);

  const located = (found: string, kind: string, index?: string, field?: string): string => {
    if (!Object.hasOwn(data, kind)) return found;
    return `${document.locate([kind, ...(index ? [Number(index)] : []), ...(field ? [field] : [])])}: ${found}`;
  };
  return {
    data,
    locate: (message) =>
      message.replaceAll(
        /(?<=^|[:.?,] | and )([\w-]{1,20})(?:\[(\d{1,5})\])?(?:\.(\w{1,20}))?(?=: |(?<=\])(?:, | and ))/g,
        located,
      ),
  };
}
