// A program: simulated devices at one address of the namespace it runs in, which its parent steers by messages.
import { execFileSync } from 'node:child_process';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { simulators } from '../../src/simulators/index.ts';

const [address] = process.argv.slice(2);
const devices = new Map<string, any>();

const commands = {
  /** Simulators listen on loopback only, so each of their ports is repeated on the site's address. */
  async start(name: string, vendor: keyof typeof simulators) {
    const device = await simulators[vendor]();
    const { url, port, ssh } = device.entry as any;
    for (const one of [url ? new URL(url).port : port, ssh?.port].filter(Boolean).map(Number))
      createServer((near) => pipeline(near, connect(one, '127.0.0.1'), near, () => {})).listen(one, address);
    devices.set(name, device);
    return device.entry;
  },
  snapshot: (name: string) => devices.get(name).snapshot(),
  /** Its next write, that of `text`, takes effect, and the command runs before it can answer. */
  onWrite(name: string, text: string, [program, ...args]: string[]) {
    const { faults, entry } = devices.get(name);
    // Over SSH a backup's files are writes too.
    const match = entry.url ? undefined : new RegExp(text);
    faults.inject({ kind: 'hang_after', on: 'write', match, onStrike: () => execFileSync(program!, args) });
  },
};

process.on('message', async ({ id, command, args }: any) => {
  process.send!({ id, result: await (commands as any)[command](...args) });
});
process.on('disconnect', () => process.exit());
