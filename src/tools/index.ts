import { auditNetwork } from './audit/audit-network.ts';
import { changeTools } from './changes/index.ts';
import { getHistory } from './history/get-history.ts';
import { jobTools } from './jobs/index.ts';
import { checkAccess } from './reads/check-access.ts';
import { describe } from './reads/describe.ts';
import { diagnose } from './reads/diagnose.ts';
import { getLogs } from './reads/get-logs.ts';
import { getStatus } from './reads/get-status.ts';
import { listClients } from './reads/list-clients.ts';
import { listControllers } from './reads/list-controllers.ts';
import { listFirewallRules } from './reads/list-firewall-rules.ts';
import { listNetworks } from './reads/list-networks.ts';
import { readResource } from './reads/read-resource.ts';
import type { Tool } from './tool.ts';

/** In the order of `tools/list`, which clients cache. */
export const tools: readonly Tool[] = [
  listControllers,
  getStatus,
  listNetworks,
  listClients,
  listFirewallRules,
  getLogs,
  getHistory,
  diagnose,
  describe,
  readResource,
  checkAccess,
  auditNetwork,
  ...jobTools,
  ...changeTools,
];
