import { Release } from '../release.ts';
import { showFasttrack } from './editing.ts';
import type { Router } from './router.ts';

const LOST_AT_BOOT = ['log', 'system/history', 'system/script/job'];

export function boot(router: Router): void {
  const { board } = router;
  if (board.pendingVersion) router.release = new Release(board.pendingVersion);
  board.firmware = board.pendingFirmware ?? board.firmware;
  Object.assign(board, { pendingVersion: undefined, pendingFirmware: undefined, update: {} });
  for (const path of LOST_AT_BOOT) router.tables.delete(path);
  for (const path of ['ip/firewall/filter', 'ip/firewall/address-list', 'ipv6/firewall/address-list']) {
    const table = router.table(path);
    for (const row of table.rows) if (row.values.dynamic === 'yes') table.delete(row);
  }
  // A router with a flash directory keeps nothing outside it.
  for (const name of router.files.find('flash') ? router.names('file') : []) {
    if (!/^flash(\/|$)/.test(name)) router.files.remove(name);
  }
  showFasttrack(router);
  router.globals.clear();
  router.meters.reset();
  router.bootedAt = router.clock.now();
  router.up = true;
  router.log('system,info', 'router rebooted');
  router.scheduler.restart();
  router.changed();
}

/** Ends every session, script and alarm. */
export function powerOff(router: Router): void {
  router.up = false;
  router.boots++;
  router.dropSessions();
  router.clock.cancelAll();
  router.changed();
}

/** `whileDown` runs between going down and coming up. */
export function reboot(router: Router, whileDown?: () => void): void {
  powerOff(router);
  whileDown?.();
  const { boots } = router;
  setTimeout(() => router.boots === boots && boot(router), router.board.rebootMs).unref();
}
