import { z } from 'zod';
import { isPrivate } from '../../model/addresses.ts';
import { GatewayError } from '../../model/errors.ts';
import { oneOf } from '../../model/inputs.ts';
import type { Party } from '../../model/flows.ts';
import { formatSchedule, parseSchedule } from '../../model/schedule.ts';
import type { Rule } from '../../model/site-objects.ts';
import { didYouMean } from '../../model/suggest.ts';
import type { RowId } from '../../model/translators.ts';
import { lowerFirst } from '../../model/words.ts';
import { redactText } from '../../privacy/secret-text.ts';
import { type Edit, isSame } from '../edit.ts';
import { choice, FLAG, ON, PORTS, SCHEDULE, words } from '../fields.ts';
import { type Asked, defineKind, invalid, kept, needed, sameName, type Target } from '../kind.ts';
import type { HeldOf, Member } from '../member.ts';
import { ACTIONS, actionOf, PROTOCOL_NAMES } from '../names/actions.ts';
import { partyInWords, partyName } from '../names/parties.ts';
import { formatPorts, isPortList, parsePorts, protocolFor } from '../names/ports.ts';
import { withId } from '../rows.ts';
import { overlap } from './addressing.ts';

const END = words('a client, network, group, address, internet, device or any', true);
const fields = {
  description: words(),
  action: { choices: [...ACTIONS], required: true, schema: z.preprocess(actionOf, oneOf(ACTIONS)) },
  from: END,
  to: END,
  protocol: choice(PROTOCOL_NAMES),
  port: { ...PORTS, type: `${PORTS.type}, or a group` },
  schedule: SCHEDULE,
  log: FLAG,
  enabled: ON,
  hits: { type: 'number' },
};

function refuseWithinOneSubnet(from: Party, to: Party): void {
  const [near, far] = [from, to].map((party) => ('network' in party ? party.network : undefined));
  const subnets = near?.addresses.filter((address) => !address.includes(':')) ?? [];
  if (!near || near.id !== far?.id || near.kind === 'vpn' || subnets.length !== 1) return;
  if (to.kind === 'addresses' && to.addresses.some((address) => subnets[0]?.startsWith(`${address}/`))) return;
  throw new GatewayError(
    'unsupported',
    `both ends are in ${near.name}, where traffic does not pass the gateway, so no rule can filter it.`,
  );
}

async function serviceOf(
  { asked, held, member }: Target<'rule', Asked<typeof fields>>,
  action: Rule['action'],
): Promise<Pick<Rule, 'protocol' | 'ports' | 'portGroup'>> {
  const was = held?.value;
  const typed = asked.protocol ?? (was?.protocol === 'any' || asked.protocol === null ? undefined : was?.protocol);
  if (was && asked.port === undefined) {
    const hasPorts = was.ports.length > 0 || was.portGroup !== undefined;
    const protocol =
      asked.protocol === undefined
        ? was.protocol
        : protocolFor({ ranges: hasPorts ? [{ first: 1, last: 1 }] : [] }, typed ?? 'any');
    return { protocol, ports: was.ports, portGroup: was.portGroup };
  }
  const port = asked.port ?? '';
  const group = isPortList(port)
    ? undefined
    : (await member.all('group')).find(({ value }) => value.ports && sameName(value.name, port))?.value;
  const parsed = group ? { ranges: group.ports ?? [] } : parsePorts(port);
  // Left unsaid, an allow opens the least that the ports could mean and a block closes the most.
  const isStated = action === 'allow' || port.includes('/');
  const protocol = protocolFor(
    isStated ? parsed : { ...parsed, transport: 'tcp_udp' },
    port.includes('/') ? (asked.protocol ?? undefined) : typed,
  );
  return { protocol, ports: group ? [] : parsed.ranges, portGroup: group?.name };
}

/** Any row of `list_firewall_rules` will do, also one that is a part of another object. */
async function rowsNamed(typed: string, member: Member, edit: Edit): Promise<RowId[]> {
  const { items } = await member.read((driver, call) => driver.firewallRules(call));
  const byId = items.find(({ id }) => id.toLowerCase() === typed.toLowerCase());
  const object = byId ? undefined : await withId(edit.plan.kindOf('rule'), typed, member, edit);
  if (object) return object.rows;
  const rows = byId ? [byId] : items.filter(({ description }) => sameName(redactText(description ?? ''), typed));
  if (new Set(rows.map(({ id }) => id)).size > 1)
    throw invalid(`before: several rules have that description. Give one id: ${rows.map(({ id }) => id).join(', ')}.`);
  if (rows.length > 0) return rows.map(({ resource, id }) => ({ resource, id }));
  const suggestion = didYouMean(
    typed,
    items.map(({ description = '' }) => redactText(description)),
  );
  throw new GatewayError(
    'not_found',
    `before: no rule has that id or description.${suggestion} See list_firewall_rules.`,
  );
}

function inWords({ action, from, to, protocol, ports, portGroup, schedule }: Rule): string {
  const [who, whom, port] = [partyInWords(from), partyInWords(to), portGroup ?? formatPorts(ports)];
  const service = port
    ? ` on ${port}${protocol === 'udp' ? '/udp' : ''}`
    : protocol === 'any'
      ? ''
      : ` by ${protocol.replace('_', ' and ')}`;
  const when = schedule ? `, ${formatSchedule(schedule)}` : '';
  return action === 'allow'
    ? `Allow ${who} to reach ${whom}${service}${when}`
    : `Block ${who} from ${whom}${service}${when}`;
}

/** An allow that comes later in a change is meant as an exception to what the change has sealed off. */
function exceptFromSeals(from: Party, edit: Edit): void {
  const addressesOf = (party: Party): string[] =>
    party.kind === 'network' ? party.network.addresses : party.kind === 'addresses' ? party.addresses : ['0.0.0.0/0'];
  for (const earlier of edit.plan.record.promises) {
    const meets = addressesOf(earlier.from).some((one) => addressesOf(from).some((other) => overlap(one, other)));
    if (earlier.expects === 'sealed' && meets) earlier.expects = 'stops';
  }
}

function promise(value: Rule, member: Member, edit: Edit): void {
  const { action, from, to, protocol, ports } = value;
  const isOutside =
    from.kind === 'internet' || (from.kind === 'addresses' && !from.network && !from.addresses.some(isPrivate));
  // What comes from outside gets in only by a forward, which may follow.
  const awaitsForward = isOutside && to.kind !== 'device';
  const hasGroup = from.kind === 'group' || to.kind === 'group' || value.portGroup !== undefined;
  if (!value.enabled || value.schedule || awaitsForward || hasGroup) return;
  const [who, whom] = [partyInWords(from), partyInWords(to)];
  edit.promise(member, {
    says: action === 'allow' ? `${who} reaches ${whom}` : `${who} is kept from ${whom}`,
    expects: action === 'allow' ? 'passes' : 'stops',
    remedy: 'Change that rule, or name it as before.',
    from,
    to,
    protocol,
    ports,
  });
}

export const rule = defineKind({
  name: 'rule',
  summary: 'A firewall rule that allows or blocks traffic, in order, perhaps on a schedule',
  notes: ['Without before, a block goes ahead of any allow that it meets, and an allow stays behind a narrower block.'],
  fields,
  verbs: ['create', 'update', 'delete', 'move'],
  heldBy: 'router',
  id: ({ description }) => redactText(description),
  keyIn: (description) => ({ description }),
  identify:
    async ({ description }) =>
    (value) =>
      Boolean(description) && sameName(redactText(value.description), description),
  show: ({ description, action, from, to, protocol, ports, portGroup, schedule, log, enabled }) => ({
    description: redactText(description) || undefined,
    action,
    from: partyName(from),
    to: partyName(to),
    protocol,
    port: portGroup ?? (formatPorts(ports) || undefined),
    schedule: schedule && formatSchedule(schedule),
    log,
    enabled,
  }),
  called: (value) =>
    `the rule ${value.description ? JSON.stringify(redactText(value.description)) : `to ${lowerFirst(inWords(value))}`}`,
  adding: inWords,

  async complete(target, edit) {
    const { asked, held, member } = target;
    const was = held?.value;
    const action = needed(kept(asked.action, was?.action), 'action');
    const end = async (name: 'from' | 'to'): Promise<Party> =>
      was && asked[name] === undefined ? was[name] : edit.party(member, needed(asked[name], name));
    const [from, to, service] = await Promise.all([end('from'), end('to'), serviceOf(target, action)]);
    if (asked.from ?? asked.to) refuseWithinOneSubnet(from, to);
    const described = [action, asked.from, 'to', asked.to, asked.port].filter(Boolean).join(' ');
    return {
      description:
        was && edit.request.id === undefined
          ? was.description
          : kept(asked.description, was?.description, was ? '' : described),
      action,
      from,
      to,
      ...service,
      schedule: kept(
        typeof asked.schedule === 'string' ? parseSchedule(asked.schedule) : asked.schedule,
        was?.schedule,
      ),
      log: kept(asked.log, was?.log, false),
      enabled: kept(asked.enabled, was?.enabled, true),
    };
  },

  async write(value, { member, held }, edit) {
    const { op, before: anchor } = edit.request;
    const isTwin = (other: HeldOf<'rule'>): boolean => !other.other?.length && isSame(other.value, value);
    const own = held ?? (await member.all('rule')).find(isTwin);
    const before = anchor === undefined ? (op === 'move' ? [] : undefined) : await rowsNamed(anchor, member, edit);
    const isWritten = await edit.put(member, 'rule', value, own, before);
    const changesFlows =
      !held || before !== undefined || [...edit.changed].some((name) => name !== 'description' && name !== 'log');
    edit.plan.asksFor(value);
    if (isWritten && value.action === 'allow') exceptFromSeals(value.from, edit);
    // A twin may have been overruled since it was made, and must not pass for done then.
    if (changesFlows && (isWritten || !held) && !own?.other?.length) promise(value, member, edit);
  },
});
