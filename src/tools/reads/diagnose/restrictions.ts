// What a site's settings hold against one client.
import type { AccessAnswer } from '../../../analysis/access/explanation.ts';
import type { PathStep } from '../../../analysis/access/path.ts';
import type { Call } from '../../../model/call.ts';
import type { Controller } from '../../../model/controller.ts';
import type { Driver } from '../../../model/driver.ts';
import { GatewayError } from '../../../model/errors.ts';
import { ratesInWords } from '../../../model/rates.ts';
import { formatSchedule } from '../../../model/schedule.ts';
import { Member } from '../../../site/member.ts';
import { parsePorts } from '../../../site/names/ports.ts';
import type { Finding } from '../../../site/view/client-findings.ts';
import type { SiteClient } from '../../../site/view/clients.ts';
import type { ToolContext } from '../../tool.ts';
import { readAccess } from '../check-access.ts';

export async function blocksAndLimits(
  driver: Driver,
  call: Call,
  entry: Controller,
  client: SiteClient,
): Promise<Finding[]> {
  const member = new Member(entry, (work) => work(driver, { ...call, memory: call.memory ?? call }));
  const controller = entry.name;
  const own = client.parts.find((part) => part.controller === controller)?.client;
  const findings: Finding[] = own?.blocked
    ? [{ severity: 'bad', kind: 'block', detail: 'it is blocked', controller }]
    : [];
  if (!(await member.roles()).includes('router')) return findings;

  const [blocks, limits] = await Promise.all([member.all('client_block'), member.all('speed_limit')]);
  for (const { value } of blocks.filter((held) => held.value.client.mac === client.mac && !own?.blocked)) {
    const detail = `it is blocked${value.schedule ? ` ${formatSchedule(value.schedule)}, by the device's clock` : ''}`;
    findings.push({ severity: value.schedule ? 'warning' : 'bad', kind: 'block', detail, controller });
  }
  // A client's own limit takes it out of its network's.
  const limit =
    limits.find(({ value }) => value.client?.mac === client.mac) ??
    limits.find(({ value }) => !value.client && value.network?.name === (own ?? client).network);
  if (!limit) return findings;
  const whose = limit.value.client ? 'it' : `its network ${limit.value.network?.name}`;
  return [
    ...findings,
    { severity: 'warning', kind: 'limit', detail: `${whose} is limited to ${ratesInWords(limit.value)}`, controller },
  ];
}

function ruleIn(path: readonly PathStep[]): { controller?: string; words: string } {
  const {
    controller,
    stage = '',
    resource,
    rule,
    description,
  } = path.findLast(({ action }) => action === 'drop' || action === 'reject') ?? path.at(-1) ?? {};
  return {
    controller,
    words: [description && JSON.stringify(description), resource ?? stage, rule].filter(Boolean).join(' '),
  };
}

/** Whether the rules let it reach the web, and a resolver: the router's, or else one on the internet. */
export async function ruleFindings(
  context: ToolContext,
  selector: string,
  ip: string,
  gateway?: string,
): Promise<Finding[]> {
  const names = [ip, 'internet', gateway ?? 'internet'];
  const site = await readAccess(context, selector, names);
  if (!site.answers.some(({ result }) => result.device.model.forwards))
    throw new GatewayError('unsupported', 'no device that was asked is a router.');
  const reach = (to: string, port: string, protocol: 'tcp' | 'udp'): Promise<AccessAnswer> =>
    site.answer({ from: 0, to: names.indexOf(to), protocol, ports: parsePorts(port).ranges });
  const isShut = ({ verdict }: { verdict: string }): boolean => verdict === 'deny';
  const web = await reach('internet', '443', 'tcp');
  const denial = (what: string, path: readonly PathStep[]): Finding[] => {
    const { controller, words } = ruleIn(path);
    return [{ severity: 'bad', kind: 'rule', detail: `${what}: ${words}`, controller }];
  };
  if (isShut(web)) return denial('it may not reach the web', web.path);
  const dns = await reach(gateway ?? 'internet', '53', 'udp');
  if (isShut(dns) && (!gateway || isShut(await reach('internet', '53', 'udp'))))
    return denial('it may reach neither the router nor the internet for DNS', dns.path);
  if (web.verdict === 'unknown')
    return [
      {
        severity: 'warning',
        kind: 'rule',
        detail: `cannot tell whether it may reach the web: ${web.causes?.[0] ?? 'see check_access'}`,
      },
    ];
  const extent = web.verdict === 'partial' ? 'part of the web; check_access says which' : 'the web';
  return [{ severity: 'ok', kind: 'rule', detail: `it may reach ${extent}` }];
}
