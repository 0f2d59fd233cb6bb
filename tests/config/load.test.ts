import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { FIREWALL, load, messageFrom, OTHER_TOKEN, refusal, TOKEN, workspace } from './support.ts';

const PIN = 'ab'.repeat(32);
const sha256 = (text: string) => createHash('sha256').update(text).digest();

describe('controllers', () => {
  it('are read-only, with a deadline, unless told', () => {
    expect(load(FIREWALL).controllers).toMatchObject([
      { name: 'fw', writable: false, tags: [], allow: [], timeoutMs: 20_000, concurrency: 4 },
    ]);
  });

  it('take common keys as people type them', () => {
    const keys = `    tags: Home, LAB, home\n    writable: Yes\n    timeout: 1m 30s\n    concurrency: '2'\n    allow: RAW_API_CALL\n`;
    expect(load(FIREWALL.replace('opnsense', 'OPNsense') + keys).controllers).toMatchObject([
      { tags: ['home', 'lab'], writable: true, timeoutMs: 90_000, concurrency: 2, allow: ['raw_api_call'] },
    ]);
  });

  it('are never writable on a read-only gateway', () => {
    expect(load(`${FIREWALL}    writable: true\n`, { GATEWARDEN_READ_ONLY: '1' }).controllers[0].writable).toBe(false);
  });

  it('take their own keys, then the defaults of their type, then the common ones', () => {
    const { controllers } = load(`
defaults: { timeout: 5s, tags: [all], routeros: { username: gw, password: shared-password, timeout: 6s } }
${FIREWALL}  one: { type: routeros, host: r1.example.net }
  two: { type: routeros, host: r2.example.net, username: own, timeout: 7s }
`);
    expect(controllers.map(({ timeoutMs, tags, settings }: any) => [timeoutMs, tags, settings.username])).toEqual([
      [5000, ['all'], undefined],
      [6000, ['all'], 'gw'],
      [7000, ['all'], 'own'],
    ]);
  });

  it('read secrets from variables and from files beside the config file', () => {
    const yaml = FIREWALL.replace('the-key', '{ env: FW_KEY }').replace('the-secret', '{ file: secrets/fw }');
    const { load } = workspace(
      { 'etc/gw.yaml': yaml, 'etc/secrets/fw': '\uFEFFfrom-file\r\n', '.env': 'FW_KEY=from-env' },
      { GATEWARDEN_CONFIG: 'etc/gw.yaml', GATEWARDEN_TOKEN: TOKEN },
    );
    expect(load().secrets.map((secret: any) => secret.reveal())).toEqual(['from-env', 'from-file', TOKEN]);
    expect(JSON.stringify(load())).not.toMatch(/from-env|from-file/);
  });

  it.each(['007', '1e5', '0x10', '1.50', '12345678901234567890123', '42'])('keep the password %s as typed', (typed) => {
    expect(load(FIREWALL.replace('the-secret', typed)).controllers[0].settings.apiSecret.reveal()).toBe(typed);
  });

  it('get a new revision with a new secret, and only then', () => {
    const revision = (key: string) =>
      load(FIREWALL.replace('the-key', '{ env: KEY }'), { KEY: key }).controllers[0].revision;
    expect(revision('one')).toBe(revision('one'));
    expect(revision('one')).not.toBe(revision('two'));
  });

  it('load by the hundred, through anchors, in the order of the file', () => {
    const names = Array.from({ length: 500 }, (_, index) => (index % 2 ? `r${index}` : `${1000 - index}`));
    const entries = names.map((name) => `  ${name}: { <<: *router, host: h${name}.example.net }`);
    const { controllers } = load(
      `x-router: &router { type: routeros, username: gw, password: pw }\ncontrollers:\n${entries.join('\n')}`,
    );
    expect(controllers.map(({ name }: any) => name)).toEqual(names);
  });

  it('are the same with a BOM and CRLF', () => {
    expect(load(`\uFEFF${FIREWALL.replaceAll('\n', '\r\n')}`).controllers[0].revision).toBe(
      load(FIREWALL).controllers[0].revision,
    );
  });

  it('are read with CR line ends, and with an empty description', () => {
    expect(load(`# mine\n${FIREWALL}    description:\n`.replaceAll('\n', '\r')).controllers).toMatchObject([
      { name: 'fw', description: undefined },
    ]);
  });

  it.each(['', '# nothing yet\n', 'controllers:\ntokens:\n'])('may be absent: %j', (yaml) => {
    expect(load(yaml).controllers).toEqual([]);
  });
});

describe('faults', () => {
  it.each([
    ['    writeable: true', 'controllers.yaml:7: controllers.fw.writeable: unknown key. Did you mean writable?'],
    ['    tls:\n      fingerprnt: x', ':8: controllers.fw.tls.fingerprnt: unknown key. Did you mean fingerprint?'],
    ['    verify_ssl: false', 'controllers.fw.verify_ssl: unknown key. Known here: url, api_key'],
    ['    timeout: 20', 'controllers.fw.timeout: must be a time with its unit'],
    ['    timeout: 9d', 'at most 1h'],
    ['    writable:', 'controllers.fw.writable: has no value.'],
    ['    roles: [router, swich]', 'roles[1]: must be one of router, switch, wifi. Did you mean switch?'],
    ['    tags: ["tag:home"]', 'leave out "tag:"'],
    ['    tags: { a: b }', 'must be a list'],
    [`    tls: { insecure: true, fingerprint: ${PIN} }`, 'takes only one of'],
    ['    tls: { ca_file: controllers.yaml }', 'holds no certificate'],
    ['    url: again', 'controllers.yaml:7:5: not valid YAML: this key is already set'],
    ['    tags:\u00A0[a]', ':7:1: not valid YAML: this line has a no-break space'],
    ['\ttags: [a]', 'spaces, not tabs'],
    ['  FW: { type: unifi, url: a, api_key: b }', 'only in letter case'],
    ['  my fw: { type: unifi, url: a, api_key: b }', 'a name has up to 63'],
    ['  r: { type: routeros, host: a, username: b, password: c, allow: [raw_api_call] }', 'has no raw_api_call'],
    ['  r: { type: router-os }', 'Did you mean routeros?'],
    ['  r: { type: routeros, host: a, password: c }', ':7: controllers.r.username: is missing.'],
    ['  r:', 'must be a map with "type"'],
    ['token: {}', ':7: token: unknown key. Did you mean tokens?'],
    [
      'defaults: { opnsense: { tls: { insecure: maybe } } }',
      ':7: defaults.opnsense.tls.insecure: must be true or false.',
    ],
    ['defaults: { unifi: { api_kee: x } }', ':7: defaults.unifi.api_kee: unknown key. Did you mean api_key?'],
    ['policy:\n  - { match: { controller: fww }, effect: allow }', ':8: policy[0].match: this rule can match nothing'],
    ['policy:', 'policy: must be a list'],
    ['x-a: &a [*a]', 'must name an anchor'],
  ])('in %j are named with their line', (added, message) => {
    expect(refusal(`${FIREWALL}${added}\n`)).toContain(message);
  });

  it('are all shown at once, up to a limit', () => {
    const entries = Array.from({ length: 30 }, (_, index) => `  c${index}: {}`);
    const lines = refusal(`controllers:\n${entries.join('\n')}`).split('\n');
    expect(lines.slice(-2)).toEqual(['controllers.yaml:21: controllers.c19.type: is missing.', '… and 10 more.']);
  });

  it.each([
    '"hunter2',
    '"hunter2\\q"',
    '*hunter2',
    '!hunter2',
    '&hunter2',
    '@hunter2',
    '|hunter2',
    'a: hunter2',
    '[hunter2]',
    '{hunter2}',
    '{ env: hunter2 }',
    '{ file: "hunter2+abc=" }',
    '{{ hunter2 }}',
    '${hunter2}',
    'x\n    api_secret:hunter2',
    'x\n    ssh: { password: abc,hunter2 }',
    'x\n    ssh: { password:hunter2 }',
    'x\n    tls: hunter2',
    'x\n    timeout: hunter2',
  ])('never quote the secret in %j', (typed) => {
    const message = refusal(FIREWALL.replace('the-secret', typed));
    expect(message).toMatch(/^controllers.yaml:\d/);
    expect(message).not.toContain('hunter2');
  });

  it('suggest a variable that is set', () => {
    expect(refusal(FIREWALL.replace('the-key', '{ env: FW_KEY }'), { FW_KEYS: 'x' })).toContain(
      'the variable FW_KEY is not set, in the environment or in .env. Did you mean FW_KEYS?',
    );
  });

  it('come quickly for a file that is too large, too deep or explodes', () => {
    const levels = Array.from(
      { length: 12 },
      (_, n) => `x-${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`).join(', ')}]`,
    );
    expect(refusal(`x-0: &a0 [a]\n${levels.join('\n')}`)).toContain('aliases repeat');
    expect(refusal(`x-a: ${'['.repeat(50_000)}${']'.repeat(50_000)}`)).toContain('nested');
    expect(refusal('#'.repeat(9 * 2 ** 20))).toContain('larger than the limit');
    expect(refusal('- a list')).toContain('must be a map');
  });

  it('include a named file that is missing or a directory', () => {
    expect(workspace({}, { GATEWARDEN_CONFIG: 'gone.yaml' }).load).toThrow('there is no such file');
    expect(workspace({ 'controllers.yaml/x': '' }).load).toThrow('it is a directory');
  });
});

describe('callers', () => {
  it('come from the file and the two variables', () => {
    const yaml = `${FIREWALL}tokens:
  ci: { hash: "SHA256:${sha256('x').toString('hex')}", role: Read, controllers: fw, expires: 2099-12-31, pseudonyms: yes }`;
    const everything = { controllers: ['*'], pseudonyms: false };
    expect(load(yaml, { GATEWARDEN_TOKEN: TOKEN, GATEWARDEN_APPROVER_TOKEN: OTHER_TOKEN }).tokens).toEqual([
      { caller: { name: 'default', role: 'write', ...everything }, digest: sha256(TOKEN) },
      { caller: { name: 'approver', role: 'approve', ...everything }, digest: sha256(OTHER_TOKEN) },
      {
        caller: { name: 'ci', role: 'read', controllers: ['fw'], pseudonyms: true },
        digest: sha256('x'),
        expiresAt: new Date('2099-12-31T00:00:00Z'),
      },
    ]);
  });

  it.each([
    'short',
    'a'.repeat(40),
    'abcdefghij'.repeat(4),
    'please-change-me-before-you-deploy',
    `Bearer ${TOKEN}`,
    `sha256:${PIN}`,
  ])('may not use %s', (token) => {
    const message = refusal('', { GATEWARDEN_TOKEN: token });
    expect(message).toMatch(/^GATEWARDEN_TOKEN: .*"gatewarden token"/);
    expect(message).not.toContain(token);
  });

  it.each([
    [`a: { hash: ${sha256(TOKEN).toString('hex')}, role: approve }`, 'is the same token as GATEWARDEN_TOKEN'],
    [`default: { token: ${OTHER_TOKEN}, role: read }`, 'taken by GATEWARDEN_TOKEN'],
    [`stdio: { token: ${OTHER_TOKEN}, role: read }`, 'taken by the caller'],
    [`"jwt:alice": { token: ${OTHER_TOKEN}, role: read }`, 'a name has'],
    [`a: { token: ${OTHER_TOKEN} }`, 'role: is missing'],
    [`a: { token: ${OTHER_TOKEN}, role: read, controllers: }`, 'must be a list'],
    [`a: { token: ${OTHER_TOKEN}, role: read, expires: 2027-02-30 }`, 'must be a date'],
    [`a: { token: ${OTHER_TOKEN}, role: read, expires: 01/02/2028 }`, 'must be a date'],
    [`a: { hash: ${OTHER_TOKEN}, role: read }`, '64 hex digits'],
    ['a: { role: read }', 'needs either "token" or "hash"'],
    [`${OTHER_TOKEN}: read`, 'is a token'],
  ])('refuse %s', (entry, expected) => {
    const message = refusal(`tokens:\n  ${entry}`, { GATEWARDEN_TOKEN: TOKEN });
    expect(message).toContain(expected);
    expect(message).not.toContain(OTHER_TOKEN);
  });

  it('are warned of when they have expired or can see nothing', () => {
    const { warnings } = load(
      `${FIREWALL}tokens:\n  a: { token: ${TOKEN}, role: read, controllers: [fww], expires: 2020-01-01 }`,
    );
    expect(warnings).toEqual([expect.stringContaining('expired'), expect.stringContaining('Did you mean fw?')]);
  });

  it('may bring a JWT, whose issuer is kept to the letter', () => {
    expect(load('jwt: { issuer: "https://id.example.net/", audience: gw, roles: { read: viewer } }').jwt).toMatchObject(
      {
        issuer: 'https://id.example.net/',
        roleClaim: 'scope',
        roles: { read: 'viewer', write: 'gatewarden:write' },
        controllers: ['*'],
      },
    );
  });

  it.each([
    ['issuer: "http://id.example.net"', 'must use https://'],
    ['issuer: "https://id.example.net", algorithms: [HS256]', 'must be one of RS256'],
    ['issuer: "https://id.example.net", roles: { write: x, approve: x }', 'a different value for each role'],
    ['issuer: "https://id.example.net", controllers: [a], controllers_claim: b', 'only one of'],
  ])('refuse a JWT section with %s', (keys, message) => {
    expect(refusal(`jwt: { audience: gw, ${keys} }`)).toContain(message);
  });
});

describe('without a file', () => {
  const firewall = { OPNSENSE_HOST: 'fw.example.net/', OPNSENSE_API_KEY: 'key', OPNSENSE_API_SECRET: 'secret' };

  it('variables define one controller of each type', () => {
    const { cwd, load } = workspace(
      { key: 'from-file\n' },
      {
        ...firewall,
        OPNSENSE_FINGERPRINT: PIN,
        OPNSENSE_WRITABLE: 'TRUE',
        ROUTEROS_HOST: 'ssh://r.example.net:2222',
        ROUTEROS_USERNAME: 'gw',
        ROUTEROS_PRIVATE_KEY_FILE: 'key',
        UNIFI_HOST: 'https://u.example.net:8443',
        UNIFI_API_KEY_FILE: 'key',
        UNIFI_PORT: 'tcp://10.0.0.1:8443',
      },
    );
    expect(load()).toMatchObject({
      warnings: [],
      controllers: [
        {
          name: 'opnsense',
          writable: true,
          settings: { url: 'https://fw.example.net', tls: { fingerprint: expect.stringMatching(/^SHA256:AB:/) } },
        },
        { name: 'routeros', writable: false, settings: { port: 2222, keyPath: join(cwd, 'key') } },
        { name: 'unifi', writable: false },
      ],
    });
  });

  it.each([
    [{ OPNSENSE_API_KEY: '' }, 'OPNSENSE_API_KEY: is missing.'],
    [{ OPNSENSE_FINGERPRINT: 'x' }, 'OPNSENSE_FINGERPRINT: is not a SHA-256'],
    [{ OPNSENSE_WRITABLE: 'maybe' }, 'OPNSENSE_WRITABLE: must be true or false.'],
    [{ OPNSENSE_API_KEY_FILE: 'x' }, 'are both set'],
    [{ ROUTEROS_HOST: 'r', ROUTEROS_USERNAME: 'gw' }, 'ROUTEROS_PASSWORD'],
  ])('faults name the variable: %j', (variables, message) => {
    expect(messageFrom(workspace({}, { ...firewall, ...variables }).load)).toContain(message);
  });

  it('variables without effect are warned of', () => {
    expect(workspace({}, { ...firewall, OPNSENSE_VERIFY_SSL: 'false', UNIFI_URL: 'u' }).load().warnings).toEqual([
      expect.stringContaining('OPNSENSE_VERIFY_SSL is ignored'),
      expect.stringContaining('UNIFI_URL is ignored, because UNIFI_HOST is not set.'),
    ]);
    expect(load(FIREWALL, firewall).warnings).toEqual([expect.stringMatching(/^OPNSENSE_HOST, .* are ignored/)]);
    const peers = { UNIFI_VERIFY_SSL: 'false', MCP_UNIFI_READONLY: 'true', MIKROTIK_HOST: 'r' };
    expect(load(FIREWALL, peers).warnings).toEqual([
      expect.stringContaining('MIKROTIK_HOST is ignored'),
      expect.stringMatching(/^UNIFI_VERIFY_SSL, MCP_UNIFI_READONLY are ignored.*gatewarden trust/),
    ]);
  });
});
