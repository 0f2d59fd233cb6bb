import { withDeadline } from '../fleet/deadline.ts';
import type { Memory } from '../model/readings.ts';
import { hasStore } from '../store/location.ts';
import type { History } from '../watch/history/history.ts';
import type { Services } from './services.ts';

const RECALL_MS = 1_000;

/** `onHosts` hears of every host name that an answer may hold. */
export async function openHistory(
  services: Pick<Services, 'store' | 'fleet'>,
  onHosts?: (names: string[]) => void,
): Promise<History> {
  const [{ History }, store] = await Promise.all([import('../watch/history/history.ts'), services.store()]);
  return new History(store, { controllers: () => services.fleet.controllers, onHosts });
}

/** A live reading neither makes a store, nor fails or waits long for one that is down. */
export function memoryOf(services: Services, history: () => Promise<History>): Memory {
  const recall = async <Result>(nothing: Result, read: (opened: History) => Promise<Result>): Promise<Result> => {
    if (!services.config().watch || !hasStore(services.settings)) return nothing;
    const reading = history().then(read);
    return withDeadline('the store', RECALL_MS, undefined, () => reading).catch(() => nothing);
  };
  return {
    clients: (controllers) => recall(new Map(), (opened) => opened.clients(controllers)),
    events: (controllers, since) => recall([], (opened) => opened.events(controllers, since)),
  };
}
