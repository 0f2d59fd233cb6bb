import type { Fields } from '../../../model/values.ts';
import { mermaidOf } from '../../../site/view/mermaid.ts';
import { type TopologyNode, topologyOf } from '../../../site/view/topology.ts';
import { ask, toRows } from '../../fan-out.ts';
import type { Rows } from '../../pager.ts';
import type { ToolContext } from '../../tool.ts';
import { bySite } from '../site-view.ts';

const COLUMNS = [
  'site',
  'device',
  'kind',
  'model',
  'ip',
  'online',
  'port',
  'parent',
  'parent_port',
  'evidence',
  'clients',
];
/** More would crowd out the rows, and no chat could draw it. */
const MAX_DRAWN = 80;

function toRow({ name, controller, gear, parent, port, parentPort, evidence, clients }: TopologyNode): Fields {
  const uplinks = gear.uplinks?.join(', ');
  return {
    controller,
    device: name,
    kind: gear.kind,
    model: gear.model,
    ip: gear.ips[0],
    online: gear.up,
    evidence,
    port: uplinks || port,
    parent: uplinks ? 'internet' : parent?.name,
    parent_port: parentPort,
    clients: clients || undefined,
  };
}

export async function topology(context: ToolContext, selector: string | undefined): Promise<Rows> {
  const answers = await ask(context, selector, (driver, call) => driver.gear(call));
  const sites = [...bySite(answers.answers)].map(([site, members]) => ({
    site,
    nodes: topologyOf(members.map(({ controller, result }) => ({ controller: controller.name, gear: result.items }))),
  }));
  const rows = sites.flatMap(({ site, nodes }) =>
    nodes.map((node): Fields => ({ ...toRow(node), site: sites.length > 1 ? site : undefined })),
  );
  const found = { ...toRows(answers, () => ({}), COLUMNS), rows };
  if (rows.some(({ parent }) => !parent))
    found.notes?.push('No device that was asked shows what those without a parent are plugged into.');
  if (rows.length <= MAX_DRAWN) return { ...found, about: { mermaid: mermaidOf(sites) } };
  found.notes?.push(`Only up to ${MAX_DRAWN} devices are drawn: ask for one site or controller.`);
  return found;
}
