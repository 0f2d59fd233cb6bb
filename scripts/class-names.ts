import { readFile } from 'node:fs/promises';
import { type Plugin, transform } from 'esbuild';

/** oidc-provider tells a grant from a token by its class's name, which bundling drops. Keeping all names would slow start-up. */
export const keepOidcClassNames: Plugin = {
  name: 'keep-oidc-class-names',
  setup(build) {
    build.onLoad({ filter: /oidc-provider[\\/]lib[\\/].+\.js$/ }, async ({ path }) => ({
      contents: (await transform(await readFile(path, 'utf8'), { keepNames: true })).code,
    }));
  },
};
