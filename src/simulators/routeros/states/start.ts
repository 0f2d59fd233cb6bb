import { sampleSite } from '../../shared/site.ts';
import type { Router } from '../device/router.ts';
import type { RouterosOptions } from '../options.ts';
import { FACTORY_PREFIX, factoryRouter } from './factory.ts';
import { addFilterRules, addPast, sampleRouter } from './sample.ts';
import { configure, Secrets } from './setup.ts';
import { factorySwitch, sampleSwitch } from './switch.ts';

export interface Account {
  username: string;
  password: string;
}

function addUsers(router: Router, { policy, authorizedKey }: RouterosOptions, secrets: Secrets): Account {
  const account = { username: 'gatewarden', password: secrets.word('login') };
  configure(
    router,
    `/user add name=admin group=full password=${secrets.word('admin')} comment="system default user"
    ${policy === undefined ? '' : `/user group add name=gatewarden policy=${policy}`}
    /user add name=${account.username} password=${account.password} group=${policy === undefined ? 'full' : 'gatewarden'}`,
  );
  if (authorizedKey) configure(router, `/user ssh-keys add user=${account.username} key="${authorizedKey.trim()}"`);
  return account;
}

/** Puts a blank router in the state that the options ask for. */
export function setUp(router: Router, options: RouterosOptions): { account: Account; secrets: string[] } {
  const { site: number = 1, role = 'router', state = 'sample' } = options;
  const site = sampleSite(number, options.clients, options.makers);
  const secrets = new Secrets(`routeros ${role} ${number}`);
  // The start state was made before device-mode had anything to forbid.
  const mode = { ...router.deviceMode };
  Object.assign(router.deviceMode, { flagged: 'no', scheduler: 'yes' });

  const account = addUsers(router, options, secrets);
  if (state === 'sample') (role === 'switch' ? sampleSwitch : sampleRouter)(router, site, number, secrets);
  else if (role === 'switch') factorySwitch(router, `${FACTORY_PREFIX}.1`);
  else factoryRouter(router, FACTORY_PREFIX, site.wanAddress);
  addFilterRules(router, options.rules ?? 0);
  for (const path of ['log', 'system/history']) router.tables.delete(path);
  if (state === 'sample') addPast(router);

  Object.assign(router.deviceMode, mode);
  router.changed();
  return { account, secrets: secrets.all };
}
