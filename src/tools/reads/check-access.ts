import { z } from 'zod';
import type { AccessAnswer } from '../../analysis/access/explanation.ts';
import type { NamedParty, Question, SiteDevice } from '../../analysis/access/question.ts';
import { modelAt } from '../../analysis/at-time.ts';
import { parseCidr, rangesOverlap } from '../../model/addresses.ts';
import type { Call } from '../../model/call.ts';
import { type Controller, mayRoute } from '../../model/controller.ts';
import type { Driver } from '../../model/driver.ts';
import { GatewayError, hasCode } from '../../model/errors.ts';
import type { Party } from '../../model/flows.ts';
import { parseMoment } from '../../model/schedule.ts';
import type { Fields } from '../../model/values.ts';
import { controller, oneOf, ports, text } from '../arguments.ts';
import { type Answers, ask } from '../fan-out.ts';
import { namedOn, PartyNames } from '../../site/names/parties.ts';
import { parsePorts, protocolFor } from '../../site/names/ports.ts';
import { defineTool, type ToolContext } from '../tool.ts';
import { localAddressesIn, readClientFinder } from './site-view.ts';

interface Reading {
  device: SiteDevice;
  /** What `from` and `to` are to this device, or why they are nothing. */
  ends: (Party | GatewayError)[];
}

async function readDevice(driver: Driver, call: Call, entry: Controller, typed: readonly string[]): Promise<Reading> {
  const source = await driver.packets();
  const names = new PartyNames(namedOn(driver, call));
  const resolve = (name: string): Promise<Party | GatewayError> =>
    names.resolve(name).catch((error: unknown) => {
      if (hasCode(error, 'not_found', 'invalid_input')) return error;
      throw error;
    });
  const [{ now }, ends] = await Promise.all([source.read(call), Promise.all(typed.map(resolve))]);
  return { device: { name: entry.name, model: mayRoute(entry) ? now : { ...now, forwards: false } }, ends };
}

function differ({ party: a }: NamedParty, { party: b }: NamedParty): boolean {
  if (a.kind === 'addresses' && b.kind === 'addresses') return !a.addresses.some((one) => b.addresses.includes(one));
  if (a.kind !== 'network' || b.kind !== 'network')
    return a.kind !== b.kind || a.kind === 'device' || a.kind === 'group';
  const [ours, theirs] = [a, b].map(({ network }) => network.addresses.flatMap((one) => parseCidr(one) ?? []));
  return theirs?.length !== 0 && !ours?.some((subnet) => theirs?.some((other) => rangesOverlap(subnet, other)));
}

/** A name means what it means to a router, if one knows it. */
function partyAt(index: number, readings: readonly Reading[]): NamedParty {
  const meanings = readings
    .toSorted((a, b) => Number(b.device.model.forwards) - Number(a.device.model.forwards))
    .map(({ device, ends }) => ({ device, party: ends[index] }));
  const known = meanings.filter((meaning): meaning is NamedParty => !(meaning.party instanceof GatewayError));
  const [first] = known;
  const errors = meanings.map(({ party }) => party).filter((party) => party instanceof GatewayError);
  const ambiguity = errors.find(({ code }) => code === 'invalid_input');
  if (!first || (ambiguity && ambiguity === meanings[0]?.party)) throw ambiguity ?? (errors[0] as GatewayError);
  const rivals = known.filter((other) => other !== first && other.device.model.forwards && differ(first, other));
  if (rivals.length === 0) return first;
  const routers = [first, ...rivals].map(({ device }) => device.name).join(' and ');
  throw new GatewayError(
    'invalid_input',
    `${index === 0 ? 'from' : 'to'} means different things to ${routers}. Give an address, or ask one of them.`,
  );
}

/** A question whose ends are given by their places among the names that were read. */
type Asking = Pick<Question, 'protocol' | 'ports'> & { from: number; to: number; minutes?: number[] };

/** Reads the selected devices once, for any number of questions between these names. */
export async function readAccess(
  context: ToolContext,
  selector: string | undefined,
  names: readonly string[],
): Promise<Answers<Reading> & { answer(asking: Asking): Promise<AccessAnswer> }> {
  const [analysis, read] = await Promise.all([
    import('../../analysis/access/check.ts'),
    ask(context, selector, (driver, call, entry) => readDevice(driver, call, entry, names)),
  ]);
  const doubts = read.failures
    .filter((failure) => mayRoute(failure.controller))
    .map((failure) => `${failure.controller.name} could not be read, and may be on the path`);
  const answer = ({ from, to, minutes, ...service }: Asking): Promise<AccessAnswer> => {
    const readings = read.answers.map(({ result }) =>
      minutes ? { ...result, device: { ...result.device, model: modelAt(result.device.model, minutes) } } : result,
    );
    const question = { from: partyAt(from, readings), to: partyAt(to, readings), ...service };
    return analysis.checkAccess(
      readings.map(({ device }) => device),
      question,
      doubts,
      context.signal,
    );
  };
  return { ...read, answer };
}

/** The clients behind the addresses that a question or its answer holds. */
async function clientsIn(
  context: ToolContext,
  said: string,
  asked: readonly Controller[],
): Promise<Fields | undefined> {
  const addresses = new Set(localAddressesIn(said));
  if (addresses.size === 0) return undefined;
  const { find } = await readClientFinder(context, asked);
  const named = [...addresses].flatMap((address) => {
    const [name, ...others] = new Set(asked.flatMap((one) => find(one, address)?.name ?? []));
    return name && others.length === 0 ? [[address, name]] : [];
  });
  return named.length > 0 ? Object.fromEntries(named) : undefined;
}

export const checkAccess = defineTool({
  name: 'check_access',
  description:
    'Can from connect to to, and which rule decides? A site or tag traces across its devices. at: for schedules, like tue 22:00.',
  effect: 'read',
  input: z.strictObject({
    controller,
    from: text,
    to: text,
    protocol: oneOf(['tcp', 'udp', 'tcp_udp', 'icmp', 'any']).optional(),
    port: ports.optional(),
    at: text.optional(),
  }),
  async run(args, context) {
    const wanted = parsePorts(args.port);
    const protocol = protocolFor(wanted, args.protocol);
    const minutes = args.at ? parseMoment(args.at) : undefined;
    const site = await readAccess(context, args.controller, [args.from, args.to]);
    const answer = await site.answer({ from: 0, to: 1, protocol, ports: wanted.ranges, minutes });
    const asked = site.answers.map((one) => one.controller);
    const clients = await clientsIn(context, JSON.stringify([args.from, args.to, answer]), asked);
    const errors = site.failures.map((failure) => [failure.controller.name, String(failure.error)]);
    return { ...answer, clients, errors: errors.length > 0 ? Object.fromEntries(errors) : undefined };
  },
});
