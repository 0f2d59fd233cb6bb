import { HATCH_ACTIONS } from '../../../model/driver.ts';
import { ANYTHING, type Facts, FLAG, integer, MAC, NAME, oneOf, TEXT } from './facts.ts';
import type { ActionEntry } from './resource.ts';

export const RECORDING_MODE = oneOf('always', 'never', 'detections', 'schedule', 'adaptive');

function action(name: string, summary: string, required: Facts, optional: Facts = {}): ActionEntry {
  return { name, kind: 'action', summary, facts: { ...required, ...optional }, required: Object.keys(required) };
}

const device = TEXT;
const camera = TEXT;
const sensitivity = integer(0, 100);

export const ACTIONS: ActionEntry[] = [
  action('system.reboot', 'Restart a device (name or MAC), and see it come back', { device }),
  action(
    'firmware.upgrade',
    'Install the firmware on offer for a device, or for all, from the edge to the gateway, and verify the version',
    {},
    { device, version: TEXT },
  ),
  {
    ...action('network.device.locate', "Flash a device's LED, or stop it", { device }, { enabled: FLAG }),
    defaults: { enabled: true },
  },
  action('network.port.power_cycle', 'Cut and restore the PoE power of a switch port', { device, port: integer(1) }),
  action('network.client.block', 'Block (quarantine) a client and disconnect it', { mac: MAC }),
  action('network.client.unblock', 'Let a blocked client back in', { mac: MAC }),
  action('network.client.reconnect', 'Kick a Wi-Fi client, so that it connects again', { mac: MAC }),
  action('network.speedtest.run', 'Run a WAN speed test on the gateway, and give its result', {}),
  action('protect.set_recording_mode', 'Set when a camera records', { camera, mode: RECORDING_MODE }),
  action('protect.set_privacy', "Black out a camera's whole picture, or show it again", { camera, enabled: FLAG }),
  action('protect.set_sensitivity', "Set the sensitivity of all of a camera's motion zones", { camera, sensitivity }),
  action(
    'protect.provision',
    'Set up a camera as one change: name, recording mode, motion sensitivity, privacy',
    { camera },
    { name: NAME, mode: RECORDING_MODE, sensitivity, privacy: FLAG },
  ),
];

/** Offered through its own tool, so the catalogue does not list it. */
export const RAW_CALL = action(
  HATCH_ACTIONS.raw_api_call,
  'Any request within this site; {site} in the path stands for it',
  { method: oneOf('GET', 'POST', 'PUT', 'PATCH', 'DELETE'), path: TEXT },
  { body: ANYTHING },
);
