// What the configuration resolves to, without contacting anything.
import { stringify } from 'yaml';
import type { Config } from '../../config/load.ts';
import { BUILT_IN_POLICY } from '../../config/policy.ts';
import type { Settings } from '../../config/settings.ts';
import { NO_TOKEN } from '../../config/tokens.ts';
import { type Controller, siteOf } from '../../model/controller.ts';
import { formatTable } from '../result-text.ts';
import { endpointsOf, identityName, placeName, trustKind } from './identity.ts';
import { approverWarnings } from './welcome.ts';

function trustWarnings(controller: Controller): string[] {
  return endpointsOf(controller).flatMap((endpoint) => {
    const what = `${controller.name}: the ${identityName(endpoint)} of ${placeName(endpoint)}`;
    const remedy = `Run "gatewarden trust ${controller.name}".`;
    if (trustKind(endpoint) === 'none') return `${what} is not pinned, so it will be refused. ${remedy}`;
    return trustKind(endpoint) === 'insecure' ? `${what} is not verified. ${remedy}` : [];
  });
}

function warningsOf(config: Config): string[] {
  const { warnings, controllers, tokens, jwt } = config;
  return [
    ...warnings,
    ...controllers.flatMap(trustWarnings),
    ...(controllers.length === 0 ? ['there is no controller. Add one with "gatewarden add NAME URL".'] : []),
    ...(tokens.length === 0 && !jwt ? [NO_TOKEN] : []),
    ...approverWarnings(config),
  ];
}

export function overview(config: Config, settings: Settings): object {
  return {
    ok: true,
    config: config.path ?? null,
    state_dir: settings.stateDir,
    audit: settings.audit,
    read_only: settings.readOnly,
    controllers: config.controllers.map((controller) => ({
      name: controller.name,
      type: controller.vendor.type,
      address: controller.vendor.address(controller.settings),
      description: controller.description,
      site: siteOf(controller),
      tags: controller.tags,
      writable: controller.writable,
      writable_resources: controller.writableResources,
      allow: controller.allow,
      roles: controller.roles,
      trunks: controller.trunks,
      timeout_ms: controller.timeoutMs,
      concurrency: controller.concurrency,
      identity: endpointsOf(controller).map((endpoint) => ({
        endpoint: placeName(endpoint),
        trust: trustKind(endpoint),
        fingerprint: endpoint.pinned,
      })),
      settings: controller.settings,
    })),
    tokens: config.tokens.map(({ caller, expiresAt }) => ({ ...caller, expires: expiresAt })),
    jwt: config.jwt,
    built_in_policy: !config.policy,
    policy: config.policy ?? BUILT_IN_POLICY,
    warnings: warningsOf(config),
  };
}

function access({ writable, writableResources, allow }: Controller): string {
  const writes = writableResources ? `writes ${writableResources.join(' ') || 'nothing'}` : 'writable';
  return [writable ? writes : 'read-only', ...allow].join(', ');
}

export function formatOverview(config: Config, settings: Settings): string {
  const controllers = config.controllers.map((controller) => [
    controller.name,
    controller.vendor.type,
    controller.vendor.address(controller.settings),
    endpointsOf(controller).map(trustKind),
    `${controller.timeoutMs / 1000}s`,
    controller.site,
    controller.tags,
    access(controller),
  ]);
  const callers = [
    ...config.tokens.map(({ caller, expiresAt }) => [
      caller.name,
      caller.role,
      caller.controllers,
      expiresAt?.toISOString() ?? 'never',
    ]),
    ...(config.jwt
      ? [
          [
            config.jwt.issuer,
            `by ${config.jwt.roleClaim}`,
            config.jwt.controllersClaim ? `by ${config.jwt.controllersClaim}` : config.jwt.controllers,
            'by exp',
          ],
        ]
      : []),
  ];
  const source = config.path
    ? `${config.path} is valid.`
    : 'There is no config file, so variables define the controllers.';
  return [
    `${source}${settings.readOnly ? ' GATEWARDEN_READ_ONLY forbids every change.' : ''}\nState: ${settings.stateDir}\nAudit: ${settings.audit}`,
    controllers.length > 0 &&
      formatTable(['controller', 'type', 'address', 'trust', 'timeout', 'site', 'tags', 'access'], controllers),
    callers.length > 0 && formatTable(['caller', 'role', 'controllers', 'expires'], callers),
    `${config.policy ? '' : '# The built-in policy\n'}${stringify({ policy: config.policy ?? BUILT_IN_POLICY }).trimEnd()}`,
    warningsOf(config)
      .map((warning) => `Warning: ${warning}`)
      .join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
