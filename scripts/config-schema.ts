// Writes the JSON Schemas and the manual's table of variables from what the loader itself uses.
import { readFileSync, writeFileSync } from 'node:fs';
import { configJsonSchema } from '../src/config/json-schema.ts';
import { settingsReference } from '../src/config/settings-reference.ts';
import { vendors } from '../src/drivers/index.ts';
import { siteJsonSchema } from '../src/site/file/json-schema.ts';

const schema = new URL('../controllers.schema.json', import.meta.url);
writeFileSync(schema, `${JSON.stringify(configJsonSchema(vendors), null, 2)}\n`);

const siteSchema = new URL('../site.schema.json', import.meta.url);
writeFileSync(siteSchema, `${JSON.stringify(siteJsonSchema(), null, 2)}\n`);

const manual = new URL('../docs/configuration.md', import.meta.url);
const table = /(?<=<!-- settings -->\n).*(?=<!-- \/settings -->)/s;
writeFileSync(
  manual,
  readFileSync(manual, 'utf8').replace(table, () => `${settingsReference()}\n`),
);
