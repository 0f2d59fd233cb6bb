import type { Tool as ListedTool, ToolAnnotations } from '@modelcontextprotocol/server';
import { z } from 'zod';
import type { Effect, Tool } from '../tools/tool.ts';

// Left out, a hint means that the tool writes and may destroy.
const ANNOTATIONS: Record<Effect, ToolAnnotations> = {
  read: { readOnlyHint: true },
  add: { readOnlyHint: false, destructiveHint: false },
  change: { readOnlyHint: false, destructiveHint: true },
};

// The dispatcher enforces these and names them when they are broken; listing them would cost tokens in every chat.
const UNLISTED_KEYWORDS = [
  '$schema',
  'propertyNames',
  'minimum',
  'maximum',
  'minLength',
  'maxLength',
  'maxItems',
  'minItems',
];

// Models send a VLAN or port as a number or as text, and some clients refuse what the schema does not admit. Listing every
// other spelling that the gateway takes would cost tokens, and a list in `type` is not portable.
const NUMBER_OR_TEXT = new Set(['network', 'networks', 'vlan', 'from', 'to', 'port', 'wan_port']);
const ACRONYMS = /\b(?:api|dns|vpn)\b/g;

type JsonSchema = z.core.JSONSchema.JSONSchema;

function admitBoth(schema: JsonSchema): void {
  if (schema.type === 'array') return admitBoth(schema.items as JsonSchema);
  if (schema.enum) return;
  delete schema.type;
  schema.anyOf = [{ type: 'string' }, { type: 'integer' }];
}

/** `add_vpn_peer` as "Add VPN peer". */
function titleOf(name: string): string {
  const words = name.replaceAll('_', ' ').replaceAll(ACRONYMS, (word) => word.toUpperCase());
  return words.charAt(0).toUpperCase() + words.slice(1);
}

const inputSchemas = new Map<Tool, ListedTool['inputSchema']>();

function inputSchema(tool: Tool): ListedTool['inputSchema'] {
  const schema = z.toJSONSchema(tool.input, {
    override: ({ jsonSchema }) => {
      for (const keyword of UNLISTED_KEYWORDS) delete jsonSchema[keyword];
      delete jsonSchema.additionalProperties;
      if (Object.keys(jsonSchema.properties ?? {}).length === 0) delete jsonSchema.properties;
    },
  });
  delete schema.$schema;
  for (const [name, property] of Object.entries(schema.properties ?? {}))
    if (NUMBER_OR_TEXT.has(name)) admitBoth(property as JsonSchema);
  return schema as ListedTool['inputSchema'];
}

export function listing(tool: Tool, effect: Effect): ListedTool {
  const schema = inputSchemas.get(tool) ?? inputSchema(tool);
  inputSchemas.set(tool, schema);
  const description = (effect === 'read' && tool.readDescription) || tool.description;
  return {
    name: tool.name,
    title: titleOf(tool.name),
    description,
    inputSchema: schema,
    annotations: ANNOTATIONS[effect],
  };
}
