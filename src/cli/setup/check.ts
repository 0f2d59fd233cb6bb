import { createSecureContext } from 'node:tls';
import PQueue from 'p-queue';
import { ConfigError } from '../../config/errors.ts';
import { readText } from '../../config/files.ts';
import { type Config, loadConfig } from '../../config/load.ts';
import { readSettings, type Settings } from '../../config/settings.ts';
import { existingStateKey } from '../../config/state-key.ts';
import { hostVariable } from '../../config/variables.ts';
import { vendors } from '../../drivers/index.ts';
import { type Controller, selectorsOf, selects } from '../../model/controller.ts';
import { messageOf } from '../../model/errors.ts';
import { didYouMean } from '../../model/suggest.ts';
import type { CommandContext, CommonFlags } from './context.ts';
import { checkDevice, CHECKS_AT_ONCE, formatSteps, passed } from './device-check.ts';
import { formatOverview, overview } from './overview.ts';
import { approverWarnings } from './welcome.ts';

export interface CheckFlags extends CommonFlags {
  all?: boolean;
}

/** A bare word that names no controller is taken as a site or a tag. */
function selected({ controllers }: Config, selector: string): Controller[] {
  const found = [selector, `site:${selector}`, `tag:${selector}`]
    .map((wanted) => controllers.filter((controller) => selects(wanted, controller)))
    .find((some) => some.length > 0);
  if (found) return found;
  const known = selectorsOf(controllers);
  throw new ConfigError(
    `No controller matches ${selector}.${didYouMean(selector, known) || ' "gatewarden check" lists them.'}`,
  );
}

async function checkDevices(controllers: Controller[], flags: CheckFlags, context: CommandContext): Promise<boolean> {
  const queue = new PQueue({ concurrency: CHECKS_AT_ONCE });
  const running = controllers.map((controller) => ({ controller, done: queue.add(() => checkDevice(controller)) }));
  const results = [];
  for (const { controller, done } of running) {
    const { name, vendor, settings } = controller;
    const steps = await done;
    results.push({ name, address: vendor.address(settings), ok: passed(steps), steps });
    if (!flags.json) context.print(`${name} (${vendor.label} at ${vendor.address(settings)})\n${formatSteps(steps)}\n`);
  }
  const failed = results.filter(({ ok }) => !ok).map(({ name }) => name);
  const verdict = `${results.length - failed.length} of ${results.length} passed.${failed.length > 0 ? ` Failed: ${failed.join(', ')}.` : ''}`;
  context.print(flags.json ? JSON.stringify({ ok: failed.length === 0, controllers: results }) : verdict);
  return failed.length === 0;
}

/** What would stop `serve` although the file is valid. */
function checkStartUp(settings: Settings): void {
  if (settings.stateKey) existingStateKey(settings);
  if (!settings.tlsCert || !settings.tlsKey) return;
  try {
    createSecureContext({ cert: readText(settings.tlsCert), key: readText(settings.tlsKey) });
  } catch (error) {
    throw new ConfigError(`GATEWARDEN_TLS_CERT and GATEWARDEN_TLS_KEY cannot be used: ${messageOf(error)}`);
  }
}

async function run(selector: string | undefined, flags: CheckFlags, context: CommandContext): Promise<boolean> {
  if (selector !== undefined && flags.all) throw new ConfigError('Give a controller or --all, not both.');
  const { env, cwd } = context;
  const settings = readSettings(env, cwd, flags.config);
  const config = loadConfig({ settings, env, cwd, vendors });
  if (!config.path && config.controllers.length === 0) {
    const advice = `Run "gatewarden init", name a file with --config, or set one of ${vendors.map(hostVariable).join(', ')}.`;
    throw new ConfigError(
      [...config.warnings, `There is no controllers.yaml here or in the user's config directory. ${advice}`].join('\n'),
    );
  }
  if (selector !== undefined || flags.all) {
    const well = await checkDevices(selected(config, selector ?? '*'), flags, context);
    for (const warning of [...config.warnings, ...approverWarnings(config)]) context.say(`Warning: ${warning}`);
    return well;
  }
  checkStartUp(settings);
  context.print(flags.json ? JSON.stringify(overview(config, settings)) : formatOverview(config, settings));
  return true;
}

/** Whether all is well. With `--json`, a faulty configuration is a result like any other. */
export function check(selector: string | undefined, flags: CheckFlags, context: CommandContext): Promise<boolean> {
  return run(selector, flags, context).catch((error: unknown) => {
    if (!flags.json || !(error instanceof ConfigError)) throw error;
    context.print(JSON.stringify({ ok: false, errors: error.message.split('\n') }));
    return false;
  });
}
