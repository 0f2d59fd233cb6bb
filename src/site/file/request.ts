// A request to apply a site file: the file, and how to fit it to one site.
import { z } from 'zod';
import { type Controller, siteOf } from '../../model/controller.ts';
import { flag, text } from '../../model/inputs.ts';
import { didYouMean } from '../../model/suggest.ts';
import type { Fields } from '../../model/values.ts';
import { invalid, type Kind, sameName } from '../kind.ts';
import { parsePorts, protocolFor, isPortList } from '../names/ports.ts';
import { type FileObject, placeName, readSiteFile, type SiteFile } from './format.ts';

const MAX_PROBLEMS = 5;

const optionsSchema = z.strictObject({
  prune: flag.optional(),
  skip_unsupported: flag.optional(),
  set_secrets: flag.optional(),
  ports: z.record(z.string(), text).optional(),
});

export type FileOptions = z.output<typeof optionsSchema>;

function portName({ fields: { device, name } }: FileObject): string {
  return [device, name].filter(Boolean).map(String).join(': ');
}

function mapPorts(kind: Kind, objects: FileObject[], ports: Record<string, string>): FileObject[] {
  const targets = new Map<FileObject, string>();
  for (const [from, to] of Object.entries(ports)) {
    const [meant, another] = objects.filter((one) =>
      [portName(one), String(one.fields.name as string)].some((name) => sameName(name, from)),
    );
    if (!meant)
      throw invalid(`the file has no port ${JSON.stringify(from)}.${didYouMean(from, objects.map(portName))}`);
    if (another) throw invalid(`the file has several ports ${JSON.stringify(from)}. Say "${portName(meant)}".`);
    if (to !== 'none' && [...targets.values()].some((other) => sameName(other, to)))
      throw invalid(`two ports are mapped to ${JSON.stringify(to)}.`);
    targets.set(meant, to);
  }
  return objects.flatMap((object) => {
    const to = targets.get(object);
    // A port that another is mapped to gives way.
    if (to === undefined) return [...targets.values()].some((one) => sameName(one, portName(object))) ? [] : object;
    return to === 'none' ? [] : { ...object, fields: { ...object.fields, ...kind.keyIn(to) } };
  });
}

export function allows(rule: Kind, { action }: Fields): boolean {
  return rule.fields.action?.schema?.safeParse(action).data === 'allow';
}

/** These objects are whole in a file: a field that is left out has its default, and not the device's value. */
export function withDefaults(kind: Kind, fields: Fields): Fields {
  if (kind.name === 'client_block') return { schedule: null, ...fields };
  if (kind.name === 'forward')
    return { port: String(fields.wan_port as string).replace(/\/.*/, ''), from: 'internet', enabled: true, ...fields };
  if (kind.name !== 'rule') return fields;
  const port = [fields.port ?? []].flat().map(String).join();
  const ports = isPortList(port) ? parsePorts(port) : { ranges: [{ first: 1, last: 1 }] };
  const isStated = allows(kind, fields) || port.includes('/');
  const protocol = protocolFor(isStated ? ports : { ...ports, transport: 'tcp_udp' });
  return { protocol, port: null, schedule: null, log: false, enabled: true, ...fields };
}

/** Throws for a fault in it. Without a `site`, it is only checked. */
export function readRequest(
  { options: given, ...data }: Fields,
  site?: Controller,
): { file: SiteFile; unmanaged: string[]; options: FileOptions } {
  const { data: options, error } = optionsSchema.safeParse(given ?? {});
  if (!options) throw invalid(`options: ${error.issues[0]?.message}.`);
  const { file, unmanaged, problems } = readSiteFile(data, site);
  const lines = problems
    .slice(0, MAX_PROBLEMS)
    .map(({ path, message }) => `${placeName(path) || 'site.file'}: ${message}`);
  if (lines.length > 0) throw invalid(lines.join(' '));
  const [kind, objects] = [...file].find(([{ name }]) => name === 'port') ?? [];
  if (kind && objects) file.set(kind, mapPorts(kind, objects, options.ports ?? {}));
  else if (Object.keys(options.ports ?? {}).length > 0) throw invalid('the file has no ports to map.');
  return { file, unmanaged, options };
}

/** Before any device is read: a fault in the file, or a variable that one site lacks, stops it on all. */
export function checkRequest(fields: Fields, controllers: readonly Controller[]): void {
  const sites = new Map(controllers.map((one) => [siteOf(one), one]));
  readRequest(fields);
  if (JSON.stringify(fields).includes('${')) for (const site of sites.values()) readRequest(fields, site);
}
