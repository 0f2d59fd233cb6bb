import { dirname } from 'node:path';
import { isName } from '../../config/common-kinds.ts';
import { controllerFrom, type Entry } from '../../config/controllers.ts';
import { ConfigError } from '../../config/errors.ts';
import { setIn } from '../../config/variables.ts';
import { vendors } from '../../drivers/index.ts';
import type { Controller } from '../../model/controller.ts';
import { didYouMean, plainName } from '../../model/suggest.ts';
import type { Vendor } from '../../model/vendor.ts';
import type { ConfigFile } from './config-file.ts';
import type { Pinnable } from './pinning.ts';

export function vendorOf(type: unknown): Vendor {
  const typed = typeof type === 'string' ? type.trim().toLowerCase() : '';
  // Inventories name the maker, the product or a model, as in "Ubiquiti UDM-Pro".
  const words = new Set([plainName(typed), ...typed.split(/[^a-z]+/)]);
  const [vendor, other] = vendors.filter(({ type: own, label, aliases = [] }) =>
    [own, ...label.toLowerCase().split(' '), ...aliases].some((name) => words.has(name)),
  );
  if (vendor && !other) return vendor;
  const types = vendors.map((known) => known.type);
  throw new ConfigError(`The type must be one of ${types.join(', ')}.${typed && didYouMean(typed, types)}`);
}

/** A label as people write it, such as "Café Nord", as a name: cafe-nord. Empty if nothing of it is left. */
export function nameFrom(label: string): string {
  if (isName(label)) return label;
  const words = label
    .normalize('NFKD')
    .replaceAll(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z\d]+/g);
  return words?.join('-').slice(0, 63) ?? '';
}

/** One entry while a command works on it, before anything is saved. */
export class Draft implements Pinnable {
  readonly name: string;
  readonly vendor: Vendor;
  readonly entry: Entry;
  /** The site that it joins. */
  site?: string;
  /** It came from a list of many. */
  listed = false;
  readonly #file: ConfigFile;
  /** Reading an entry builds its schema, which is most of the time that a long list takes. */
  #read?: { entry: string; controller: Controller };

  constructor(name: string, entry: Entry, file: ConfigFile) {
    this.name = name;
    this.vendor = vendorOf(entry.type);
    this.entry = structuredClone(entry);
    this.#file = file;
  }

  /** What `defaults` gives every controller of its type. */
  get inherited(): Entry {
    return (this.#file.defaults[this.vendor.type] ?? {}) as Entry;
  }

  controller(): Controller {
    const { env, path, defaults } = this.#file;
    const entry = JSON.stringify(this.entry);
    if (this.#read?.entry !== entry) {
      const sources = { env, directory: dirname(path) };
      this.#read = { entry, controller: controllerFrom(this.vendor, this.entry, this.name, sources, defaults) };
    }
    return this.#read.controller;
  }

  address(): string {
    return this.vendor.address(this.controller().settings);
  }

  faults(): string[] {
    try {
      this.controller();
      return [];
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      return error.message.split('\n');
    }
  }

  /** A pin takes the place of any other way to verify. */
  pin([first = '', ...deeper]: readonly string[], fingerprint: string): void {
    this.entry[first] ??= structuredClone(this.inherited[first]);
    setIn(this.entry, [first, ...deeper.slice(0, -1)], { [deeper.at(-1) ?? '']: fingerprint });
  }
}
