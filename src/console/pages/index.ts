import type { Handler } from '../visit.ts';
import { auditPage } from './audit.ts';
import { acceptDrift, backUpNow, backupPage, backupsPage, comparePage, driftPage } from './backups.ts';
import { approve, changePage, clear, confirmUndo, historyPage, planUndo, reject, waitingPage } from './changes.ts';
import { connectionsPage, revoke } from './connections.ts';
import { allow, consentPage, refuse } from './consent.ts';
import { controllersPage } from './controllers.ts';
import { reveal } from './reveal.ts';

export const PAGES: Record<string, Handler> = {
  '/': waitingPage,
  '/history': historyPage,
  '/changes/:id': changePage,
  '/controllers': controllersPage,
  '/backups': backupsPage,
  '/backups/:id': backupPage,
  '/backups/:id/drift': comparePage,
  '/backups/of/:controller/drift': driftPage,
  '/network{/:controller}': async (visit) => (await import('./network.ts')).networkPage(visit),
  '/connections': connectionsPage,
  '/consent/:uid': consentPage,
  '/audit': auditPage,
};

/** Forms. Each one's address is that of the page it is on, and one word more. */
export const ACTIONS: Record<string, Handler> = {
  '/changes/:id/approve': approve,
  '/changes/:id/reject': reject,
  '/changes/:id/clear': clear,
  '/changes/:id/undo': planUndo,
  '/changes/:id/confirm-undo': confirmUndo,
  '/changes/:id/reveal': reveal,
  '/connections/revoke': revoke,
  '/consent/:uid/allow': allow,
  '/consent/:uid/refuse': refuse,
  '/backups/new': backUpNow,
  '/backups/of/:controller/drift/accept': acceptDrift,
};
