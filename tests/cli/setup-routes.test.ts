import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { add } from '../../src/cli/setup/add.ts';
import { check } from '../../src/cli/setup/check.ts';
import { trust } from '../../src/cli/setup/trust.ts';
import { behind, HOP_KINDS, HOP_PASSWORD, startHop } from '../support/hops.ts';
import { device, shell, TYPES, WRONG_PIN } from './setup-support.ts';

async function failureOf(entry: object) {
  const user = shell({ controllers: { dev: entry } });
  expect(await check('dev', { json: true }, user.context)).toBe(false);
  const { step, detail } = user.json().controllers[0].steps.at(-1);
  return `${step}: ${detail}`;
}

describe.each(HOP_KINDS)('through %s', (kind) => {
  it.each(TYPES)('%s is added, pinned anew and checked by a name that only the hop knows', async (type) => {
    const [{ address, set, fingerprint }, hop] = await Promise.all([device(type), startHop(kind)]);
    const route =
      kind === 'jump'
        ? { jump: `hop@${hop.address}`, set: [...set, `jump.password=${HOP_PASSWORD}`] }
        : { proxy: `${kind}://hop:${encodeURIComponent(HOP_PASSWORD)}@${hop.address}`, set };
    const user = shell();
    await add('dev', behind({ address }, {}).address, { type, yes: true, ...route }, user.context);
    expect(user.stderr()).toContain(`via ${hop.address}`);
    expect(user.read() + user.stdout() + user.stderr()).not.toContain('4Xq');

    user.write('controllers.yaml', user.read().replace(fingerprint, WRONG_PIN));
    expect(await check('dev', {}, user.context)).toBe(false);
    await trust('dev', { fingerprint: [fingerprint] }, user.context);
    expect(await check('dev', {}, user.context)).toBe(true);
  });

  it('check names the hop that failed', async () => {
    const [{ sim }, hop] = await Promise.all([device('unifi'), startHop(kind)]);
    const named = `the ${kind === 'jump' ? 'jump host' : 'proxy'} ${hop.address}`;
    expect(await failureOf(behind(sim.entry, hop.routeWith('wrong')))).toContain(hop.address);
    await sim.close();
    expect(await failureOf(behind(sim.entry, hop.route))).toMatch(`through ${named}`);
    hop.stop();
    expect(await failureOf(behind(sim.entry, hop.route))).toContain(`tcp: cannot connect to ${named} (ECONNREFUSED)`);
  });
});

it('asks for the login of a jump host, and sends it only once that host is trusted', async () => {
  const [{ address, set }, hop] = await Promise.all([device('opnsense'), startHop('jump')]);
  const flags = { type: 'opnsense', set, jump: hop.address };
  await expect(add('fw', address, flags, shell('', {}, ['hop', '', HOP_PASSWORD, false]).context)).rejects.toThrow(
    'Not trusted',
  );
  expect(hop.seen.asked).toEqual([]);
  const user = shell('', {}, ['hop', '', HOP_PASSWORD, true, true]);
  await add('fw', address, flags, user.context);
  expect(parse(user.read()).controllers.fw.jump).toEqual({
    ...hop.route.jump,
    password: { file: 'secrets/fw.jump.password' },
  });
});
