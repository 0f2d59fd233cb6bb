import { cutText } from '../../../model/cut-text.ts';
import { type ErrorCode, GatewayError, hasCode } from '../../../model/errors.ts';
import { type Fields, mapLeaves, REDACTED, Secret, type Value } from '../../../model/values.ts';
import { redactText } from '../../../privacy/secret-text.ts';
import { type HttpRequest, type HttpResponse, isProxyGivingUp } from '../../shared/https.ts';
import { record, records, text, texts } from '../json.ts';

export interface ApiRequest {
  method: HttpRequest['method'];
  path: string;
  body?: Value;
}

const LONGEST_DETAIL = 300;
const MISSING_OBJECT = /NotFound|IdInvalid|Unknown(?:User|Station|Device)|RESOURCE_NOT_FOUND/;

const ADVICE: Record<string, string> = {
  VlanUsed: 'Another network has that VLAN id.',
  ApGroupMissing: 'Name an AP group in ap_group_ids.',
  MacUsed: 'That MAC address already has a record.',
  DuplicateFixedIP: 'Another client has that address reserved.',
  ObjectReferredBy: 'Something still uses it.',
  ObjectReferredByDevice: 'A switch port still uses it.',
  NoSiteContext: 'The site does not exist, or this account may not see it. Check "site".',
  NoPermission: "The account's role does not allow this.",
};

/** The device answered, and said no. */
export class Refusal extends GatewayError {
  readonly status: number;
  /** The device's own code, without the prefix `api.err.`. */
  readonly reason: string;

  constructor(code: ErrorCode, message: string, status: number, reason: string) {
    super(code, message, { inDoubt: status >= 500, unfinished: isProxyGivingUp(status) });
    this.status = status;
    this.reason = reason;
  }
}

/** Classic, v2, Integration, the console's proxy, its login, Protect and Access each have their own error body. */
function explanation(body: Fields): { reason: string; detail?: string } {
  const meta = record(body.meta);
  const invalid = record(records(body.data)[0]?.validationError ?? meta.validationError);
  const code = [meta.msg, body.codeS, body.code, body.name].find((value) => typeof value === 'string');
  const message = text(body.message) ?? text(body.msg) ?? text(record(body.error).message) ?? text(body.error);
  return {
    reason: (code ?? '').replace(/^api\.err\./, ''),
    detail: text(invalid.field) ? `bad value for ${text(invalid.field)}` : (message ?? texts(body.errors)[0]),
  };
}

function codeFor(status: number, reason: string): ErrorCode {
  if (reason === 'NoSiteContext') return 'not_found';
  if (status === 429) return 'rate_limited';
  if (status === 401 || status === 403 || /LoginRequired|NoPermission|TOKEN_INVALID|UNAUTHORIZED/.test(reason)) {
    return 'device_auth';
  }
  if (status === 404 || status === 405 || /InvalidObject|not-configured/.test(reason)) return 'unsupported';
  return /Used$|Duplicate|Exist|ReferredBy|Overlap|Conflict/.test(reason) ? 'conflict' : 'device_error';
}

function adviceFor(code: ErrorCode, status: number): string {
  if (code === 'device_auth') return 'Check the credentials and their role with "gatewarden check".';
  if (code === 'rate_limited') return 'Wait a minute before trying again.';
  if (code === 'unsupported') return 'This console or version does not have it.';
  if (status >= 500) return 'The application may be starting or stopped.';
  return status >= 300 && status < 400 ? 'Check the URL: a standalone controller needs a login, not a key.' : '';
}

/** A device may quote the value that it refuses. */
function withoutSent(detail: string, sent: Value): string {
  let safe = detail;
  mapLeaves(sent, (leaf) => {
    if (leaf instanceof Secret) safe = safe.replaceAll(leaf.reveal(), REDACTED);
    return leaf;
  });
  return cutText(redactText(safe.replaceAll(/rejected value \[.*?\];/gs, '')), LONGEST_DETAIL);
}

export function bodyOf(response: HttpResponse): Fields {
  try {
    return record(JSON.parse(response.body.toString()));
  } catch {
    return {};
  }
}

export function refusalOf(request: ApiRequest, response: HttpResponse): Refusal {
  const { status } = response;
  const { reason, detail } = explanation(bodyOf(response));
  // Bare, InvalidObject stands for an unknown collection. With an explanation, it is about what was written.
  const isExplained = reason === 'InvalidObject' && request.method !== 'GET' && detail && !detail.endsWith(reason);
  const code = isExplained ? 'device_error' : codeFor(status, reason);
  const said = [`HTTP ${status}`, reason, detail && withoutSent(detail, request.body ?? null)].filter(Boolean);
  const refused = `UniFi refused ${request.method} ${request.path.split('?', 1)[0]} (${said.join(', ')}).`;
  return new Refusal(code, `${refused} ${ADVICE[reason] ?? adviceFor(code, status)}`.trim(), status, reason);
}

/** The answer, or undefined where this console or version lacks the endpoint. */
export async function ifSupported<Answer>(answer: Promise<Answer>): Promise<Answer | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (hasCode(error, 'unsupported')) return undefined;
    throw error;
  }
}

/** UniFi answered, but not with what was asked for. Its other lists may be readable all the same. */
export function isDeclined(error: unknown): error is GatewayError {
  return hasCode(error, 'device_error', 'device_auth');
}

/** The answer, or undefined where the device says that it has no such object. */
export async function ifFound<Answer>(answer: Promise<Answer>): Promise<Answer | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (error instanceof Refusal && !error.inDoubt && MISSING_OBJECT.test(error.reason)) return undefined;
    throw error;
  }
}

/** For the later requests of one write: whatever fails now, an earlier request has taken effect. */
export async function afterPartialWrite(rest: Promise<unknown>): Promise<void> {
  try {
    await rest;
  } catch (error) {
    if (!(error instanceof GatewayError)) throw error;
    throw new GatewayError(error.code, error.message, { cause: error, inDoubt: true });
  }
}

export function unexpectedAnswer(path: string): GatewayError {
  const advice = 'The application may be starting, or be of a version that is not known yet.';
  return new GatewayError('device_error', `UniFi answered ${path} in an unknown form. ${advice}`, { inDoubt: true });
}
