import { chmodSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import manifest from '#package' with { type: 'json' };
import { build, type Plugin } from 'esbuild';
import { CODE_TERMS } from '../src/cli/verify/recording/code-terms.ts';
import { makerTable, REGISTRY_FILE } from '../src/site/view/maker-table.ts';
import { recordBundledLibraries } from './bundled-libraries.ts';
import { keepOidcClassNames } from './class-names.ts';
import { englishOnlyZod, requireExternals } from './lean-imports.ts';

const outdir = resolve(process.argv[2] ?? 'dist');

const builtInCodeTerms: Plugin = {
  name: 'built-in-code-terms',
  setup: (bundler) =>
    bundler.onLoad({ filter: /recording[\\/]code-terms\.ts$/ }, () => ({
      contents: `export const CODE_TERMS = ${JSON.stringify(CODE_TERMS)};`,
    })),
};

// It takes the registry's path, so that the package's licence is recorded as any bundled library's is.
const packedMakers: Plugin = {
  name: 'packed-makers',
  setup(bundler) {
    bundler.onResolve({ filter: /\/maker-table\.ts$/ }, () => ({ path: REGISTRY_FILE }));
    bundler.onLoad({ filter: /oui-data[\\/]index\.json$/ }, () => ({
      loader: 'js',
      contents: `import { gunzipSync } from 'node:zlib';
        export const makerTable = () => gunzipSync(Buffer.from('${gzipSync(makerTable()).toString('base64')}', 'base64'));`,
    }));
  },
};

// Libraries are bundled too: finding and reading their hundreds of files would take most of the start-up time.
// They are therefore devDependencies. What is in `dependencies` loads native code, and stays outside.
rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: { gatewarden: 'src/cli/bin.ts' },
  outdir,
  chunkNames: '[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  plugins: [
    requireExternals(Object.keys(manifest.dependencies)),
    englishOnlyZod,
    keepOidcClassNames,
    builtInCodeTerms,
    packedMakers,
  ],
  metafile: true,
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'linked',
  banner: {
    js: `#!/usr/bin/env node\nimport{createRequire as requireFrom}from'node:module';const require=requireFrom(import.meta.url);`,
  },
  logLevel: 'warning',
});
chmodSync(resolve(outdir, 'gatewarden.js'), 0o755);
recordBundledLibraries(metafile, resolve(outdir, 'libraries'));
