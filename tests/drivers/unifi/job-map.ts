// The 141 jobs of the widest single-vendor UniFi server, under its names, each as a call here or a reason why not.
import { expect } from 'vitest';
import { create, LAPTOP, NAS, remove, type TestSite, update, WEB_SERVER } from './support.ts';

export interface Job {
  names: string[];
  /** The kind of site that it needs. */
  needs?: 'zones' | 'legacy' | 'protect' | 'access';
  /** Makes the call and checks its effect. */
  run?: (site: TestSite) => Promise<unknown>;
  cannot?: string;
}

type Lazy<T> = T | ((site: TestSite) => T);
const of = <T>(value: Lazy<T>, site: TestSite): T => (typeof value === 'function' ? (value as any)(site) : value);
const job = (names: string, run: Job['run'], needs?: Job['needs']): Job => ({ names: names.split(' '), run, needs });
const cannot = (names: string, reason: string): Job => ({ names: names.split(' '), cannot: reason });
const having = (fields: object) => expect.arrayContaining([expect.objectContaining(fields)]);

const shows = (tool: string, args: Lazy<object>, row: object) => async (site: TestSite) =>
  expect(await site.gw.rows(tool, of(args, site))).toEqual(having(row));
const reads = (resource: string, row: object, where?: object) => shows('read_resource', { resource, where }, row);

/** The list, and then its row by id. */
const details = (resource: string, row: object) => async (site: TestSite) => {
  const rows = await site.read(resource);
  const [detail] = await site.read(resource, {
    id: rows.find((one) => expect.objectContaining(row).asymmetricMatch(one)).id,
  });
  expect(detail).toMatchObject(row);
};

const calls = (tool: string, args: Lazy<object>, collection: string, doc: object) => (site: TestSite) =>
  site.roundTrip(tool, of(args, site), () => expect(site.sim.collection(collection)).toEqual(having(doc)), {
    repeats: !JSON.stringify(of(args, site)).includes('x_pass'),
  });
const writes = (collection: string, operation: Lazy<any>, doc?: object) => (site: TestSite) =>
  calls('change_resources', { operations: [of(operation, site)] }, collection, doc ?? of(operation, site).fields)(site);
const edits = (resource: string, collection: string, name: string, fields: object, doc?: object) =>
  writes(collection, (site: TestSite) => update(resource, site.id(collection, name), fields), doc);

const deletes =
  (resource: string, collection: string, name: string, first: Lazy<object[]> = []) =>
  (site: TestSite) => {
    const operations = [...of(first, site), remove(resource, site.id(collection, name))];
    return site.roundTrip(
      'change_resources',
      { operations },
      () => expect(site.find(collection, name)).toBeUndefined(),
      { repeats: false },
    );
  };

/** For an object that the sample site lacks. */
const withOwn = (operation: object, run: (site: TestSite) => Promise<unknown>) => async (site: TestSite) => {
  const made = await site.change(operation);
  await run(site);
  await site.undo(made);
};

const commands = (action: string, args: object, cmd: string) => async (site: TestSite) => {
  expect(await site.act(action, args)).toMatchObject({ status: 'applied' });
  expect(site.sim.state.commands.at(-1)).toMatchObject({ cmd });
};

const radio = (fields: object, stored = fields) =>
  writes('device', update('radio', 'Hall AP/na', fields), { radio_table: having({ radio: 'na', ...stored }) });

const setsCamera = (action: string, args: object, stored: object) => (site: TestSite) =>
  site.roundTrip(
    'run_action',
    { action, args: { camera: 'garden', ...args } },
    () => expect(site.sim.protect!.state.cameras[1]).toMatchObject(stored),
    { repeats: !('name' in args) },
  );

const pictures = (resource: string, where: (site: TestSite) => Promise<object>) => async (site: TestSite) => {
  const { content } = await site.gw.reply('read_resource', { resource, where: await where(site) });
  const image = content.find((part: any) => part.type === 'image');
  expect([image.mimeType, Buffer.from(image.data, 'base64').readUInt16BE()]).toEqual(['image/jpeg', 0xffd8]);
};

const lab = create('network', { name: 'Lab', vlan: 60, ip_subnet: '10.1.60.1/24' });
const spareGroup = create('firewall_group', { name: 'Spare', group_type: 'port-group', group_members: ['81'] });
const spareProfile = create('port_profile', { name: 'Spare', poe_mode: 'off' });
const policy = { name: 'No telnet', action: 'BLOCK', protocol: 'tcp' };
const TRAFFIC_RULE = 'No games on the guest network';
const TRAFFIC_ROUTE = 'Streaming through the VPN';

export const JOBS: Job[] = [
  job(
    'list_devices get_device_stats get_gateway_stats',
    details('network.device', { name: 'Gateway', status: 'online', cpu: 7.4 }),
  ),
  job('rename_device', writes('device', update('device', '02:75:01:00:00:03', { name: 'Lobby AP' }))),
  job('restart_device', commands('system.reboot', { device: 'Hall AP' }, 'restart')),
  job('locate_device', commands('network.device.locate', { device: 'Switch' }, 'set-locate')),
  job('get_device_radios', reads('network.radio', { device: 'Hall AP', 'live.channel': 44 })),
  job('set_radio_channel', radio({ channel: 36, ht: 40 })),
  job('set_radio_tx_power', radio({ tx_power: 12 }, { tx_power: 12, tx_power_mode: 'custom' })),
  job('set_radio_min_rssi', radio({ min_rssi: -75 }, { min_rssi: -75, min_rssi_enabled: true })),

  job('list_networks', shows('list_networks', {}, { name: 'IoT', vlan: 20 })),
  job('get_network_details get_wan_ipv6', details('network.network', { name: 'Internet 1', wan_type_v6: 'disabled' })),
  job('create_vlan', writes('networkconf', lab, { name: 'Lab', vlan_enabled: true, dhcpd_start: '10.1.60.6' })),
  job('update_vlan', edits('network', 'networkconf', 'IoT', { vlan: 21 })),
  job('delete_vlan', withOwn(lab, deletes('network', 'networkconf', 'Lab'))),
  job(
    'set_wan_ipv6',
    edits('network', 'networkconf', 'Internet 1', {
      wan_type_v6: 'dhcpv6',
      ipv6_wan_delegation_type: 'pd',
      wan_dhcpv6_pd_size: 56,
    }),
  ),
  job(
    'set_lan_ipv6',
    edits('network', 'networkconf', 'LAN', {
      ipv6_interface_type: 'static',
      ipv6_subnet: 'fd00:1::1/64',
      ipv6_ra_enabled: true,
    }),
  ),

  job('list_wlans', reads('network.wlan', { name: 'Home' })),
  job(
    'create_wlan',
    writes('wlanconf', create('wlan', { name: 'Den', x_passphrase: 'correct horse', networkconf_id: 'LAN' }), {
      name: 'Den',
      x_passphrase: 'correct horse',
      ap_group_mode: 'all',
    }),
  ),
  job('update_wlan', edits('wlan', 'wlanconf', 'Home', { hide_ssid: true })),
  job('delete_wlan', deletes('wlan', 'wlanconf', 'Home IoT')),
  job('list_ap_groups', reads('network.ap_group', { name: 'All APs', read_only: true })),
  job('get_guest_portal', reads('network.guest_access', { portal_enabled: false })),
  job(
    'set_guest_portal',
    writes('setting', update('guest_access', undefined, { portal_enabled: true, portal_customized_title: 'Welcome' })),
  ),

  job('list_firewall_rules', shows('list_firewall_rules', {}, { description: 'Block IoT mail', port: 'Mail ports' })),
  job(
    'create_firewall_rule',
    writes(
      'firewallrule',
      create('firewall_rule', {
        name: 'No telnet',
        ruleset: 'LAN_IN',
        action: 'drop',
        protocol: 'tcp',
        dst_port: '23',
      }),
    ),
    'legacy',
  ),
  job('update_firewall_rule', edits('firewall_rule', 'firewallrule', 'Block IoT mail', { logging: true }), 'legacy'),
  job('delete_firewall_rule', deletes('firewall_rule', 'firewallrule', 'Block IoT to LAN'), 'legacy'),
  job('list_firewall_zones', reads('network.firewall_zone', { zone_key: 'hotspot' }), 'zones'),
  job('list_firewall_policies', reads('network.firewall_policy', { name: 'Allow LAN to IoT' }), 'zones'),
  job(
    'create_firewall_policy',
    writes(
      'firewall-policies',
      create('firewall_policy', {
        ...policy,
        source: { zone_id: 'Internal' },
        destination: { zone_id: 'External', port: 23 },
      }),
      policy,
    ),
    'zones',
  ),
  job(
    'update_firewall_policy',
    edits('firewall_policy', 'firewall-policies', 'Block IoT mail', { enabled: false }),
    'zones',
  ),
  job('delete_firewall_policy', deletes('firewall_policy', 'firewall-policies', 'Block IoT mail'), 'zones'),
  job('list_firewall_groups get_firewall_group_details', details('network.firewall_group', { name: 'Mail ports' })),
  job('create_firewall_group', writes('firewallgroup', spareGroup)),
  job(
    'update_firewall_group',
    edits('firewall_group', 'firewallgroup', 'Mail ports', { group_members: ['25', '2525'] }),
  ),
  job('delete_firewall_group', withOwn(spareGroup, deletes('firewall_group', 'firewallgroup', 'Spare'))),

  job(
    'set_port_state',
    writes('device', update('port', 'Switch/12', { forward: 'disabled' }), {
      port_overrides: having({ port_idx: 12, forward: 'disabled' }),
    }),
  ),
  job('list_port_profiles', reads('network.port_profile', { name: 'Cameras' })),
  job('create_port_profile', writes('portconf', spareProfile)),
  job('update_port_profile', edits('port_profile', 'portconf', 'Cameras', { poe_mode: 'off' })),
  job('delete_port_profile', withOwn(spareProfile, deletes('port_profile', 'portconf', 'Spare'))),
  job(
    'list_port_forwards audit_open_ports',
    shows('list_firewall_rules', {}, { action: 'dnat', port: '8443', to: '10.1.1.100:443' }),
  ),
  job(
    'create_port_forward',
    writes('portforward', create('port_forward', { name: 'SSH', dst_port: 2222, fwd: '10.1.1.100', fwd_port: 22 }), {
      dst_port: '2222',
      fwd_port: '22',
    }),
  ),
  job('update_port_forward', edits('port_forward', 'portforward', 'NAS HTTPS', { enabled: false })),
  job('delete_port_forward', deletes('port_forward', 'portforward', 'NAS HTTPS')),

  job('list_dhcp_leases', reads('network.lease', { mac: LAPTOP })),
  job(
    'create_static_dhcp_lease',
    writes('user', create('reservation', { mac: '02-00-00-AA-BB-CC', fixed_ip: '10.1.20.9', name: 'plug' }), {
      mac: '02:00:00:aa:bb:cc',
      name: 'plug',
      use_fixedip: true,
    }),
  ),
  job('update_static_dhcp_lease', writes('user', update('reservation', NAS, { fixed_ip: '10.1.1.9' }))),
  job('delete_static_dhcp_lease', (site) =>
    site.roundTrip(
      'change_resources',
      { operations: [remove('reservation', NAS)] },
      () => expect(site.find('user', 'nas').use_fixedip).toBe(false),
      { repeats: false },
    ),
  ),
  job(
    'list_dynamic_dns get_dynamic_dns_details',
    details('network.dynamic_dns', { service: 'dyndns', x_password: '[redacted]' }),
  ),
  job(
    'create_dynamic_dns',
    writes(
      'dynamicdns',
      create('dynamic_dns', { service: 'duckdns', host_name: 'b.example.net', login: 'me', x_password: 'duck-secret' }),
    ),
  ),
  job('update_dynamic_dns', edits('dynamic_dns', 'dynamicdns', 'site1.example.net', { login: 'other' })),
  job('delete_dynamic_dns', deletes('dynamic_dns', 'dynamicdns', 'site1.example.net')),
  job('list_content_filters get_content_filter_details', details('network.content_filter', { name: 'Guest filter' })),
  job(
    'update_content_filter',
    edits('content_filter', 'content-filtering', 'Guest filter', { block_list: ['a.example', 'b.example'] }),
  ),
  job('delete_content_filter', deletes('content_filter', 'content-filtering', 'Guest filter')),

  job('list_routes get_route_details', details('network.route', { name: 'Lab' })),
  job(
    'create_route',
    writes(
      'routing',
      create('route', { name: 'Shed', 'static-route_network': '172.17.0.0/24', 'static-route_nexthop': '10.1.1.3' }),
    ),
  ),
  job('update_route', edits('route', 'routing', 'Lab', { 'static-route_distance': 5 })),
  job('delete_route', deletes('route', 'routing', 'Lab')),
  job(
    'list_traffic_rules get_traffic_rule_details',
    details('network.traffic_rule', { description: TRAFFIC_RULE }),
    'legacy',
  ),
  job(
    'create_traffic_rule',
    writes(
      'trafficrules',
      create('traffic_rule', {
        description: 'Bedtime',
        action: 'BLOCK',
        matching_target: 'INTERNET',
        target_devices: [{ type: 'CLIENT', client_mac: LAPTOP }],
      }),
    ),
    'legacy',
  ),
  job(
    'update_traffic_rule toggle_traffic_rule',
    edits('traffic_rule', 'trafficrules', TRAFFIC_RULE, { enabled: true }),
    'legacy',
  ),
  job(
    'list_traffic_routes get_traffic_route_details',
    details('network.traffic_route', { description: TRAFFIC_ROUTE }),
  ),
  job(
    'update_traffic_route toggle_traffic_route',
    edits('traffic_route', 'trafficroutes', TRAFFIC_ROUTE, { enabled: true }),
  ),

  job('list_clients', shows('list_clients', {}, { name: 'nas', via: 'Switch port 9' })),
  job('get_client_stats', reads('network.active_client', { signal: -54 }, { mac: LAPTOP })),
  job('get_client_sessions', reads('network.client_session', { mac: LAPTOP }, { mac: LAPTOP, since: '2d' })),
  job('list_top_talkers', reads('network.top_talker', { name: 'nas' }, { count: 1, by: 'bytes' })),
  job('update_clients', writes('user', update('client', LAPTOP, { name: 'Work laptop', note: 'on loan' }))),
  job(
    'block_client quarantine_client',
    calls('block_client', { client: 'laptop' }, 'user', { mac: LAPTOP, blocked: true }),
  ),
  job(
    'unblock_client',
    withOwn(
      update('client', LAPTOP, { blocked: true }),
      calls('run_action', { action: 'network.client.unblock', args: { mac: LAPTOP } }, 'user', {
        mac: LAPTOP,
        blocked: false,
      }),
    ),
  ),
  job('reconnect_client', commands('network.client.reconnect', { mac: '02:5e:01:00:00:01' }, 'kick-sta')),

  job('get_site_health', reads('network.health', { subsystem: 'www', status: 'ok' })),
  job('get_wan_status', reads('network.wan', { state: 'ACTIVE' })),
  job(
    'get_system_info get_console_info get_console_firmware',
    reads('network.sysinfo', { version: expect.any(String), update_available: false }),
  ),
  job('get_console_health', shows('get_status', {}, { cpu_percent: 7.4, memory_percent: 52.1 })),
  job('get_anomalies', reads('network.anomaly', { anomaly: 'USER_HIGH_WIFI_RETRIES' })),
  job('list_events', shows('get_logs', {}, { message: 'laptop connected to Hall AP.' })),
  job('list_alarms', shows('get_logs', { source: 'alarms' }, { severity: expect.stringContaining('high') })),
  job('trigger_speedtest', commands('network.speedtest.run', {}, 'speedtest')),
  job('get_speedtest_results', reads('network.speedtest', { xput_download: 898 })),

  job('get_threat_management', reads('network.ips', { ips_mode: 'ips' })),
  job('set_threat_management', writes('setting', update('ips', undefined, { ips_mode: 'ids' }))),
  job('list_threat_detections', shows('get_logs', { source: 'threats' }, { origin: 'security' })),
  job('list_honeypots', reads('network.honeypot', { ip_address: '10.1.1.5' })),
  job(
    'create_honeypot',
    writes('setting', create('honeypot', { network_id: 'IoT', ip_address: '10.1.20.5' }), {
      honeypot: [
        expect.objectContaining({ ip_address: '10.1.1.5' }),
        expect.objectContaining({ ip_address: '10.1.20.5', version: 'v4' }),
      ],
    }),
  ),
  job('delete_honeypot', (site) =>
    site.roundTrip(
      'change_resources',
      { operations: [remove('honeypot', '10.1.1.5')] },
      () => expect(site.find('setting', 'ips').honeypot).toEqual([]),
      { repeats: false },
    ),
  ),
  job('get_teleport_config', reads('network.teleport', { enabled: false })),
  job(
    'set_teleport_enabled',
    writes('setting', update('teleport', undefined, { enabled: true }), { key: 'teleport', enabled: true }),
  ),

  job(
    'create_iot_network',
    calls('create_network', { name: 'Sensors', vlan: 50, preset: 'iot', ssid: 'Sensors' }, 'networkconf', {
      vlan: 50,
      network_isolation_enabled: true,
    }),
  ),
  job(
    'create_guest_network',
    calls('create_network', { name: 'Cafe', vlan: 51, preset: 'guest', ssid: 'Cafe' }, 'networkconf', {
      vlan: 51,
      purpose: 'guest',
    }),
  ),
  job(
    'provision_homelab_service',
    calls(
      'publish_service',
      { client: WEB_SERVER, hostname: 'www.home.arpa', port: 443, wan_port: 443 },
      'portforward',
      { fwd: '10.1.1.105', dst_port: '443' },
    ),
  ),
  job('backup_config audit_network_drift restore_config', async ({ gw, sim, id }) => {
    const before = sim.snapshot();
    const backup = await gw.call('create_backup');
    sim.edit('wlanconf', id('wlanconf', 'Home'), { hide_ssid: true });
    expect(JSON.stringify(await gw.call('list_backups', { id: backup.id, diff: 'live' }))).toContain('hide_ssid: true');
    await gw.call('restore_backup', { id: backup.id });
    expect(sim.snapshot()).toEqual(before);
  }),
  job('confirm_destructive_action', async (site) => {
    const plan = await site.plan(remove('static_dns', site.id('static-dns', 'media.home.arpa')));
    expect(site.find('static-dns', 'media.home.arpa')).toBeDefined();
    await site.gw.call('apply_change', { id: plan.id });
    expect(site.find('static-dns', 'media.home.arpa')).toBeUndefined();
  }),

  job('list_cameras get_camera', details('protect.camera', { name: 'Garden' }), 'protect'),
  job(
    'get_snapshot',
    pictures('protect.snapshot', async () => ({ camera: 'Front door' })),
    'protect',
  ),
  job(
    'list_motion_events',
    reads('protect.event', { type: 'motion', camera: 'Front door' }, { type: 'motion' }),
    'protect',
  ),
  job(
    'list_smart_detections',
    reads('protect.event', { smartDetectTypes: ['person'] }, { object: 'Person' }),
    'protect',
  ),
  job(
    'get_event_thumbnail',
    pictures('protect.thumbnail', async (site) => ({ event: (await site.read('protect.event'))[0].id })),
    'protect',
  ),
  job('list_recordings', reads('protect.recording', { camera: 'Garden', start: expect.any(String) }), 'protect'),
  job(
    'list_doorbell_messages',
    reads('protect.nvr', { doorbellSettings: expect.objectContaining({ customMessages: ['Back soon'] }) }),
    'protect',
  ),
  job(
    'set_camera_recording_mode',
    setsCamera('protect.set_recording_mode', { mode: 'detections' }, { recordingSettings: { mode: 'detections' } }),
    'protect',
  ),
  job(
    'set_camera_privacy_mode',
    setsCamera('protect.set_privacy', { enabled: true }, { privacyZones: [{ name: 'Privacy mode' }] }),
    'protect',
  ),
  job(
    'set_motion_sensitivity',
    setsCamera('protect.set_sensitivity', { sensitivity: 80 }, { motionZones: [{ sensitivity: 80 }] }),
    'protect',
  ),
  job(
    'provision_camera',
    setsCamera(
      'protect.provision',
      { name: 'Yard', mode: 'never', sensitivity: 10 },
      { name: 'Yard', recordingSettings: { mode: 'never' } },
    ),
    'protect',
  ),

  job('list_doors get_door', details('access.door', { name: 'Server room' }), 'access'),
  job('list_door_groups', reads('access.door_group', { name: 'All Locations' }), 'access'),
  job('list_access_policies get_access_policy', details('access.policy', { name: 'Staff' }), 'access'),
  job(
    'list_credentials get_credential',
    details('access.credential', { type: 'nfc_card', holder: 'Reception Staff' }),
    'access',
  ),
  job(
    'audit_expiring_credentials',
    reads('access.expiring_credential', { holder: 'Lift Contractor' }, { days: 7 }),
    'access',
  ),
  job('list_visitors get_visitor', details('access.visitor', { first_name: 'Lift' }), 'access'),
  job(
    'list_access_events get_recent_access_events',
    reads('access.event', { door: 'Main entrance', result: 'ACCESS' }, { since: '1h' }),
    'access',
  ),
  job(
    'list_failed_access_attempts',
    reads('access.failed_attempt', { door: 'Server room', result: 'BLOCKED' }),
    'access',
  ),
  job('summarize_access_activity', reads('access.activity', { name: 'Server room', granted: 1, denied: 1 }), 'access'),
  job('list_access_devices get_access_device', details('access.device', { alias: 'Main entrance hub' }), 'access'),
  job('list_access_users', reads('access.user', { first_name: 'Reception' }), 'access'),
  cannot(
    'get_access_system_info',
    "Access's developer API has no route for it; access.device lists the hubs and readers.",
  ),
];
