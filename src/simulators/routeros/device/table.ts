import type { Menu } from '../menus/menu.ts';

/** Columns by name, spelled as `print` shows them, with one byte in each character. */
export type Values = Record<string, string>;

export interface Row {
  id: number;
  values: Values;
  /** What a row that cannot be removed held at first. */
  original?: Values;
  /** Follows from other rows, and is not stored. */
  derived?: boolean;
  /** When its `timeout` runs out. */
  expires?: number;
  /** When a Wi-Fi client connected. */
  since?: number;
}

/** The stored rows of one menu, in order. A singleton has one. */
export class Table {
  readonly menu: Menu;
  #rows = new Map<number, Row>();
  readonly #byKey = new Map<string, Row>();
  readonly #unique: string[];

  constructor(menu: Menu) {
    this.menu = menu;
    this.#unique = menu.uniqueFields;
  }

  get rows(): Row[] {
    return [...this.#rows.values()];
  }

  get values(): Values[] {
    return this.rows.map((row) => row.values);
  }

  get size(): number {
    return this.#rows.size;
  }

  get(id: number): Row | undefined {
    return this.#rows.get(id);
  }

  /** The row whose unique fields have these values. */
  withKeyOf(values: Values): Row | undefined {
    return this.#unique.length > 0 ? this.#byKey.get(this.#key(values)) : undefined;
  }

  append(row: Row): Row {
    this.#rows.set(row.id, row);
    if (this.#unique.length > 0) this.#byKey.set(this.#key(row.values), row);
    return row;
  }

  replace(row: Row, values: Values): void {
    this.#byKey.delete(this.#key(row.values));
    row.values = values;
    this.append(row);
  }

  delete(row: Row): void {
    this.#byKey.delete(this.#key(row.values));
    this.#rows.delete(row.id);
  }

  /** Puts rows before another, or last. */
  move(moved: Row[], before?: Row): void {
    const rest = this.rows.filter((row) => !moved.includes(row));
    rest.splice(before ? rest.indexOf(before) : rest.length, 0, ...moved);
    this.#rows = new Map(rest.map((row) => [row.id, row]));
  }

  #key(values: Values): string {
    return JSON.stringify(this.#unique.map((name) => values[name]));
  }
}
