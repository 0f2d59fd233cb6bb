import { messageOf } from '../model/errors.ts';
import { Secret } from '../model/values.ts';
import { redactText } from '../privacy/secret-text.ts';
import { ConfigError } from './errors.ts';
import { Files } from './files.ts';
import { type Config, loadConfig, type LoadOptions } from './load.ts';
import type { LoadResult } from './running.ts';
import { readSettings, SETTINGS, type Settings } from './settings.ts';

/** By each load, or by each client command. */
const READ_AGAIN: readonly (keyof Settings)[] = [
  'config',
  'token',
  'approverToken',
  'url',
  'model',
  'modelUrl',
  'modelKey',
];

export interface WatchOptions extends LoadOptions {
  onChange?(config: Config): void;
  /** Called once for each bad edit. The last good configuration stays in force. */
  onError?(error: ConfigError): void;
  /** Called after the first load and every later one. */
  onLoad?: (result: LoadResult) => void;
  intervalMs?: number;
}

export interface ConfigWatcher {
  readonly current: Config;
  /** Loads again at once, as for SIGHUP. */
  reload(): void;
  close(): void;
}

/** The settings that are read only once, by variable, in a form to compare. */
function startUpSettings({ env, cwd, path, settings }: LoadOptions): Map<string, string> {
  const now = readSettings(env, cwd, path ?? settings.config);
  const keys = (Object.keys(SETTINGS) as (keyof Settings)[]).filter((key) => !READ_AGAIN.includes(key));
  const text = (value: Settings[keyof Settings]): string => (value instanceof Secret ? value.reveal() : String(value));
  return new Map(keys.map((key) => [SETTINGS[key].variable, text(now[key])]));
}

/** The log would take `api_key: the variable is not set` for a key and its value, and hide the "the". */
function fitForLog(message: string): string {
  return message.replaceAll(/(?<![\w.-])[\w.-]+(?=: )/g, (key) =>
    redactText(`${key}: word`).endsWith('word') ? key : `\`${key}\``,
  );
}

/**
 * Loads the configuration, and again whenever a file it came from changes. It polls, because change events do not
 * cross bind mounts and network volumes or follow a swapped link.
 */
export function watchConfig(options: WatchOptions): ConfigWatcher {
  let files = new Files();
  const startedAt = Date.now();
  let current = loadConfig(options, files);
  options.onLoad?.({ loadedAt: startedAt, config: current.path });
  let lastSeen = '';
  const atStart = startUpSettings(options);

  const reload = (): void => {
    files = new Files();
    lastSeen = '';
    const loadedAt = Date.now();
    try {
      // Once there is a file, its going missing or blank is a fault, not a wish to run without one.
      const path = current.path ?? options.path;
      if (current.path && files.read(current.path).trim() === '') throw new ConfigError(`${path} is empty.`);
      const next = loadConfig({ ...options, path }, files);
      const stale = [...startUpSettings(options)].filter(([name, value]) => atStart.get(name) !== value);
      const notes = stale.map(([name]) => `${name} has changed, and takes effect at the next restart.`);
      current = { ...next, warnings: [...next.warnings, ...notes] };
      options.onChange?.(current);
      options.onLoad?.({ loadedAt, config: current.path });
    } catch (error) {
      options.onError?.(new ConfigError(fitForLog(messageOf(error))));
      options.onLoad?.({ loadedAt, config: current.path, refusal: messageOf(error) });
    }
  };

  const timer = setInterval(() => {
    // Half a file can be valid and grant more than the whole, so a change must first hold still for one round.
    const seen = files.changes();
    if (seen !== '' && seen === lastSeen) reload();
    else lastSeen = seen;
  }, options.intervalMs ?? 1000).unref();

  return {
    get current() {
      return current;
    },
    reload,
    close: () => clearInterval(timer),
  };
}
