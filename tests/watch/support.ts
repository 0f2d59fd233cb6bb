import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { vi } from 'vitest';
import { simulators } from '../../src/simulators/index.ts';
import { sampleSite } from '../../src/simulators/shared/site.ts';
import type { TestGateway } from '../support/gateway.ts';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const START = Math.ceil(Date.now() / DAY) * DAY;

const { clients, networks } = sampleSite();

export const macOf = (wanted: string) => clients.find(({ name }) => name === wanted)!.mac;

export const newcomer = (name: string, host: number) => ({
  name,
  mac: `3c:22:fb:00:00:${host.toString(16).padStart(2, '0')}`,
  ip: `10.1.20.${150 + host}`,
  network: networks[1],
  wireless: true,
  reserved: false,
});

/** Simulators and the gateway read `Date`. Timers stay real, so sockets work. */
export function stopClock() {
  vi.useFakeTimers({ toFake: ['Date'], now: START });
}

/** With the clock stopped, a device that takes a moment to show a file or a change would take for ever. */
export function startDevice(vendor: keyof typeof simulators, options: object = {}) {
  const prompt = { provisionMs: 0, quirks: vendor === 'routeros' ? { backupDelayMs: 0 } : undefined };
  return simulators[vendor]({ ...prompt, ...options });
}

export const timeAt = (ms: number) => `${new Date(START + ms).toISOString().slice(0, 16)}Z`;

export async function poll(...gateways: TestGateway[]) {
  for (const { runtime } of gateways) await (await runtime.watcher()).runDue();
}

/** Moves the clock on in steps, and polls at each. */
export async function pass(ms: number, step: number, ...gateways: TestGateway[]) {
  for (let passed = 0; passed < ms; passed += step) {
    vi.setSystemTime(Date.now() + step);
    await poll(...gateways);
  }
}

/** Oldest first. */
export async function eventsOf(gateway: Pick<TestGateway, 'rows'>, args: object = {}) {
  return (await gateway.rows('get_history', { controller: '*', since: '400d', limit: 100, ...args })).reverse();
}

export async function startReceiver() {
  const received: { headers: any; body: string }[] = [];
  const server = createServer((request, response) => {
    let body = '';
    request.on('data', (chunk) => (body += chunk));
    request.on('end', () => {
      received.push({ headers: request.headers, body });
      response.end();
    });
  });
  await new Promise<void>((listening) => server.listen(0, '127.0.0.1', listening));
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, received, close };
}
