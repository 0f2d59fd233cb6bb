// After a new device has failed, asks for the one answer that may put it right. The other answers stay.
import type { Entry } from '../../config/controllers.ts';
import { setIn } from '../../config/variables.ts';
import { messageOf } from '../../model/errors.ts';
import { isFields } from '../../model/values.ts';
import type { Prompts, TextOptions } from './context.ts';
import type { Draft } from './draft.ts';
import { jumpFrom } from './new-entry.ts';

const PROXY_WANTS_LOGIN = /the proxy \S+ asks for a login/;
const KEY_WANTS_PASSPHRASE = /\b((?:[a-z]+\.){0,2})private_key is damaged, or (?:needs a|its) passphrase/;
/** What was learnt from the device at the old address, so a new one is shown and confirmed anew. */
const LEARNT_KEYS = ['tls', 'host_key', 'site'];

const ask = async (prompts: Prompts, message: string, options?: TextOptions): Promise<string> =>
  (await prompts.text(message, { required: true, ...options })).trim();

/** Has the question asked again until `read` takes the answer. */
function askFor(prompts: Prompts, message: string, read: (answer: string) => Entry): Promise<Entry> {
  const fault = (answer: string): string | undefined => {
    try {
      return void read(answer);
    } catch (error) {
      return messageOf(error);
    }
  };
  return ask(prompts, message, { fault }).then(read);
}

const proxyOf = ({ entry, inherited }: Draft): unknown => entry.proxy ?? inherited.proxy;

async function askProxyLogin(drafts: readonly Draft[], prompts: Prompts): Promise<void> {
  const username = await ask(prompts, 'User name on the proxy');
  const password = await ask(prompts, 'Password on the proxy', { hidden: true });
  for (const draft of drafts) {
    const proxy = proxyOf(draft);
    draft.entry.proxy = { url: isFields(proxy) && 'url' in proxy ? proxy.url : proxy, username, password };
  }
}

/** Asks once for each proxy that turned out to want a login, and returns the devices that are worth another try. */
export async function askProxyLogins(
  failures: ReadonlyMap<Draft, string>,
  prompts: Prompts,
  say: (text: string) => void,
): Promise<Draft[]> {
  const behind = new Map<string, Draft[]>();
  for (const [draft, why] of failures) {
    const [said] = PROXY_WANTS_LOGIN.exec(why) ?? [];
    if (said && proxyOf(draft)) behind.set(said, [...(behind.get(said) ?? []), draft]);
  }
  for (const [said, drafts] of behind) {
    say(`T${said.slice(1)}.`);
    await askProxyLogin(drafts, prompts);
  }
  return [...behind.values()].flat();
}

interface Mend {
  value: string;
  label: string;
  /** The failures for which it is offered first. */
  fits?: RegExp;
  apply(): unknown;
}

/** Credentials are only taken out here: the next try asks for what is missing. */
function mendsOf(draft: Draft, given: Entry, prompts: Prompts): Mend[] {
  const { entry, vendor } = draft;
  const { jump } = entry;
  const forget = (from: Entry, keys: readonly string[]): void => keys.forEach((key) => delete from[key]);
  const forgetLearnt = (): void =>
    forget(
      entry,
      LEARNT_KEYS.filter((key) => !(key in given)),
    );
  const ofProxy: Mend[] = [
    {
      value: 'proxy_login',
      label: 'Change the proxy’s login',
      fits: /the proxy \S+ refused/,
      apply: () => askProxyLogin([draft], prompts),
    },
    {
      value: 'proxy',
      label: 'Change the proxy',
      fits: /\.proxy\b|(?:to|up) the proxy|the proxy \S+ did not/,
      async apply() {
        // Another proxy does not get this one's login.
        entry.proxy = await ask(prompts, 'Proxy, such as socks5://127.0.0.1:1055');
        forgetLearnt();
      },
    },
  ];
  const ofJump: Mend[] = [
    {
      value: 'jump_login',
      label: 'Change the jump host’s login',
      fits: /the jump host \S+ refused|jump\.private_key/,
      apply: () => forget(jump as Entry, ['username', 'password', 'private_key', 'passphrase', 'agent']),
    },
    {
      value: 'jump',
      label: 'Change the jump host',
      fits: /\.jump\b|to the jump host/,
      async apply() {
        const login = { ...(jump as Entry) };
        forget(login, ['port', 'host_key']);
        entry.jump = { ...login, ...(await askFor(prompts, 'Jump host, as USER@HOST', jumpFrom)) };
        forgetLearnt();
      },
    },
  ];
  return [
    ...(proxyOf(draft) ? ofProxy : []),
    ...(isFields(jump) ? ofJump : []),
    {
      value: 'address',
      label: 'Change the address',
      fits: /\.(?:url|host)\b|cannot (?:connect|look up)/,
      async apply() {
        const message = 'Address, with its port if that is not the usual one';
        forgetLearnt();
        Object.assign(entry, await askFor(prompts, message, (address) => vendor.entryFor(address)));
      },
    },
    {
      value: 'login',
      label: 'Change the credentials',
      fits: /./,
      apply: () => forget(entry, [...vendor.credentials.map(({ key }) => key), 'passphrase']),
    },
    { value: 'again', label: 'Try again as it is', apply: () => undefined },
  ];
}

/** `given` is the entry as the flags made it. `canSave` offers to keep a device whose check failed. */
export async function mend(
  draft: Draft,
  { why, given, canSave }: { why: string; given: Entry; canSave: boolean },
  prompts: Prompts,
): Promise<'again' | 'save' | 'stop'> {
  if ((await askProxyLogins(new Map([[draft, why]]), prompts, () => undefined)).length > 0) return 'again';
  const [, at] = KEY_WANTS_PASSPHRASE.exec(why) ?? [];
  if (at !== undefined) {
    const passphrase = (await prompts.text('Passphrase of the key (none to go back)', { hidden: true })).trim();
    if (passphrase) {
      setIn(draft.entry, `${at}passphrase`.split('.'), passphrase);
      return 'again';
    }
  }

  const mends = mendsOf(draft, given, prompts);
  const likely = mends.find(({ fits }) => fits?.test(why));
  const answer = await prompts.select('What now?', [
    ...(likely ? [likely] : []),
    ...mends.filter((one) => one !== likely),
    ...(canSave ? [{ value: 'save', label: 'Save it anyway' }] : []),
    { value: 'stop', label: 'Leave it out' },
  ]);
  const chosen = mends.find(({ value }) => value === answer);
  await chosen?.apply();
  return chosen ? 'again' : answer === 'save' ? 'save' : 'stop';
}
