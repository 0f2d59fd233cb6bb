import { deviceOf } from '../../changes/plan.ts';
import { type Controller, siteOf } from '../../model/controller.ts';
import { fractionOf } from './schedule.ts';

/** By device: the entry that it is polled through. A writable one gives the fuller backups. */
export function devicesOf(controllers: readonly Controller[]): Map<string, Controller> {
  const devices = new Map<string, Controller>();
  for (const controller of controllers) {
    const known = devices.get(deviceOf(controller));
    if (!known || (controller.writable && !known.writable)) devices.set(deviceOf(controller), controller);
  }
  return devices;
}

/** Whole sites, by rendezvous hashing: when a replica comes or goes, only its own share moves. */
export function shareOf(devices: ReadonlyMap<string, Controller>, self: string, peers: readonly string[]): Set<string> {
  const rivals = peers.filter((peer) => peer !== self);
  const isOurs = (site: string): boolean =>
    rivals.every((peer) => fractionOf(`${peer} ${site}`) <= fractionOf(`${self} ${site}`));
  return new Set([...devices].filter(([, controller]) => isOurs(siteOf(controller))).map(([device]) => device));
}
