// What the core knows of a kind of site object, once for every vendor.
import type { z } from 'zod';
import type { FieldInfo, Verb } from '../model/catalogue.ts';
import type { SiteRole } from '../model/controller.ts';
import { GatewayError } from '../model/errors.ts';
import type { KindName, SiteObjects } from '../model/site-objects.ts';
import type { Fields } from '../model/values.ts';
import type { Edit } from './edit.ts';
import type { HeldOf, Member } from './member.ts';

/** Without a schema, it can only be read. */
export interface Field<Type = unknown> extends Omit<FieldInfo, 'name' | 'readOnly'> {
  schema?: z.ZodType<Type>;
}

/** What a caller gave, where `null` unsets. */
export type Asked<Shape> = { [Name in keyof Shape]?: (Shape[Name] extends Field<infer Type> ? Type : never) | null };

/** An object on one device, as it was asked for. */
export interface Target<Name extends KindName, Given> {
  asked: Given;
  member: Member;
  /** Missing for a new one. */
  held?: HeldOf<Name>;
}

export interface Kind<Name extends KindName = KindName, Shape = Record<string, Field>> {
  name: Name;
  summary: string;
  notes?: string[];
  fields: Shape;
  /** All but `move` by default. */
  verbs?: Verb[];
  /** The kinds of the objects that it is made of, unlike those that only hang on it. */
  owns?: KindName[];
  /** The devices of a site that hold it. */
  heldBy: SiteRole | 'all';
  /** Of those, the ones that a change goes to. */
  devices?(site: readonly Member[], asked: Asked<Shape>): Promise<Member[]>;
  /** The same on every device of a site that holds a part of it. */
  across?(value: SiteObjects[Name]): string;

  /** Its key, as text. */
  id(value: SiteObjects[Name]): string;
  /** The word that stands for it in a row which lists several. */
  item?(value: SiteObjects[Name]): string;
  /** The key's fields in an id as people type it. */
  keyIn(id: string): Fields;
  /** A test for the object whose key was asked for. */
  identify(asked: Asked<Shape>, member: Member, edit?: Edit): Promise<(value: SiteObjects[Name]) => boolean>;
  show(value: SiteObjects[Name]): Fields;
  /** Fields that follow from other objects. */
  derive?(value: SiteObjects[Name], member: Member): Promise<Fields>;
  /** Looks up the names that its title needs, where the device holds only an id. */
  lookUp?(value: SiteObjects[Name], member: Member, edit: Edit): Promise<void>;
  /** Such as `the network Lab`. */
  called(value: SiteObjects[Name]): string;
  /** Titles of its own, in place of "Add …" and "Remove …". */
  adding?(value: SiteObjects[Name]): string;
  removing?(value: SiteObjects[Name]): string;

  /** Resolves names, chooses what was left out, and refuses clashes. */
  complete(target: Target<Name, Asked<Shape>>, edit: Edit): Promise<SiteObjects[Name]>;
  /** Writes it with the objects that it needs or that follow it, and states its promises. */
  write?(value: SiteObjects[Name], target: Target<Name, Asked<Shape>>, edit: Edit): Promise<void>;
  /** Removes it with the objects that go with it. */
  remove?(held: HeldOf<Name>, member: Member, edit: Edit): Promise<void>;
  /** Called in place of `remove` where there is no such object, to note another that has its effect. */
  absent?(asked: Asked<Shape>, member: Member, edit: Edit): Promise<void>;
}

export function defineKind<Name extends KindName, Shape extends Record<string, Field>>(
  kind: Kind<Name, Shape>,
): Kind<Name> {
  return kind as unknown as Kind<Name>;
}

export function invalid(message: string): GatewayError {
  return new GatewayError('invalid_input', message);
}

export function conflict(message: string): GatewayError {
  return new GatewayError('conflict', message);
}

/** What was asked, else what it was; `blank` where it is unset or new. */
export function kept<Type, Blank = undefined>(
  asked: Type | null | undefined,
  was: Type | undefined,
  blank?: Blank,
): Type | Blank {
  return (asked === undefined ? was : asked) ?? (blank as Blank);
}

export function needed<Type>(value: Type | null | undefined, name: string): Type {
  if (value === undefined || value === null || value === '') throw invalid(`give ${name}.`);
  return value;
}

/** Devices rewrite the case of names, and the marks between their words. */
export function looseName(name: string): string {
  return name
    .normalize()
    .toLowerCase()
    .replaceAll(/[\s_-]+/g, ' ')
    .trim();
}

export function sameName(a: string | null | undefined, b: string | null | undefined): boolean {
  return typeof a === 'string' && typeof b === 'string' && looseName(a) === looseName(b);
}

/** The others of its kind on its device. */
export async function othersOf<Name extends KindName>(
  kind: Name,
  { member, held }: Omit<Target<Name, unknown>, 'asked'>,
): Promise<SiteObjects[Name][]> {
  return (await member.all(kind)).filter((other) => other !== held).map(({ value }) => value);
}
