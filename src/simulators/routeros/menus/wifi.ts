import type { Router } from '../device/router.ts';
import type { Row, Values } from '../device/table.ts';
import type { Release } from '../release.ts';
import { failure } from '../script/errors.ts';
import { shortDuration } from '../script/time.ts';
import { type MenuSpecs, pairs, yesNo } from './spec.ts';
import * as t from './types.ts';

/** Where the menus of the newer Wi-Fi family are. */
export function modernWifiPath(release: Release): string {
  return release.since('7.13') ? 'interface/wifi' : 'interface/wifiwave2';
}

function checkKeyLength(values: Values): void {
  for (const [name, key] of Object.entries(values)) {
    const isKey = /passphrase$|pre-shared-key$/.test(name) && key !== '';
    if (isKey && (key.length < 8 || key.length > 64)) throw failure(`${name} must be 8 to 64 characters long`);
  }
}

/** Radios cannot be added: a new interface is a virtual one on top of a radio. */
function checkInterface(values: Values, _router: Router, previous?: Values): void {
  if (!previous && !values['master-interface'] && !values['radio-mac']) throw failure('master-interface is required');
  checkKeyLength(values);
}

/** What an interface takes from its profiles. Each level's own values outrank those of the profiles that it names. */
function inherited(router: Router, path: string, own: Values): Values {
  const profile = (kind: string, name = ''): [string, string][] =>
    Object.entries(router.table(`${path}/${kind}`).withKeyOf({ name })?.values ?? {}).map(([field, value]) => [
      field.includes('.') ? field : `${kind}.${field}`,
      value,
    ]);
  const configuration = profile('configuration', own.configuration);
  const above = Object.fromEntries(configuration);
  const kinds = ['security', 'datapath', 'channel'];
  return Object.fromEntries([
    ...kinds.flatMap((kind) => profile(kind, above[`configuration.${kind}`])),
    ...configuration,
    ...kinds.flatMap((kind) => profile(kind, own[kind])),
  ]);
}

/** How long a client has been connected, and the bytes sent to it and received from it since. */
function association({ values, since = 0 }: Row, router: Router): Values {
  const { down, up } = router.meters.read(values['mac-address'] ?? '', { down: 48_000_000, up: 3_000_000 });
  const seconds = Math.floor((router.clock.now() - Math.max(since, router.bootedAt)) / 1000);
  return { uptime: shortDuration(seconds * 1000), bytes: `${down},${up}` };
}

function modernSpecs(path: string, release: Release): MenuSpecs {
  const profiles = {
    security: t.reference(`${path}/security`),
    datapath: t.reference(`${path}/datapath`),
    channel: t.reference(`${path}/channel`),
    'datapath.bridge': t.orWord(t.reference('interface/bridge'), 'none'),
    'datapath.vlan-id': t.orWord(t.vlanId, 'none'),
  };
  return {
    [path]: {
      interfaceType: 'wifi',
      types: {
        ...profiles,
        configuration: t.reference(`${path}/configuration`),
        'master-interface': t.reference(path),
        'configuration.ssid': t.text,
      },
      defaults: pairs('disabled=yes arp-timeout=auto l2mtu=1560'),
      summary: 'name master-interface configuration.mode configuration.ssid',
      prepare: checkInterface,
      live: ({ values }) => ({ master: yesNo(!values['master-interface']), bound: yesNo(values.bound !== 'no') }),
      // Before 7.15 only the menu actual-configuration showed these.
      inherits: ({ values }, router) => (release.since('7.15') ? inherited(router, path, values) : {}),
    },
    [`${path}/configuration`]: { types: { ...profiles, ssid: t.text }, prepare: checkKeyLength },
    [`${path}/provisioning`]: {
      types: {
        'master-configuration': t.reference(`${path}/configuration`),
        'slave-configurations': t.listOf(t.reference(`${path}/configuration`)),
        'supported-bands': t.listOf(t.plainText),
      },
    },
    [`${path}/capsman`]: { defaults: pairs('enabled=no') },
    [`${path}/radio`]: { types: { local: t.bool }, volatile: true },
    [`${path}/security`]: { prepare: checkKeyLength },
    [`${path}/datapath`]: { types: { bridge: profiles['datapath.bridge'], 'vlan-id': profiles['datapath.vlan-id'] } },
    [`${path}/registration-table`]: {
      summary: 'interface ssid mac-address uptime signal',
      volatile: true,
      live: association,
    },
  };
}

const legacySpecs: MenuSpecs = {
  'interface/wireless': {
    interfaceType: 'wlan',
    types: {
      'security-profile': t.reference('interface/wireless/security-profiles'),
      'master-interface': t.reference('interface/wireless'),
      mode: t.oneOf('ap-bridge bridge station station-bridge station-pseudobridge station-wds wds-slave'),
      'vlan-mode': t.oneOf('no-tag use-service-tag use-tag'),
      'vlan-id': t.vlanId,
    },
    defaults: pairs(`disabled=yes mtu=1500 arp=enabled mode=ap-bridge ssid=MikroTik security-profile=default
      hide-ssid=no default-authentication=yes default-forwarding=yes vlan-mode=no-tag vlan-id=1 wps-mode=push-button`),
    prepare: checkInterface,
  },
  'interface/wireless/security-profiles': {
    types: {
      mode: t.oneOf('none dynamic-keys static-keys-optional static-keys-required'),
      'authentication-types': t.listOf(t.oneOf('wpa-psk wpa2-psk wpa-eap wpa2-eap')),
      'unicast-ciphers': t.listOf(t.oneOf('tkip aes-ccm')),
      'group-ciphers': t.listOf(t.oneOf('tkip aes-ccm')),
    },
    defaults: pairs(`mode=none authentication-types= unicast-ciphers=aes-ccm group-ciphers=aes-ccm wpa-pre-shared-key=
      wpa2-pre-shared-key= supplicant-identity=MikroTik management-protection=disabled management-protection-key=`),
    builtIn: [pairs('name=default default=yes')],
    prepare: checkKeyLength,
  },
  'interface/wireless/registration-table': {
    types: { ap: t.bool },
    summary: 'interface mac-address ap signal-strength tx-rate uptime',
    live: association,
    volatile: true,
  },
};

export function wifiSpecs(release: Release): MenuSpecs {
  return { ...modernSpecs(modernWifiPath(release), release), ...legacySpecs };
}
