// What every driver must do on any device. `gatewarden verify` and the contract suite both run these.
import type { AccessAnswer } from '../../analysis/access/explanation.ts';
import { parseCidr, parseIp, parseMac } from '../../model/addresses.ts';
import { asGatewayError, type ErrorCode, hasCode } from '../../model/errors.ts';
import { expectThat, skip } from '../../model/trials.ts';
import { REDACTED } from '../../model/values.ts';
import type { Network } from '../../model/views.ts';
import type { Check } from './findings.ts';
import type { ToolClient } from './tool-client.ts';

interface ClientRow {
  mac: string;
  name?: string;
  ip?: string;
  network?: string;
  vlan?: number;
}

interface RuleRow {
  id: string;
  resource: string;
  read_only?: boolean;
}

const RULES_READ = 25;
const NO_SUCH = 'no such thing';

/** Gives the refusal's message. */
async function expectRefusal(what: string, call: Promise<unknown>, ...codes: ErrorCode[]): Promise<string> {
  const error = await call.then(() => undefined, asGatewayError);
  expectThat(error, `${what} was not refused.`);
  if (!codes.includes(error.code)) throw error;
  return error.message;
}

async function localNetworks(tools: ToolClient): Promise<Network[]> {
  const { rows } = await tools.list<Network>('list_networks');
  const local = rows.filter(({ kind, disabled, addresses }) => kind !== 'wan' && !disabled && addresses?.length);
  const distinct = local.filter(({ name }) => rows.filter((other) => other.name === name).length === 1);
  return distinct.length > 0 ? distinct : skip('the device has an address on no local network.');
}

async function writableRules(tools: ToolClient): Promise<RuleRow[]> {
  const rules = (await tools.list<RuleRow>('list_firewall_rules')).rows.filter((rule) => !rule.read_only);
  return rules.length > 0 ? rules : skip('no rule can be written.');
}

export const CHECKS: readonly Check<ToolClient>[] = [
  {
    name: 'the status gives the version, the uptime and the load',
    affects: 'get_status',
    async run(tools) {
      const {
        rows: [status = {}],
      } = await tools.list('get_status');
      expectThat(typeof status.version === 'string' && /\d\.\d/.test(status.version), 'it holds no version.');
      const values = { uptime: status.uptime, load: status.cpu_percent ?? status.load };
      const lacking = Object.entries(values).filter(([, value]) => value === undefined);
      return lacking.map(([name]) => `It holds no ${name}.`);
    },
  },
  {
    name: 'networks have names and sound addresses, and are found by their VLAN',
    affects: 'list_networks, and every call that names a network',
    async run(tools) {
      const { rows } = await tools.list<Partial<Network>>('list_networks');
      expectThat(rows.length > 0, 'no network is listed.');
      for (const { name, id, addresses = [] } of rows) {
        expectThat(name && id, `the network ${name ?? id} lacks a name or an id.`);
        expectThat(addresses.every(parseCidr), `${name} has the addresses ${addresses.join(', ')}.`);
      }
      const tagged = rows.find(({ vlan }) => vlan);
      if (!tagged) return;
      const found = await tools.list<Network>('list_networks', { query: `VLAN ${tagged.vlan}` });
      expectThat(
        found.rows.some(({ id }) => id === tagged.id),
        `VLAN ${tagged.vlan} is not found.`,
      );
    },
  },
  {
    name: 'each client is one row',
    affects: 'list_clients, and every call that names a client',
    async run(tools) {
      const { rows } = await tools.list<ClientRow>('list_clients');
      const seen = new Set<string>();
      for (const { mac, ip } of rows) {
        expectThat(parseMac(mac) === mac && (!ip || parseIp(ip)), `a client has the addresses ${mac} and ${ip}.`);
        expectThat(!seen.has(mac), `${mac} is listed twice.`);
        seen.add(mac);
      }
    },
  },
  {
    name: 'a client is found by its name, its address and any spelling of its MAC',
    affects: 'block_client, publish_service and every other call that names a client',
    async run(tools) {
      const { rows } = await tools.list<ClientRow>('list_clients');
      const { mac, name, ip } = rows.find((row) => row.name && row.ip) ?? skip('no client has a name and an address.');
      const bare = mac.replaceAll(':', '');
      const spellings = [bare, bare.replace(/(.{4})(.{4})/, '$1.$2.'), mac.toUpperCase().replaceAll(':', '-')];
      for (const query of [` ${name} `, ip, ...spellings]) {
        const found = await tools.list<ClientRow>('list_clients', { query });
        expectThat(
          found.rows.some((row) => row.mac === mac),
          `${JSON.stringify(query)} does not find ${mac}.`,
        );
      }
    },
  },
  {
    name: 'clients are filtered by the name or the VLAN of a network',
    affects: 'list_clients with a network',
    async run(tools) {
      const { rows } = await tools.list<ClientRow>('list_clients');
      const {
        mac,
        vlan,
        network = '',
      } = rows.find((row) => row.vlan && row.network) ?? skip('no client is on a VLAN.');
      for (const typed of [network, vlan, `vlan ${vlan}`]) {
        const found = (await tools.list<ClientRow>('list_clients', { network: typed })).rows;
        expectThat(
          found.some((row) => row.mac === mac),
          `${mac} is missing from ${typed}.`,
        );
        const stranger = found.find((row) => row.vlan !== vlan && row.network !== network);
        expectThat(!stranger, `${stranger?.mac} is not on ${typed}.`);
      }
    },
  },
  {
    name: 'rules are listed, also for one network',
    affects: 'list_firewall_rules',
    async run(tools) {
      const { rows } = await tools.list<RuleRow>('list_firewall_rules');
      const [network] = await localNetworks(tools);
      const own = await tools.list<RuleRow>('list_firewall_rules', { network: network?.name });
      expectThat(own.total <= rows.length, `${network?.name} has more rules than the device.`);
    },
  },
  {
    name: 'the id of a rule reads that rule',
    affects: 'every change to a rule',
    async run(tools) {
      const rules = await writableRules(tools);
      const stride = Math.ceil(rules.length / RULES_READ);
      for (const { id, resource } of rules.filter((_, index) => index % stride === 0)) {
        const { rows } = await tools.list<RuleRow>('read_resource', { resource, id });
        expectThat(rows.length === 1 && rows[0]?.id === id, `${resource} ${id} gives other rows.`);
      }
    },
  },
  {
    name: 'a mistake is an error, never an empty list',
    affects: 'an agent would take a mistake for "there is none"',
    async run(tools) {
      const [{ resource } = { resource: '' }] = await writableRules(tools);
      const refusal = (what: string, tool: string, args: Record<string, unknown>): Promise<string> =>
        expectRefusal(what, tools.call(tool, args), 'not_found', 'invalid_input');
      const advice = await refusal('a mistyped resource', 'read_resource', { resource: `${resource}z` });
      expectThat(advice.replace(`${resource}z`, '').includes(resource), `${resource} is not suggested.`);
      await refusal('an unknown id', 'read_resource', { resource, id: NO_SUCH });
      await refusal('an unknown field', 'read_resource', { resource, where: { colour: 'red' } });
      await refusal('an unknown log', 'get_logs', { source: 'diary' });
      await refusal('an unknown network', 'list_clients', { network: NO_SUCH });
      expectThat((await tools.list('describe', { name: resource })).total > 3, `${resource} has hardly any fields.`);
    },
  },
  {
    name: 'the log has lines with their times',
    affects: 'get_logs',
    async run(tools) {
      const { rows } = await tools.list<{ time?: string }>('get_logs', { limit: 50 });
      const untimed = rows.find(({ time = '' }) => Number.isNaN(Date.parse(time)));
      expectThat(!untimed, `a line has the time ${JSON.stringify(untimed?.time)}.`);
      return rows.length > 0 ? [] : ['It is empty.'];
    },
  },
  {
    name: 'the health has readings',
    affects: 'diagnose',
    async run(tools) {
      return (await tools.list('diagnose', { check: 'readings' })).total > 0 ? [] : ['It has none.'];
    },
  },
  {
    name: 'the device finds the route to its own address',
    affects: 'diagnose with a target',
    async run(tools) {
      const [network] = await localNetworks(tools);
      const target = network?.addresses[0]?.split('/')[0];
      expectThat((await tools.list('diagnose', { check: 'route', target })).total > 0, `it has none to ${target}.`);
    },
  },
  {
    name: 'a question about access gets a verdict',
    affects: 'check_access, and changes to rules wait for a person',
    async run(tools) {
      const [network] = await localNetworks(tools);
      const question = { from: network?.name, to: 'internet', port: 443 };
      const { verdict, causes = [] } = await tools.call<AccessAnswer>('check_access', question);
      return verdict === 'unknown' ? [`From ${network?.name} to the internet it is unknown:`, ...causes] : [];
    },
  },
  {
    name: 'the network audit runs',
    affects: 'audit_network',
    async run(tools) {
      await tools.list('audit_network');
    },
  },
];

/** One for each resource of the device's catalogue. */
export async function resourceChecks(tools: ToolClient): Promise<Check<void>[]> {
  const { rows } = await tools.list<{ name: string; kind: string }>('describe');
  return rows
    .filter(({ kind }) => kind !== 'action')
    .map(({ name: resource, kind }) => ({
      name: resource,
      affects: 'reading and changing this resource',
      async run() {
        const {
          rows: [row = {}],
        } = await tools
          .list('read_resource', { resource, fields: ['*'], limit: 1 })
          .catch((error: unknown) =>
            kind === 'query' && hasCode(error, 'invalid_input') ? skip('it needs arguments.') : Promise.reject(error),
          );
        for (const field of Object.keys(row).filter((name) => row[name] === REDACTED)) {
          const guess = tools.call('read_resource', { resource, where: { [field]: 'guess' } });
          await expectRefusal(`a filter on the secret ${field}`, guess, 'forbidden');
        }
      },
    }));
}
