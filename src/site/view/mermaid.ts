import type { TopologyNode } from './topology.ts';

/**
 * Text from a device stays text: whatever Mermaid or HTML could read as syntax becomes a space. An entity in its
 * place would add a word to a name, which pseudonyms would then not find.
 */
function label(...parts: (string | false | undefined)[]): string {
  const plain = parts
    .filter(Boolean)
    .map((part) => String(part).replaceAll(/[^\p{L}\p{N}\p{M}\p{Extended_Pictographic} .,:'()/+_@-]/gu, ' '));
  return `"${plain.join('<br>') || ' '}"`;
}

function drawing(nodes: readonly TopologyNode[], prefix: string): string[] {
  const ids = new Map(nodes.map((node, at) => [node, `${prefix}${at + 1}`]));
  return nodes.flatMap((node) => {
    const { name, gear, parent, parentPort, evidence, clients } = node;
    const id = ids.get(node);
    const box = `${id}[${label(name, !gear.up && 'offline', clients > 0 && `${clients} client${clients === 1 ? '' : 's'}`)}]`;
    if (gear.uplinks?.length) return [`${id}i(("Internet")) ---|${label(gear.uplinks.join(', '))}| ${box}`];
    if (!parent) return [box];
    const line = evidence === 'mac_table' ? '-.-' : '---';
    return [`${ids.get(parent)} ${line}${parentPort ? `|${label(parentPort)}|` : ''} ${box}`];
  });
}

/** A flowchart, with a frame for each site if there are several. A link known only from MAC tables is dotted. */
export function mermaidOf(sites: readonly { site: string; nodes: readonly TopologyNode[] }[]): string {
  const lines = sites.flatMap(({ site, nodes }, at) =>
    sites.length === 1
      ? drawing(nodes, 'n')
      : [`subgraph s${at + 1}[${label(site)}]`, ...drawing(nodes, `s${at + 1}n`), 'end'],
  );
  return ['flowchart TD', ...lines].join('\n');
}
