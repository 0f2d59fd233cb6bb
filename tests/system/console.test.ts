import { readFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { createServer } from 'node:https';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import type { Browser, Page } from 'playwright-core';
import { generate } from 'selfsigned';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { offerChange, startDemo } from '../../src/cli/demo.ts';
import { ADD_ROUTE, holds, startSite } from '../changes/site.ts';
import { launchChromium, press, signIn } from './chromium.ts';

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium('--host-resolver-rules=MAP * 127.0.0.1');
});
afterAll(() => browser.close());

/** A tab that fails the test on a broken rule of the CSP, a missing file, a dialog or a request to another site. */
async function openTab(origin: string, options = {}): Promise<Page> {
  const context = await browser.newContext({ ignoreHTTPSErrors: true, ...options });
  const page = await context.newPage();
  const troubles: string[] = [];
  page.on('console', (message) => {
    if (/Content Security Policy|Failed to load/.test(message.text())) troubles.push(message.text());
  });
  page.on('dialog', (dialog) => troubles.push(dialog.message()));
  page.on('request', (request) => {
    if (![origin, 'data:'].some((start) => request.url().startsWith(start))) troubles.push(request.url());
  });
  onTestFinished(async () => {
    await context.close();
    expect(troubles).toEqual([]);
  });
  return page;
}

const sees = (page: Page, badge: string) =>
  page.locator('.change > header').getByText(badge, { exact: true }).waitFor();

test.each(['127.0.0.1', 'gateway.lan'])(
  'over plain HTTP at %s, a person approves a change and undoes it',
  async (host) => {
    const { gw, rt, change } = await startSite({ policy: undefined });
    const before = rt.snapshot();
    const reason = '<img src=x onerror=alert(1)>';
    const { link } = await change([ADD_ROUTE], { reason });
    const origin = gw.url.replace('127.0.0.1', host);
    const page = await openTab(origin);
    await signIn(page, link.replace(gw.url, origin));
    expect(await page.locator('blockquote').innerText()).toBe(reason);
    expect(await page.evaluate('document.cookie')).toBe('');
    expect(await page.context().cookies()).toMatchObject([{ httpOnly: true, secure: false, path: '/console' }]);
    expect(holds(rt, '10.77.0.0/24')).toBe(false);

    await press(page, 'Approve');
    await sees(page, 'Applied');
    expect(holds(rt, '10.77.0.0/24')).toBe(true);

    await press(page, 'Undo');
    await press(page, 'Confirm undo');
    await sees(page, 'Applied');
    expect(rt.snapshot()).toEqual(before);
    await press(page, 'Sign out');
    await page.getByLabel('Approver token').waitFor();
  },
);

test('behind a TLS proxy with a path of its own, a person approves a VPN peer and downloads its config', async () => {
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'tools.example.test' }]);
  let upstream = '';
  const proxy = createServer({ cert, key }, (request, response) => {
    // As a bare proxy_pass does, it sends neither the Host nor any X-Forwarded header.
    const { host: _host, ...headers } = request.headers;
    const passed = httpRequest(upstream + request.url!.replace(/^\/gate/, ''), { method: request.method, headers });
    request
      .pipe(passed)
      .on('response', (answer) => answer.pipe(response.writeHead(answer.statusCode!, answer.headers)));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());
  const base = `https://tools.example.test:${(proxy.address() as AddressInfo).port}/gate`;
  const { gw, rt } = await startSite({ policy: undefined }, { env: { GATEWARDEN_PUBLIC_URL: base } });
  upstream = gw.url;

  const { link } = await gw.call('add_vpn_peer', { controller: 'rt', name: 'tablet' });
  const page = await openTab(base);
  await signIn(page, link);
  await press(page, 'Approve');
  await press(page, 'Reveal config');
  expect(await page.context().cookies()).toMatchObject([{ secure: true, path: '/gate/console' }]);
  await page.waitForFunction('document.querySelector(".qr")?.naturalWidth > 0');
  const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Download tablet.conf')]);
  const config = readFileSync(await download.path(), 'utf8');
  expect(await page.locator('pre').textContent()).toBe(config);
  expect(holds(rt, /PresharedKey = (\S+)/.exec(config)![1]!)).toBe(true);
});

test('every page of the demo fits a phone, light and dark, and its waiting change can be approved', async () => {
  const demo = await startDemo({ port: 0 });
  onTestFinished(() => demo.close());
  const link = (await offerChange(demo))!;
  const page = await openTab(demo.gateway.url, { viewport: { width: 360, height: 740 } });
  await signIn(page, `${demo.gateway.url}/console`, demo.tokens.approve);
  const backgrounds = new Set();
  for (const colorScheme of ['light', 'dark'] as const) {
    await page.emulateMedia({ colorScheme });
    for (const tab of ['History', 'Controllers', 'Backups', 'Network', 'Audit', 'Waiting']) {
      await page.getByRole('navigation').getByText(tab).click();
      await page.locator('nav [aria-current=page]', { hasText: tab }).waitFor();
      await page.waitForLoadState();
      expect(await page.evaluate('document.documentElement.scrollWidth'), tab).toBe(360);
    }
    backgrounds.add(await page.evaluate('getComputedStyle(document.body).backgroundColor'));
  }
  expect(backgrounds.size).toBe(2);

  // SCREENSHOT=docs/console.png renews the picture in the README.
  if (process.env.SCREENSHOT) {
    await page.emulateMedia({ colorScheme: 'light' });
    await page.setViewportSize({ width: 1040, height: 700 });
    await page.screenshot({ path: process.env.SCREENSHOT, fullPage: true });
  }
  await press(page, 'Approve');
  await sees(page, 'Applied');
  expect(page.url()).toBe(link);
  expect(holds(demo.devices[0]!.simulator, '32400')).toBe(true);
});
