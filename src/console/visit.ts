import type { Request, Response } from 'express';
import type { Changes } from '../changes/changes.ts';
import type { Config } from '../config/load.ts';
import type { StateKey } from '../config/state-key.ts';
import type { Fleet } from '../fleet/fleet.ts';
import type { AuditLog } from '../model/audit.ts';
import type { Caller } from '../model/caller.ts';
import type { JwtSettings } from '../model/config.ts';
import type { Scrubber } from '../privacy/scrubber.ts';
import type { Consent } from '../store/oauth-connections.ts';
import type { Store } from '../store/store.ts';
import type { Logger } from '../telemetry/log.ts';
import type { Html } from './parts/html.ts';

/** The running parts that the console works with. */
export interface ConsoleServices {
  config(): Config;
  scrubber(): Scrubber;
  stateKey: StateKey;
  fleet: Fleet;
  store(): Promise<Store>;
  changes(): Promise<Changes>;
  audit: AuditLog;
  log: Logger;
}

/** A client that asks to connect by OAuth. */
export interface ConnectionRequest extends Omit<Consent, 'caller' | 'approver'> {
  /** Who decided on it, and the URL that leads their browser back. */
  decision?: { by: string; url: string };
  /** Takes the id of the connection made for it, or none to refuse. Gives that URL. */
  decide(by: string, connection?: string): Promise<string>;
}

export type Claims = Record<string, unknown>;

export interface Issuer {
  /** Rejects unless it is a valid access token for this gateway. */
  claimsOf(token: string): Promise<Claims>;
  /** The approver that they describe, or why they describe none. */
  approverOf(claims: Claims): Caller | string;
}

/** The server's own judgement of tokens, and its record of refusals. */
export interface Door {
  /** Whose token it is, or why it is nobody's. */
  identify(request: Request, token: string): Promise<Caller | string>;
  issuer(settings: JwtSettings): Promise<Issuer>;
  consoleUrl(request: Request): string;
  connectionRequest(request: Request, uid: string): Promise<ConnectionRequest | undefined>;
  refuse(request: Request, reason: string, message: string, caller?: string): void;
}

/** One request of an approver who is signed in. */
export interface Visit {
  services: ConsoleServices;
  changes: Changes;
  approver: Caller;
  /** Every form carries it. */
  csrf: string;
  /** Aborts when the browser leaves. */
  signal: AbortSignal;
  /** A part of the path, or a field of the form or the query; empty if it is missing. */
  input: (name: string) => string;
  /** Every value of a field that a form may repeat. */
  inputs: (name: string) => string[];
  connectionRequest: (uid: string) => Promise<ConnectionRequest | undefined>;
  /** A copy that is fit to show: without secrets, and with invisible characters spelled out. */
  shown<Data>(data: Data): Data;
}

export type Tab = 'waiting' | 'history' | 'controllers' | 'backups' | 'network' | 'audit' | 'connections';

export interface Page {
  title: string;
  tab?: Tab;
  body: Html;
  status?: number;
  /** It shows something that is about to change. */
  reloadSeconds?: number;
  /** The browser goes on to this URL at once. The CSP lets no form be redirected off the console. */
  forwardTo?: string;
}

/** Addresses are relative to the console's root. */
export type Answer = Page | { redirect: string } | { fileName: string; content: string };

export type Handler = (visit: Visit) => Promise<Answer>;

export function inputOf(request: Request, name: string): string {
  const sent = (request.method === 'POST' ? request.body : request.query) as Record<string, unknown> | undefined;
  const value = request.params[name] ?? sent?.[name];
  return typeof value === 'string' ? value : '';
}

export function inputsOf(request: Request, name: string): string[] {
  const sent = (request.body as Record<string, unknown> | undefined)?.[name];
  return [sent].flat().filter((value) => typeof value === 'string');
}

/** The way from a request to the console's root. All links are relative, so a proxy may put any prefix before them. */
export function rootOf(request: Request): string {
  const depth = (request.originalUrl.split('?', 1)[0] ?? '').split('/').length - 3;
  return depth < 0 ? 'console/' : '../'.repeat(depth) || './';
}

export function redirect(request: Request, response: Response, to: string): void {
  response.redirect(303, rootOf(request) + to);
}
