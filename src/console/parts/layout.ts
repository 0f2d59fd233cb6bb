import { ASSETS } from '../assets.ts';
import type { Session } from '../sessions.ts';
import type { Page, Tab } from '../visit.ts';
import { form, type Html, html } from './html.ts';
import { label } from './text.ts';

/** What surrounds a page once someone is signed in. */
export interface Frame extends Session {
  waiting: number;
  hasConnections: boolean;
}

const TABS: readonly Tab[] = ['waiting', 'history', 'controllers', 'backups', 'network', 'connections', 'audit'];

function navigation({ approver, csrf, waiting, hasConnections }: Frame, current: Tab | undefined): Html {
  const link = (tab: Tab): Html => {
    const counter = tab === 'waiting' && waiting > 0 && html`<span class="counter">${waiting}</span>`;
    return html`<a href="${tab === 'waiting' ? './' : tab}" aria-current="${tab === current ? 'page' : 'false'}"
      >${label(tab)}${counter}</a
    >`;
  };
  return html`<nav aria-label="Console">${TABS.filter((tab) => hasConnections || tab !== 'connections').map(link)}</nav>
    ${form('sign-out', csrf, html`<span class="who">${approver.name}</span><button class="quiet">Sign out</button>`)}`;
}

export function layout({ title, tab, body }: Page, root: string, frame?: Frame): Html {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta name="color-scheme" content="light dark" />
        <base href="${root}" />
        <title>${title} · Gatewarden</title>
        <link rel="icon" href="${ASSETS.logo.path}" />
        <link rel="stylesheet" href="${ASSETS.styles.path}" />
      </head>
      <body>
        <header class="top">
          <div class="bar">
            <a class="brand" href="./"><img src="${ASSETS.logo.path}" alt="" width="24" height="24" />Gatewarden</a>
            ${frame && navigation(frame, tab)}
          </div>
        </header>
        <main>${body}</main>
      </body>
    </html>`;
}
