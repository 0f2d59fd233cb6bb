import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, type Page } from 'playwright-core';
import { TOKENS } from '../support/gateway.ts';

const executablePath =
  process.env.CHROMIUM ??
  process.env
    .PATH!.split(delimiter)
    .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)))
    .find(existsSync);

const QUIET = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export const launchChromium = (...args: string[]) => chromium.launch({ executablePath, args: [...QUIET, ...args] });

export const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).click();

export async function signIn(page: Page, link: string, token = TOKENS.approver) {
  await page.goto(link);
  await page.getByLabel('Approver token').fill(token);
  await press(page, 'Sign in');
}
