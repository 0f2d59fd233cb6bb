// What each change did to a watched device, so that history can tell the gateway's edits from other people's.
import type { ConfigEdit } from '../../model/readings.ts';
import type { ConfigObject, Outline } from '../../model/writer.ts';
import { HistoryRows } from '../../store/history-rows.ts';
import type { Store } from '../../store/store.ts';
import { compare, labelOf, subjectOf } from './comparison.ts';

/** An object's label, and the hashes of its content before and after. */
export type Touch = [label: string, before: string, after: string];

export interface Trace {
  change: string;
  /** Undefined if the change's result could not be read. */
  touched?: Touch[];
  /** The device's own record of edits, as it was before an action that may wipe it. */
  recorded?: ConfigEdit[];
}

const PART = 'trail';
const CHANGES_KEPT = 500;

function byLabel({ objects }: Outline): Map<string, ConfigObject['fields'][]> {
  const labelled = new Map<string, ConfigObject['fields'][]>();
  for (const object of objects) {
    const label = labelOf(object);
    if (!labelled.get(label)?.push(object.fields)) labelled.set(label, [object.fields]);
  }
  return labelled;
}

export class Trail {
  readonly #store: Store;
  readonly #rows: HistoryRows;

  constructor(store: Store) {
    this.#store = store;
    this.#rows = new HistoryRows(store);
  }

  /** Oldest first. */
  async of(device: string): Promise<Trace[]> {
    return (await this.#rows.secretState<Trace[]>(device, PART)) ?? [];
  }

  /** By label: a hash of what the outline holds under it. */
  hashes(outline: Outline): (label: string) => string {
    const labelled = byLabel(outline);
    return (label) =>
      (labelled.get(label) ?? [])
        .map((fields) => this.#store.sealer.hash(fields))
        .sort()
        .join();
  }

  touches(before: Outline, after: Outline): Touch[] {
    const [was, is] = [this.hashes(before), this.hashes(after)];
    // Both ways, for the two labels of a renamed object.
    const labels = new Set([...compare(before, after).hunks, ...compare(after, before).hunks].map(subjectOf));
    return [...labels].map((label) => [label, was(label), is(label)]);
  }

  /** The caller holds the device's lock. `facts` is not asked for where nobody watches the configuration. */
  async note(
    device: string,
    change: string,
    facts: () => Omit<Trace, 'change'> | Promise<Omit<Trace, 'change'>>,
  ): Promise<void> {
    if ((await this.#rows.states([device], 'config')).size === 0) return;
    const traces = await this.of(device);
    const trace = { ...traces.find((one) => one.change === change), ...(await facts()), change };
    const kept = [...traces.filter((one) => one.change !== change), trace].slice(-CHANGES_KEPT);
    await this.#store.run(await this.#rows.sealSecretState(device, PART, kept));
  }
}
