import { INDIRECT } from '../../config/setting-kinds.ts';
import type { Field, Kind } from '../kind.ts';
import { FILE_KINDS, MAX_OBJECTS, neededFields, UNMANAGED } from './format.ts';

type JsonSchema = Record<string, unknown>;

const VARIABLE = { $ref: '#/definitions/variable' };
const SCALAR = { type: ['string', 'number'] };

function shapesOf({ type = '', choices, secret }: Field): JsonSchema[] {
  if (secret) return INDIRECT.anyOf;
  if (choices) return [{ enum: choices }, VARIABLE];
  if (type === 'boolean') return [{ type }, VARIABLE];
  if (type.startsWith('boolean')) return [{ type: ['boolean', 'string'] }];
  return type.includes('list') ? [SCALAR, { type: 'array', items: SCALAR }] : [SCALAR];
}

function objectSchema(kind: Kind): JsonSchema {
  const fields = Object.entries(kind.fields)
    .filter(([, { schema }]) => schema)
    .map(([name, field]) => [name, { description: field.type, anyOf: [...shapesOf(field), { type: 'null' }] }]);
  const fault = {
    type: 'string',
    description: 'What was wrong when it was exported. Delete this to have it repaired.',
  };
  return {
    type: 'object',
    properties: { ...(Object.fromEntries(fields) as JsonSchema), fault },
    required: neededFields(kind),
    additionalProperties: false,
  };
}

/** A site file's JSON Schema, for editors. It describes the usual spellings; `apply` takes more. */
export function siteJsonSchema(): JsonSchema {
  const kinds = FILE_KINDS.map((kind) => {
    const list = { type: ['array', 'null'], maxItems: MAX_OBJECTS, items: objectSchema(kind) };
    return [kind.name, { description: `${kind.summary}.`, ...(kind.name === 'settings' ? objectSchema(kind) : list) }];
  });
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Gatewarden site file',
    type: 'object',
    properties: {
      ...(Object.fromEntries(kinds) as JsonSchema),
      [UNMANAGED]: {
        description: 'Objects that no fields express, which pruning passes over. An export lists them.',
        type: 'array',
        items: { type: 'string' },
      },
    },
    patternProperties: { '^x-': { description: 'Ignored: a place for YAML anchors.' } },
    additionalProperties: false,
    definitions: { variable: { type: 'string', pattern: String.raw`\$\{` } },
  };
}
