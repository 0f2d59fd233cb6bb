export interface Prompt {
  name: string;
  description: string;
  arguments: { name: string; description: string; required: boolean }[];
  text(args: Record<string, string | undefined>): string;
}

const site = {
  name: 'controller',
  description: 'A controller, site:NAME, tag:NAME or * (the default)',
  required: false,
};

function quoted(typed: string | undefined): string {
  return JSON.stringify(typed || '*');
}

function lastMonth(): string {
  const now = new Date();
  return new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - 1)).toISOString().slice(0, 7);
}

/** The common investigations, as steps that any model can follow. */
export const prompts: readonly Prompt[] = [
  {
    name: 'client_offline',
    description: 'Find out why a client is offline',
    arguments: [{ name: 'client', description: 'Its name, IP or MAC', required: true }, site],
    text: (
      args,
    ) => `Find out why the client ${quoted(args.client)} is offline, on controller ${quoted(args.controller)}.
1. list_clients with it as query: is it known, online or blocked, and on which network, port or access point?
2. get_logs with its MAC as query and since 24h: look for DHCP, Wi-Fi and link events.
3. diagnose with ping to its address, then with health for its port or access point.
4. check_access from it to internet.
Give the most likely cause with its evidence and say what you could not see. Propose a fix, but change nothing.`,
  },
  {
    name: 'exposure',
    description: 'Show what the internet can reach',
    arguments: [site],
    text: (args) => `Show what the internet can reach on controller ${quoted(args.controller)}.
1. audit_network: note port forwards, exposed management and networks that are not isolated.
2. For each exposed address, list_clients to name the device, and check_access from internet to see the deciding rule.
List each exposure, worst first, with the call that would close it. Say what was unknown. Change nothing.`,
  },
  {
    name: 'slow_site',
    description: 'Find out why a site is slow',
    arguments: [site],
    text: (args) => `Find out why controller ${quoted(args.controller)} is slow.
1. diagnose with health, which lists the worst readings first.
2. Follow up the worst: traceroute for WAN loss or latency, list_clients for a top talker, get_logs for a port or radio.
Give the most likely cause with its evidence and say what you could not see. Propose a fix, but change nothing.`,
  },
  {
    name: 'monthly_report',
    description: "Write a site's report for a month",
    arguments: [
      site,
      { name: 'month', description: 'Such as 2027-05; the last whole month by default', required: false },
    ],
    text(args) {
      const month = JSON.stringify(args.month?.trim() || lastMonth());
      return `Write the report of controller ${quoted(args.controller)} for the month ${month}.
Call get_history three times, with that month as both since and until, written like 2027-05:
1. what uptime: each device's and uplink's uptime, outages and time down.
2. what usage: the uplinks' bytes, then the networks and clients that used most.
3. what events, with limit 100: the outages, upgrades, new clients, configuration changes with who made them, and findings.
Then audit_network, for what is open today.
Write one page for the site's owner, with what needs a decision first. Say which figures are sampled, and for how much of the month nothing was watched: that time is neither uptime nor an outage. Change nothing.`;
    },
  },
];
