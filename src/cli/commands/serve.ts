import type { Command } from 'commander';
import type { LoadResult } from '../../config/running.ts';
import { type ListenFlags, parseHostFlag, parsePortFlag } from '../flags.ts';
import { keepHeapSmall } from '../heap.ts';
import { untilStopped } from '../signals.ts';

async function serve({ config, ...overrides }: ListenFlags & { config?: string }): Promise<void> {
  const stopped = untilStopped();
  const [{ startGateway }, { announceGateway }, { approverWarnings, banner }] = await Promise.all([
    import('../gateway.ts'),
    import('../../config/running.ts'),
    import('../setup/welcome.ts'),
  ]);
  // A gateway that cannot start leaves no note, so the first load is told only afterwards.
  let latest: LoadResult | undefined;
  let onLoad = (load: LoadResult): void => void (latest = load);
  const gateway = await startGateway({ config, overrides, onLoad: (load) => onLoad(load) });
  onLoad = announceGateway(process.env, { cwd: process.cwd() });
  if (latest) onLoad(latest);
  keepHeapSmall();
  const { log, fleet, settings } = gateway.runtime;
  log.info({ url: `${gateway.url}/mcp`, controllers: fleet.controllers.length }, 'listening');
  if (fleet.controllers.length === 0) log.warn('There is no controller yet. Add one with "gatewarden add NAME URL".');
  for (const warning of approverWarnings(gateway.runtime.config())) log.warn(warning);
  if (process.stderr.isTTY) console.error(banner(settings.publicUrl ?? gateway.url, gateway.runtime.config()));
  process.on('SIGHUP', () => gateway.runtime.reload());
  await stopped;
  log.info('draining');
  await gateway.close();
}

export function register(program: Command): void {
  program
    .command('serve')
    .description('Serve MCP over Streamable HTTP at /mcp')
    .option('--config <file>', 'the config file')
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)', parseHostFlag)
    .option('--port <number>', 'the port to listen on (default: 3714)', parsePortFlag)
    .action(serve);
}
