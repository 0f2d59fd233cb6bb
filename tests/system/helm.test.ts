import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { simulators } from '../../src/simulators/index.ts';
import type { Simulator } from '../../src/simulators/shared/simulator.ts';
import { examples, withFingerprints } from '../docs/pages.ts';
import { spawnGateway } from '../support/cli.ts';
import { mcpCaller, scratchDirectory, TOKENS } from '../support/gateway.ts';
import { LIST_TOOLS, raw } from '../support/http.ts';
import { CHART, type Cluster, startCluster } from './kubernetes.ts';
import { eventually } from './programs.ts';

const WITH_TOKEN = { secrets: { GATEWARDEN_TOKEN: TOKENS.writer } };
const MONITORING = 'monitoring.coreos.com';
const GATEWAY_API = 'gateway.networking.k8s.io';

let cluster: Cluster;
let firewall: Simulator;

/** Stands in for an add-on's definition, without its schema. */
async function define(group: string, kind: string) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  await cluster.api('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
    metadata: { name: `${plural}.${group}`, annotations: { 'api-approved.kubernetes.io': 'unapproved, a stand-in' } },
    spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
  });
  await eventually(() => cluster.api(`/apis/${group}/v1/${plural}`));
}

beforeAll(async () => {
  [cluster, firewall] = await Promise.all([startCluster(), simulators.opnsense({})]);
  await Promise.all([
    define(MONITORING, 'ServiceMonitor'),
    define(MONITORING, 'PrometheusRule'),
    define(GATEWAY_API, 'HTTPRoute'),
  ]);
});
afterAll(() => Promise.all([cluster.close(), firewall.close()]));

/** A namespace that admits only restricted pods. */
async function namespace(name: string) {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await cluster.api('/api/v1/namespaces', { metadata: { name, labels } });
  const api = (group: string, path: string, body?: object) =>
    cluster.api(`${group ? `/apis/${group}` : '/api'}/v1/namespaces/${name}/${path}`, body);
  await api('', 'serviceaccounts', { metadata: { name: 'default' } });
  const helm = (args: string[], values?: object) => cluster.helm([...args, '--namespace', name], values);
  const install = (values: object) => helm(['upgrade', '--install', 'gatewarden', CHART], values);
  const deployment = async () => (await api('apps', 'deployments/gatewarden')).spec;
  const secret = async (secretName: string) =>
    Object.entries<string>((await api('', `secrets/${secretName}`)).data).map(([key, value]) => [key, atob(value)]);

  /** Has the API server admit the pod, then runs its command here, with its volumes and variables under a folder. */
  async function runPod() {
    const { template } = await deployment();
    const { spec } = await api('', 'pods', { ...template, metadata: { ...template.metadata, generateName: 'pod-' } });
    const [container] = spec.containers;
    expect(container.args).toEqual(['serve']);
    expect(spec.enableServiceLinks).toBe(false);

    const root = scratchDirectory();
    const mounted = new RegExp(
      `(?<=^| )(?:${container.volumeMounts.map(({ mountPath }) => mountPath).join('|')})/`,
      'g',
    );
    const moved = (text: string) => text.replaceAll(mounted, `${root}$&`);
    for (const { name: volume, mountPath } of container.volumeMounts) {
      mkdirSync(join(root, mountPath), { recursive: true });
      const source = spec.volumes.find((one) => one.name === volume).secret;
      for (const [key, text] of source ? await secret(source.secretName) : [])
        writeFileSync(join(root, mountPath, key), moved(text));
    }
    const gateway = await spawnGateway(root, {
      ...Object.fromEntries(await secret(container.envFrom[0].secretRef.name)),
      ...Object.fromEntries(container.env.map((variable) => [variable.name, moved(variable.value)])),
    });
    onTestFinished(async () => {
      await gateway.stop();
      rmSync(root, { recursive: true });
    });
    for (const { httpGet } of [container.livenessProbe, container.readinessProbe])
      expect((await raw(gateway.url + httpGet.path)).status).toBe(200);
    return gateway;
  }
  return { api, helm, install, deployment, runPod };
}

test('the chart passes its linter', async () => {
  expect(await cluster.helm(['lint', '--strict', CHART], WITH_TOKEN)).toContain('0 chart(s) failed');
});

test.each([
  [{}, 'No token, no service'],
  [{ ...WITH_TOKEN, replicaCount: 2 }, 'Several replicas need a database'],
  [{ ...WITH_TOKEN, database: { existingSecret: 'db' } }, 'GATEWARDEN_STATE_KEY'],
  [{ ...WITH_TOKEN, existingSecret: 'mine' }, 'Keep one of them'],
  [{ ...WITH_TOKEN, persistence: { enabled: false } }, 'would lose the journal'],
  [{ existingSecret: 'mine', database: { existingSecret: 'db' }, audit: 'file' }, 'needs the volume'],
  [{ ...WITH_TOKEN, ingress: { enabled: true } }, 'needs ingress.host'],
  [{ ...WITH_TOKEN, ingress: { enabled: true, host: 'mcp.example.com' } }, 'in clear'],
  [{ ...WITH_TOKEN, metrics: { serviceMonitor: { enabled: true } } }, 'secrets.METRICS_TOKEN'],
  [{ ...WITH_TOKEN, httpRoute: { enabled: true } }, 'needs httpRoute.host'],
  [{ ...WITH_TOKEN, httpRoute: { enabled: true, host: 'a.example', parentRefs: [{ name: 'edge' }] } }, 'in clear'],
  [{ ...WITH_TOKEN, replicas: 2 }, "'replicas' not allowed"],
  [{ ...WITH_TOKEN, controllers: { fw: { type: 'opnsense', writeable: true } } }, "'writeable' not allowed"],
  [{ ...WITH_TOKEN, config: { polcy: [] } }, "'polcy' not allowed"],
])('rendering refuses %j', async (values, message) => {
  await expect(cluster.helm(['template', CHART], values)).rejects.toThrow(message);
});

test('with a Secret of its own, the installed gateway applies a change', async () => {
  const { api, helm, install, deployment, runPod } = await namespace('home');
  const stringData = {
    GATEWARDEN_TOKEN: TOKENS.writer,
    FW_KEY: firewall.entry.api_key,
    'fw-secret': firewall.entry.api_secret,
  };
  await api('', 'secrets', { metadata: { name: 'mine' }, stringData });
  const fw = {
    ...firewall.entry,
    api_key: { env: 'FW_KEY' },
    api_secret: { file: '/secrets/fw-secret' },
    writable: true,
  };
  const values = { existingSecret: 'mine', controllers: { fw } };
  expect(await install(values)).toContain('claude mcp add --transport http gatewarden http://127.0.0.1:3714/mcp');

  const caller = mcpCaller((await runPod()).url, TOKENS.writer);
  expect((await caller.call('block_domains', { domains: ['games.example'] })).status).toBe('applied');
  expect(JSON.stringify(firewall.snapshot())).toContain('games.example');

  const before = await deployment();
  expect(before.strategy.type).toBe('Recreate');
  await install(values);
  expect((await deployment()).template).toEqual(before.template);
  await install({ ...values, controllers: { fw: { ...fw, writable: false } } });
  expect((await deployment()).template).not.toEqual(before.template);

  await install({ ...values, replicaCount: 2, database: { existingSecret: 'db', key: 'uri' } });
  const replicated = await deployment();
  expect(replicated).toMatchObject({ replicas: 2, strategy: { type: 'RollingUpdate' } });
  expect(replicated.template.spec.containers[0].env).toEqual(
    expect.arrayContaining([
      { name: 'GATEWARDEN_AUDIT', value: 'stdout' },
      { name: 'GATEWARDEN_DATABASE_URL', valueFrom: { secretKeyRef: { name: 'db', key: 'uri' } } },
    ]),
  );

  await helm(['uninstall', 'gatewarden']);
  expect((await api('', 'persistentvolumeclaims/gatewarden')).metadata.deletionTimestamp).toBeUndefined();
});

test('with every option on, its own names are allowed and Prometheus has a token', async () => {
  const { api, install, runPod } = await namespace('edge');
  const notes = await install({
    secrets: { GATEWARDEN_TOKEN: TOKENS.writer, METRICS_TOKEN: TOKENS.reader },
    ingress: { enabled: true, host: 'mcp.example.com', tlsSecret: 'certificate' },
    metrics: { serviceMonitor: { enabled: true }, prometheusRule: { enabled: true, labels: { release: 'ours' } } },
    networkPolicy: { enabled: true },
    podDisruptionBudget: { enabled: true },
    clusterDomain: 'cluster.example',
  });
  expect(notes).toContain('https://mcp.example.com/mcp');
  await api('networking.k8s.io', 'networkpolicies/gatewarden');
  await api('policy', 'poddisruptionbudgets/gatewarden');
  const rules = await api(MONITORING, 'prometheusrules/gatewarden');
  expect(rules).toMatchObject({
    metadata: { labels: { release: 'ours' } },
    spec: { groups: [{ name: 'gatewarden' }] },
  });

  const { url } = await runPod();
  const statusFor = async (host: string) =>
    (await raw(`${url}/mcp`, { token: TOKENS.writer, headers: { host }, body: LIST_TOOLS })).status;
  const ingress = (await api('networking.k8s.io', 'ingresses/gatewarden')).spec.rules[0].host;
  for (const host of [
    ingress,
    'gatewarden',
    'gatewarden.edge:3714',
    'gatewarden.edge.svc',
    'gatewarden.edge.svc.cluster.example',
  ])
    expect(await statusFor(host), host).toBe(200);
  expect(await statusFor('other.example.com')).toBe(403);

  const [{ path, authorization }] = (await api(MONITORING, 'servicemonitors/gatewarden')).spec.endpoints;
  const { data } = await api('', `secrets/${authorization.credentials.name}`);
  expect((await raw(url + path, { token: atob(data[authorization.credentials.key]) })).status).toBe(200);
  expect((await raw(url + path)).status).toBe(401);
});

test('the Tailscale example is admitted as restricted, with a route and common labels', async () => {
  const { api, install, deployment } = await namespace('tailnet');
  await install({
    ...parse(readFileSync(join(CHART, 'examples/tailscale.yaml'), 'utf8')),
    httpRoute: { enabled: true, host: 'mcp.example.com', parentRefs: [{ name: 'edge', sectionName: 'https' }] },
    config: { oauth: true },
    commonLabels: { team: 'net', tier: 'all', 'app.kubernetes.io/name': 'other' },
    podLabels: { tier: 'pod' },
  });
  const { template } = await deployment();
  const pod = await api('', 'pods', { ...template, metadata: { ...template.metadata, generateName: 'pod-' } });
  expect(pod.spec.initContainers).toMatchObject([{ name: 'tailscale', restartPolicy: 'Always' }]);
  expect(pod.metadata.labels).toMatchObject({ team: 'net', tier: 'pod', 'app.kubernetes.io/name': 'gatewarden' });
  expect(pod.spec.containers[0].env).toContainEqual({
    name: 'GATEWARDEN_PUBLIC_URL',
    value: 'https://mcp.example.com',
  });

  const route = await api(GATEWAY_API, 'httproutes/gatewarden');
  const paths = route.spec.rules[0].matches.map(({ path }) => path.value);
  expect(paths).toEqual(expect.arrayContaining(['/mcp', '/oauth', '/.well-known/oauth-authorization-server']));
  for (const object of [route, await api('', 'services/gatewarden'), await api('', 'secrets/gatewarden-config')])
    expect(object.metadata.labels).toMatchObject({ team: 'net', tier: 'all' });
});

test('the network policy admits what the values turn on, unless it is spelt out', async () => {
  const { api, install } = await namespace('fenced');
  const admitted = async (values: object, policy: object = {}) => {
    await install({ existingSecret: 'mine', ...values, networkPolicy: { enabled: true, ...policy } });
    const { ingress, egress } = (await api('networking.k8s.io', 'networkpolicies/gatewarden')).spec;
    const out = egress
      .slice(1)
      .map(({ to = [], ports = [] }) =>
        [...to.map(({ ipBlock }) => ipBlock.cidr), ...ports.map(({ port, protocol }) => port ?? protocol)].join(' '),
      );
    return { from: ingress?.[0].from, out: out.sort() };
  };
  const PRIVATE = '10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7';
  expect(await admitted({})).toEqual({ from: [{ podSelector: {} }], out: [PRIVATE] });

  const values = {
    ingress: { enabled: true, host: 'mcp.example.com', tlsSecret: 'certificate' },
    database: { existingSecret: 'db' },
    extraContainers: [{ name: 'tunnel', image: 'tunnel' }],
    controllers: {
      local: { type: 'unifi', url: '192.168.1.1:8443' },
      direct: { type: 'opnsense', url: 'https://203.0.113.7:4443/ui', ssh: { port: 2200 } },
      six: { type: 'routeros', host: '2001:db8::1', proxy: false },
      jumped: {
        type: 'unifi',
        url: 'a.example:1',
        jump: { host: 'hop.example', port: 2222, username: 'u' },
        access: { token: 't' },
      },
      proxied: { type: 'routeros', host: '198.51.100.9' },
      sidecar: { type: 'opnsense', url: 'b.example:2', proxy: { url: 'socks5://127.0.0.1:1055' }, ssh: { port: 3 } },
    },
    config: {
      defaults: { routeros: { proxy: 'http://me:secret@198.51.100.1:3128' } },
      webhooks: [{ url: 'http://ntfy.example/alerts' }, { url: { env: 'HOOK' } }],
      jwt: { issuer: 'https://id.example:9443/realms/a', audience: 'gatewarden' },
    },
  };
  const elsewhere = ['198.51.100.1/32 3128', '2001:db8::1/128 22', '203.0.113.7/32 2200', '203.0.113.7/32 4443'];
  expect(await admitted(values)).toEqual({
    from: [{ namespaceSelector: {} }],
    out: [PRIVATE, ...elsewhere, '2222', '443', '5432', '80', '9443', 'UDP'].sort(),
  });
  const extraEgress = [{ ports: [{ port: 7 }] }];
  expect(await admitted(values, { from: [], egress: [], extraEgress })).toEqual({ from: undefined, out: ['7'] });
});

test('the examples in the manual install, each on top of those before it', async () => {
  const { install } = await namespace('manual');
  const blocks = examples('yaml').filter(({ page }) => page === 'docs/kubernetes.md');
  expect(blocks).not.toEqual([]);
  const values = {};
  for (const { text } of blocks) await install(Object.assign(values, parse(withFingerprints(text))));
});
