import type { Call } from '../../../../model/call.ts';
import { HATCH_ACTIONS } from '../../../../model/driver.ts';
import { GatewayError } from '../../../../model/errors.ts';
import type { ActionOperation, Operation, Prepared } from '../../../../model/operations.ts';
import type { Sent } from '../../../../model/writer.ts';
import { findByMac } from '../../api/inventory.ts';
import type { Site } from '../../api/site.ts';
import { actionNamed, argumentsFor } from '../../catalogue/index.ts';
import { text } from '../../json.ts';
import { clientOperations } from '../conduct/hosts.ts';
import type { Planning } from '../planning.ts';
import type { Command, Confirmation, Shorthand } from './action.ts';
import { provision } from './cameras.ts';
import { locate, powerCycle, reboot, reconnect, speedtest, upgrade, upgradeAll } from './devices.ts';
import { rawCall } from './raw.ts';

export type { Confirmation };

const COMMANDS: Record<string, Command> = {
  'system.reboot': reboot,
  'firmware.upgrade': upgrade,
  'network.device.locate': locate,
  'network.port.power_cycle': powerCycle,
  'network.client.reconnect': reconnect,
  'network.speedtest.run': speedtest,
  [HATCH_ACTIONS.raw_api_call]: rawCall,
};

export async function blockOperations(mac: string, blocked: boolean, plan: Planning): Promise<Operation[]> {
  if (!blocked && !(await findByMac(plan.site, 'user', mac, plan.call))?.blocked) return [];
  return clientOperations(mac, { blocked }, plan);
}

const SHORTHANDS: Record<string, Shorthand> = {
  'network.client.block': ({ mac }, plan) => blockOperations(text(mac) ?? '', true, plan),
  'network.client.unblock': ({ mac }, plan) => blockOperations(text(mac) ?? '', false, plan),
  'protect.provision': provision,
  'protect.set_recording_mode': provision,
  'protect.set_sensitivity': provision,
  'protect.set_privacy': ({ camera, enabled }, plan) => provision({ camera, privacy: enabled }, plan),
};

export class Actions {
  readonly #site: Site;
  /** When each action was last sent to each device, to tell a restart from an earlier one. */
  readonly #sentAt = new Map<string, number>();

  constructor(site: Site) {
    this.#site = site;
  }

  async expand(operation: ActionOperation, plan: Planning): Promise<Operation[]> {
    const entry = actionNamed(this.#site, operation.action);
    if (entry.name === 'firmware.upgrade' && (operation.args.device ?? null) === null)
      return upgradeAll(argumentsFor(entry, operation.args), plan);
    return SHORTHANDS[entry.name]?.(argumentsFor(entry, operation.args), plan) ?? [operation];
  }

  async prepare(operation: ActionOperation, plan: Planning): Promise<Prepared> {
    const entry = actionNamed(this.#site, operation.action);
    const given = argumentsFor(entry, operation.args);
    const { args = given, traits, unchanged } = await commandOf(entry.name).prepare(given, plan);
    return { operation: { ...operation, action: entry.name, args }, traits, unchanged };
  }

  async send(operation: ActionOperation, call: Call): Promise<Sent> {
    this.#sentAt.set(keyOf(operation), Date.now());
    return { result: await commandOf(operation.action).send(operation.args, this.#site, call) };
  }

  async confirm(operation: ActionOperation, sent: Sent | undefined, { signal }: Call): Promise<Confirmation> {
    const attempt = { at: this.#sentAt.get(keyOf(operation)), answered: sent !== undefined };
    const confirmed = await commandOf(operation.action).confirm?.(operation.args, attempt, this.#site, { signal });
    return confirmed ?? (sent ? 'accepted' : 'unknown');
  }
}

function keyOf({ action, args }: ActionOperation): string {
  return `${action} ${text(args.device)}`;
}

function commandOf(name: string): Command {
  const command = COMMANDS[name];
  if (command) return command;
  throw new GatewayError('internal', `${name} should have been expanded into changes of resources.`);
}
