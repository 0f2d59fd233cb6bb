// Three network namespaces that reach nothing else: gateway - hop - site. Only the hop's programs lead across.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI } from '../support/cli.ts';
import { scratchDirectory } from '../support/gateway.ts';
import { startProgram } from './programs.ts';

const PLACES = ['gateway', 'hop', 'site'] as const;
type Place = (typeof PLACES)[number];

/** Only the hop can look it up. */
export const SITE_NAME = 'device.branch.invalid';
const SITE = '192.0.2.2';
const PASSWORD = 'proxy-password-7Kq';

const nameOf = (place: Place) => `gatewarden-route-${process.pid}-${place}`;
export const inside = (place: Place, ...command: string[]) => ['ip', 'netns', 'exec', nameOf(place), ...command];
const runSync = ([program, ...args]: string[], input?: string) => execFileSync(program!, args, { input }).toString();

/** The hop has many addresses, so that each device's route can be cut by itself. */
export const hopAddress = (line: number) => `198.51.100.${10 + line}`;

export function cutCommand(line: number, action: '-A' | '-D' = '-A'): string[] {
  return inside('hop', 'iptables', '-w', action, 'INPUT', '-d', hopAddress(line), '-j', 'DROP');
}

export class RouteLab {
  readonly directory = scratchDirectory();
  readonly #stops: (() => unknown)[] = [];
  #jumpFingerprint = '';
  #ask?: (command: string, ...args: unknown[]) => Promise<any>;

  #path(name: string, text?: string): string {
    if (text !== undefined) writeFileSync(join(this.directory, name), `${text}\n`);
    return join(this.directory, name);
  }

  async open(lines: number): Promise<void> {
    for (const place of PLACES) {
      runSync(['ip', 'netns', 'add', nameOf(place)]);
      this.#stops.push(() => runSync(['ip', 'netns', 'del', nameOf(place)]));
    }
    const ip = (place: Place, ...batch: string[]) =>
      runSync(inside(place, 'ip', '-batch', '-'), ['link set dev lo up', ...batch, ''].join('\n'));
    ip(
      'hop',
      ...(['gateway', 'site'] as const).flatMap((end) => [
        `link add name ${end} type veth peer name wire netns ${nameOf(end)}`,
        `link set dev ${end} up`,
      ]),
      'address add 192.0.2.1/24 dev site',
      ...Array.from({ length: lines }, (_, line) => `address add ${hopAddress(line)}/24 dev gateway`),
    );
    ip('gateway', 'link set dev wire up', 'address add 198.51.100.1/24 dev wire');
    ip('site', 'link set dev wire up', `address add ${SITE}/24 dev wire`);
    this.#startSite();
    await this.#startHops();
  }

  /** The keys of an entry that lead through the hop. */
  route(kind: 'socks5' | 'http' | 'jump', line: number) {
    const host = hopAddress(line);
    if (kind !== 'jump') return { proxy: `${kind}://hop:${PASSWORD}@${host}:${kind === 'http' ? 3128 : 1080}` };
    const private_key = { file: this.#path('key') };
    return { jump: { host, username: 'root', private_key, host_key: { fingerprint: this.#jumpFingerprint } } };
  }

  /** Runs one of the commands of remote-site.ts. */
  site(command: string, ...args: unknown[]): Promise<any> {
    return this.#ask!(command, ...args);
  }

  mend(line: number): void {
    runSync(cutCommand(line, '-D'));
  }

  async close(): Promise<void> {
    for (const stop of this.#stops.toReversed()) await stop();
    rmSync(this.directory, { recursive: true, force: true });
  }

  #startSite(): void {
    const script = join(import.meta.dirname, 'remote-site.ts');
    const [program, ...args] = inside('site', process.execPath, ...CLI.slice(0, -1), script, SITE);
    const child = spawn(program!, args, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
    const exited = once(child, 'exit');
    this.#stops.push(() => child.kill() && exited);
    const waiting: ((result: unknown) => void)[] = [];
    child.on('message', ({ id, result }: any) => waiting[id]!(result));
    this.#ask = (command, ...given) =>
      new Promise((resolve) => child.send({ id: waiting.push(resolve) - 1, command, args: given }));
  }

  async #startHops(): Promise<void> {
    for (const name of ['key', 'host-key']) runSync(['ssh-keygen', '-t', 'ed25519', '-N', '', '-f', this.#path(name)]);
    this.#jumpFingerprint = runSync(['ssh-keygen', '-lf', this.#path('host-key.pub')]).split(' ')[1]!;
    // The key as the manual has it: it can forward, and nothing else.
    const authorized = `restrict,port-forwarding,command="false" ${readFileSync(this.#path('key.pub'), 'utf8')}`;
    const sshd = [`HostKey ${this.#path('host-key')}`, `AuthorizedKeysFile ${this.#path('authorized', authorized)}`];
    mkdirSync('/run/sshd', { recursive: true });
    const programs = [
      ['/usr/sbin/sshd', '-D', '-e', '-f', this.#path('sshd', [...sshd, 'PidFile none', 'StrictModes no'].join('\n'))],
      ['microsocks', '-p', '1080', '-u', 'hop', '-P', PASSWORD],
      ['tinyproxy', '-d', '-c', this.#path('tinyproxy', `Port 3128\nTimeout 600\nBasicAuth hop ${PASSWORD}`)],
    ];
    // Each command of "ip netns exec" has mounts of its own.
    const hosts = this.#path('hosts', `${SITE} ${SITE_NAME}`);
    const withHosts = inside('hop', 'sh', '-ec', 'mount --bind "$0" /etc/hosts; exec "$@"', hosts);
    for (const [index, command] of programs.entries()) {
      const running = startProgram(withHosts[0]!, [...withHosts.slice(1), ...command]);
      this.#stops.push(running.stop);
      await running.until(() => {
        if (!runSync(inside('hop', 'ss', '-Hltn', `sport = ${[22, 1080, 3128][index]}`))) throw new Error('not yet');
      });
    }
    // The sessions of sshd outlive it where a cut has hidden their end.
    this.#stops.push(() => {
      for (const pid of runSync(['ip', 'netns', 'pids', nameOf('hop')]).match(/\d+/g) ?? []) process.kill(Number(pid));
    });
  }
}
