import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { add } from '../../src/cli/setup/add.ts';
import { device, shell, TYPES } from '../cli/setup-support.ts';
import { startGateway } from '../support/gateway.ts';
import { examples } from './pages.ts';

const { policy } = parse(examples('yaml').findLast(({ page }) => page === 'docs/deployment.md')!.text!);

test.each(TYPES)('the third stage lets a service be named on %s, and holds the rest', async (type) => {
  const { sim } = await device(type);
  const gateway = await startGateway({ controllers: { dev: { ...sim.entry, writable: true } }, policy });
  onTestFinished(() => gateway.close());
  const service = { client: 'laptop', hostname: 'build' };
  expect(await gateway.call('publish_service', service)).toMatchObject({ status: 'applied' });
  expect(await gateway.call('publish_service', { client: 'laptop', wan_port: 2222 })).toMatchObject({
    status: 'awaiting_approval',
  });
  expect(await gateway.call('block_domains', { domains: ['games.example'] })).toMatchObject({
    status: 'awaiting_approval',
  });
});

test('the example spreadsheet is read', async () => {
  const user = shell('', { BRANCH_PASSWORD: 'a-password' });
  user.write('devices.csv', examples('csv').find(({ page }) => page === 'docs/setup.md')!.text!);
  user.write('keys/branch', 'a-key');
  await add(undefined, undefined, { csv: 'devices.csv', check: false }, user.context);
  expect(user.load().controllers).toMatchObject([{ site: 'branch' }, { site: 'branch' }]);
});
