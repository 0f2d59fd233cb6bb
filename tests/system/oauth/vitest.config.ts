import { defineConfig } from 'vitest/config';

// ../oauth.test.ts runs this inside its namespace.
export default defineConfig({
  test: { include: ['tests/system/oauth/isolated.ts'], bail: 1, testTimeout: 120_000, hookTimeout: 300_000 },
});
