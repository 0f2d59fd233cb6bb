import type { SiteRole } from '../../../model/controller.ts';
import type { SiteDriver } from '../../../model/translators.ts';
import { isEnabled, isSet } from '../script/rows.ts';
import type { Session } from '../script/session.ts';
import { accessPoints, isRouter, readTopology, type Topology } from '../views/topology.ts';
import { clientBlockTranslator } from './client-block.ts';
import { dnsRecordTranslator } from './dns-record.ts';
import { domainBlockTranslator } from './domain-block.ts';
import { forwardTranslator } from './forward.ts';
import { groupTranslator, readGroupNames } from './group.ts';
import { networkTranslator } from './network.ts';
import { portTranslator } from './port.ts';
import { reservationTranslator } from './reservation.ts';
import { ruleTranslator } from './rule.ts';
import { settingsTranslator } from './settings.ts';
import { moveLimits, speedLimitTranslator } from './speed-limit.ts';
import { wifiTranslator } from './wifi.ts';
import { linkTranslator, vpnPeerTranslator, vpnServerTranslator } from './wireguard.ts';

function rolesOf(topology: Topology): SiteRole[] {
  const plays: Record<SiteRole, boolean> = {
    router: isRouter(topology),
    switch: topology.bridges.some((bridge) => isSet(bridge, 'vlan-filtering')),
    wifi: accessPoints(topology).some(({ row, isCap }) => isEnabled(row) && !isCap),
  };
  return (['router', 'switch', 'wifi'] as const).filter((role) => plays[role]);
}

export function routerosSite(session: Session): SiteDriver {
  return {
    roles: async (call) => rolesOf(await readTopology(session, call)),
    async addressGroups(call) {
      const { ip, ipv6 } = await readGroupNames(session, { ...call, earlier: [] });
      return [...new Set([...ip, ...ipv6])];
    },
    lacksPortGroups: true,
    translators: {
      network: networkTranslator(session),
      wifi: wifiTranslator(session),
      port: portTranslator(session),
      reservation: reservationTranslator(session, moveLimits),
      dns_record: dnsRecordTranslator(session),
      group: groupTranslator(session),
      rule: ruleTranslator(session),
      forward: forwardTranslator(session),
      domain_block: domainBlockTranslator(session),
      client_block: clientBlockTranslator(session),
      speed_limit: speedLimitTranslator(session),
      vpn_server: vpnServerTranslator(session),
      vpn_peer: vpnPeerTranslator(session),
      link: linkTranslator(session),
      settings: settingsTranslator(session),
    },
  };
}
