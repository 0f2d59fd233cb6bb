import type { Command } from 'commander';
import { readEnvironment, variable } from '../config/environment.ts';
import { lastConfig, realGateways } from '../config/running.ts';

/** They read no config, or are started by a program whose user would not see which one they took. */
const WITHOUT_FALLBACK = ['demo', 'simulate', 'stdio'];

/** Where a command finds no config, it takes that of the running gateway, or else the last one, and says so. */
export async function fallBackToKnownConfig(command: Command): Promise<void> {
  const { env } = process;
  const { config, url, save } = command.opts<{ config?: string; url?: string; save?: boolean }>();
  if (config ?? url) return;
  if (WITHOUT_FALLBACK.includes(command.name()) || (command.name() === 'token' && !save)) return;
  const { configPath, variables } = readEnvironment(env, process.cwd());
  if (configPath || variable(variables, 'GATEWARDEN_URL')) return;

  const running = realGateways(env);
  const last = lastConfig(env);
  const known = running.length === 0 || running.some((one) => one.config === last) ? last : running[0]?.config;
  if (!known) return;
  const [{ vendors }, { hostVariable }] = await Promise.all([
    import('../drivers/index.ts'),
    import('../config/variables.ts'),
  ]);
  if (vendors.some((vendor) => variable(variables, hostVariable(vendor)))) return;
  env.GATEWARDEN_CONFIG = known;
  console.error(`Using ${known}, ${running.length > 0 ? 'as the running gateway does' : 'as before'}.`);
}
