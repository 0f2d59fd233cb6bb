import { z } from 'zod';
import { GatewayError } from '../../model/errors.ts';
import { controller, oneOf, text, wholeNumber } from '../arguments.ts';
import { writing } from '../changes/arguments.ts';
import { defineTool } from '../tool.ts';
import { create, onSite } from './objects.ts';

const input = z.strictObject({
  controller,
  name: text.pipe(z.string().min(1).max(64)),
  vlan: wholeNumber(2, 4094).optional(),
  subnet: text.optional(),
  preset: oneOf(['standard', 'iot', 'guest']).optional(),
  ssid: text.optional(),
  passphrase: z.string().optional(),
  ...writing,
});

export const createNetwork = defineTool({
  name: 'create_network',
  description:
    'Make a VLAN with DHCP, DNS, NAT and optional SSID, on a device or site. iot and guest are isolated. vlan, subnet and passphrase are chosen if omitted.',
  effect: 'add',
  input,
  async run(args, context) {
    const { name, vlan, subnet, preset, ssid, passphrase } = args;
    if (!ssid && passphrase) throw new GatewayError('invalid_input', 'a passphrase needs an ssid.');
    const isolation = preset && { isolated: preset !== 'standard', guest: preset === 'guest' };
    const operations = [
      create('network', { name, vlan, subnet, ...isolation }),
      ...(ssid ? [create('wifi', { ssid, passphrase, network: name })] : []),
    ];
    const title = `Create the ${{ standard: '', iot: 'isolated ', guest: 'guest ' }[preset ?? 'standard']}network ${name}${ssid ? ` with the Wi-Fi ${ssid}` : ''}`;
    return onSite(context, 'create_network', args, { operations, title });
  },
});
