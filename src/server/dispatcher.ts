import { randomUUID } from 'node:crypto';
import type { CallToolResult, Tool as ListedTool } from '@modelcontextprotocol/server';
import type { AuditEntry } from '../model/audit.ts';
import type { Caller } from '../model/caller.ts';
import { asGatewayError, type ErrorCode, GatewayError } from '../model/errors.ts';
import { didYouMean } from '../model/suggest.ts';
import { createSnapshots, Pager } from '../tools/pager.ts';
import { IMAGE, type Tool, type ToolContext, type ToolResult } from '../tools/tool.ts';
import type { History } from '../watch/history/history.ts';
import { accessTo } from './access.ts';
import { ArgumentBudget } from './argument-budget.ts';
import { memoryOf, openHistory } from './history.ts';
import type { Pseudonyms } from './pseudonyms/pseudonyms.ts';
import type { Veil } from './pseudonyms/veil.ts';
import { RateLimiter } from './rate-limiter.ts';
import type { Services } from './services.ts';
import { DEEPEST_NESTING, nestedDeeperThan, parseArguments } from './tool-arguments.ts';
import { listing } from './tool-listing.ts';

export interface ToolCall {
  caller: Caller;
  name: string;
  args: Record<string, unknown>;
  signal: AbortSignal;
  remote?: string;
  progress?: (message: string) => void;
}

const REFUSALS: readonly ErrorCode[] = ['forbidden', 'read_only', 'policy_denied', 'rate_limited'];
const LONGEST_ERROR = 8_000;
export const LONGEST_NAME = 128;

/** Every tool call passes here once: rate, access, arguments, the tool, scrubbing, pseudonyms, audit and metrics. */
export class Dispatcher {
  readonly #services: Services;
  readonly #tools: ReadonlyMap<string, Tool>;
  readonly #limiter: RateLimiter;
  readonly #budget = new ArgumentBudget();
  readonly #snapshots = createSnapshots();
  readonly #running = new Set<Promise<unknown>>();
  #pseudonyms?: Promise<Pseudonyms>;

  constructor(services: Services, tools: readonly Tool[]) {
    this.#services = services;
    this.#tools = new Map(tools.map((tool) => [tool.name, tool]));
    services.metrics.expectCalls(tools);
    this.#limiter = new RateLimiter(services.settings.rateLimit);
  }

  list(caller: Caller): ListedTool[] {
    const visible = this.#services.fleet.visibleTo(caller);
    return [...this.#tools.values()].flatMap((tool) => {
      const access = accessTo(tool, caller, visible);
      return 'effect' in access ? [listing(tool, access.effect)] : [];
    });
  }

  /** Whether the caller lacks nothing but the write role for this tool. */
  needsWriteRole(caller: Caller, name: string): boolean {
    const tool = this.#tools.get(name);
    if (!tool) return false;
    const visible = this.#services.fleet.visibleTo(caller);
    return (
      'refusal' in accessTo(tool, caller, visible) && 'effect' in accessTo(tool, { ...caller, role: 'write' }, visible)
    );
  }

  /** Never rejects: a failure is an error result. */
  call(call: ToolCall): Promise<CallToolResult> {
    const answer = this.#answer(call).finally(() => this.#running.delete(answer));
    this.#running.add(answer);
    return answer;
  }

  /** Resolves when the calls now running have been answered and audited. */
  async drain(): Promise<void> {
    await Promise.allSettled(this.#running);
  }

  async #answer(call: ToolCall): Promise<CallToolResult> {
    const { audit, metrics, log } = this.#services;
    const started = performance.now();
    const requestId = randomUUID();
    const tooDeep = nestedDeeperThan(call.args, DEEPEST_NESTING);
    let args = tooDeep ? undefined : call.args;
    const echoed = JSON.stringify(args ?? {});
    const touched = new Set<string>();
    let ending: Pick<AuditEntry, 'outcome' | 'error' | 'change'>;
    let reply: CallToolResult;
    let veil: Veil | undefined;
    let release: (() => void) | undefined;

    try {
      const tool = this.#admit(call);
      if (!args) throw new GatewayError('invalid_input', `arguments are nested deeper than ${DEEPEST_NESTING} levels.`);
      release = this.#budget.hold(call.caller.name, echoed.length);
      if (call.caller.pseudonyms) {
        veil = await this.#veil(call);
        args = veil.restore(args);
      }
      const result = await tool.run(parseArguments(tool, args), this.#context(call, requestId, touched, veil));
      const plain = JSON.stringify(result);
      const json = this.#services.scrubber().jsonText(plain, echoed + (await this.#sentEarlier(plain)));
      reply = veil ? toReply(await veil.result(json), undefined) : toReply(json, result[IMAGE]);
      ending = endingOf(result);
    } catch (thrown) {
      const error = asGatewayError(thrown);
      if (error.code === 'internal') log.error({ err: error.cause ?? error, request_id: requestId }, 'a tool failed');
      if (REFUSALS.includes(error.code)) metrics.refusal(error.code);
      const message = this.#services
        .scrubber()
        .text(error.message, echoed + (await this.#sentEarlier(JSON.stringify(error.message))));
      const text = `${error.code}: ${veil ? await veil.error(error, message) : message}`.slice(0, LONGEST_ERROR);
      reply = { isError: true, content: [{ type: 'text', text }] };
      ending = { outcome: error.code, error: error.message };
    } finally {
      release?.();
    }

    const duration = performance.now() - started;
    metrics.call(this.#tools.has(call.name) ? call.name : 'unknown', ending.outcome, duration);
    audit.record({
      event: 'call',
      caller: call.caller.name,
      tool: call.name.slice(0, LONGEST_NAME),
      controller: typeof args?.controller === 'string' ? args.controller.slice(0, LONGEST_NAME) : onlyOne(touched),
      controllers: touched.size > 0 ? [...touched] : undefined,
      args,
      ...ending,
      duration_ms: Math.round(duration * 10) / 10,
      request_id: requestId,
      remote: call.remote,
    });
    return reply;
  }

  /** The credentials in an answer that callers themselves once wrote, as JSON. Without the store, all stay hidden. */
  async #sentEarlier(json: string): Promise<string> {
    const scrubber = this.#services.scrubber();
    if (!scrubber.wouldHide(json)) return '';
    const asking = this.#services.changes().then((changes) => changes.sentAmong(scrubber.credentialsIn(json)));
    return JSON.stringify(await asking.catch(() => []));
  }

  #admit({ caller, name }: ToolCall): Tool {
    const wait = this.#limiter.take(caller.name);
    if (wait > 0) {
      const limit = `${this.#limiter.perMinute} calls a minute (GATEWARDEN_RATE_LIMIT)`;
      throw new GatewayError('rate_limited', `more than ${limit}. Try again in ${wait} s.`);
    }
    const tool = this.#tools.get(name);
    if (!tool) {
      const suggestion = didYouMean(
        name,
        this.list(caller).map((listed) => listed.name),
      );
      throw new GatewayError(
        'not_found',
        `there is no tool ${JSON.stringify(name.slice(0, LONGEST_NAME))}.${suggestion}`,
      );
    }
    const access = accessTo(tool, caller, this.#services.fleet.visibleTo(caller));
    if ('refusal' in access) throw new GatewayError(access.refusal, access.reason);
    return tool;
  }

  async #veil({ caller, name, args }: ToolCall): Promise<Veil> {
    this.#pseudonyms ??= import('./pseudonyms/pseudonyms.ts').then(
      (loaded) => new loaded.Pseudonyms(this.#services, [...this.#tools.keys()]),
    );
    return (await this.#pseudonyms).veil(caller, name, args);
  }

  #context(call: ToolCall, requestId: string, touched: Set<string>, veil: Veil | undefined): ToolContext {
    const { caller, name, signal, progress } = call;
    const services = this.#services;
    // A snapshot is only as visible as the scope that it was read with.
    const owner = `${name} ${caller.name} ${caller.controllers.join()}`;
    const report = veil && progress ? (message: string): void => veil.progress(message, progress) : progress;
    const history = (): Promise<History> => openHistory(services, veil && ((names) => veil.mentions(names)));
    return {
      caller,
      requestId,
      signal,
      config: () => services.config(),
      fleet: services.fleet,
      pager: veil?.pager(this.#snapshots, owner) ?? new Pager(this.#snapshots, owner),
      changes: () => services.changes(),
      history,
      memory: memoryOf(services, history),
      select(selector) {
        const selected = services.fleet.select(caller, selector);
        for (const controller of selected) touched.add(controller.name);
        veil?.asks(selected);
        return selected;
      },
      progress: (message) => report?.(services.scrubber().text(message, JSON.stringify(call.args))),
    };
  }
}

function onlyOne(names: ReadonlySet<string>): string | undefined {
  return names.size === 1 ? [...names][0] : undefined;
}

function toReply(json: string, image: ToolResult[typeof IMAGE]): CallToolResult {
  const content: CallToolResult['content'] = [{ type: 'text', text: json }];
  if (image)
    content.push({ type: 'image', mimeType: image.mimeType, data: Buffer.from(image.data).toString('base64') });
  return { content, structuredContent: JSON.parse(json) as Record<string, unknown> };
}

function endingOf(result: ToolResult): Pick<AuditEntry, 'outcome' | 'change'> {
  if ('status' in result && 'id' in result) return { outcome: String(result.status), change: String(result.id) };
  return { outcome: 'errors' in result && result.errors ? 'partial' : 'ok' };
}
