import { ConfigError } from '../config/errors.ts';
import { NO_TOKEN } from '../config/tokens.ts';
import { Dispatcher } from '../server/dispatcher.ts';
import { listen } from '../server/http/listen.ts';
import { tools } from '../tools/index.ts';
import { startBackground } from './background.ts';
import { openRuntime, type Runtime, type RuntimeOptions } from './runtime.ts';

export interface Gateway {
  /** Without the path. */
  url: string;
  runtime: Runtime;
  dispatcher: Dispatcher;
  /** Lets running calls and changes end first. */
  close(): Promise<void>;
}

interface GatewayOptions extends Omit<RuntimeOptions, 'mode'> {
  /** Leaves out what it would do by itself, such as polling devices. */
  quiet?: boolean;
  /** Runs before it listens. */
  prepare?(runtime: Runtime): Promise<void>;
}

/** Starts the gateway on HTTP. */
export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const runtime = openRuntime({
    ...options,
    mode: 'http',
    require({ tokens, jwt }) {
      if (tokens.length === 0 && !jwt) throw new ConfigError(NO_TOKEN);
    },
  });
  const dispatcher = new Dispatcher(runtime, tools);
  const listening = Promise.resolve(options.prepare?.(runtime)).then(() => listen(runtime, dispatcher));
  const listener = await listening.catch(async (error: unknown) => {
    await runtime.close();
    throw error;
  });
  runtime.url = listener.url;
  const stopBackground = options.quiet ? undefined : startBackground(runtime, { watches: true });
  return {
    url: listener.url,
    runtime,
    dispatcher,
    async close() {
      stopBackground?.();
      await listener.close();
      await runtime.close();
    },
  };
}
