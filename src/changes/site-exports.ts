// A site's exports are kept among the backups, so that they are there when its devices are not.
import type { Fleet } from '../fleet/fleet.ts';
import { type Controller, siteOf } from '../model/controller.ts';
import { hasCode } from '../model/errors.ts';
import { Secret } from '../model/values.ts';
import type { SiteExport } from '../site/file/export.ts';
import type { BackupRows } from '../store/backup-rows.ts';
import type { BackupRow } from '../store/tables.ts';
import type { ChangesDeps } from './dependencies.ts';
import { readDevice } from './backups/reading.ts';
import { surplusOf } from './backups/thinning.ts';

const COVERS = 'The site as a file for "gatewarden apply", on any vendor. It holds no secrets.';

/** They belong to the site, whatever devices it has now. */
function ownerOf(controller: Controller): string {
  return `site:${siteOf(controller)}`;
}

export function wholeSite({ controllers }: Fleet, controller: Controller): Controller[] {
  return controllers.filter((one) => siteOf(one) === siteOf(controller));
}

export async function readExport(fleet: Fleet, site: readonly Controller[], signal?: AbortSignal): Promise<SiteExport> {
  const [{ exportSite }, { Member }] = await Promise.all([
    import('../site/file/export.ts'),
    import('../site/member.ts'),
  ]);
  const memory = {};
  return exportSite(
    site.map((controller) => new Member(controller, (work) => fleet.read(controller, work, { signal, memory }))),
    ({ controller }) =>
      readDevice(fleet, controller, true, signal).then(
        ({ outline }) => outline,
        (error: unknown) => {
          // An account may read every object and still get no backup.
          if (hasCode(error, 'forbidden')) return { objects: [], unread: ['all other resources'] };
          throw error;
        },
      ),
  );
}

/** Reads the whole site of this controller, unless its export is given. One that is kept already is only marked as seen. */
export async function keepExport(
  { fleet, config }: Pick<ChangesDeps, 'fleet' | 'config'>,
  rows: BackupRows,
  controller: Controller,
  given?: SiteExport,
): Promise<void> {
  const exported = given ?? (await readExport(fleet, wholeSite(fleet, controller)));
  const text = (await import('../site/file/export.ts')).formatExport(exported);
  const device = ownerOf(controller);
  const count = Object.values(exported.objects).flat().length;
  const { isNew } = await rows.save(
    { device, controller: device, cause: `export of ${count} objects`, kept: 0 },
    {
      covers: COVERS,
      text: new Secret(JSON.stringify(exported)),
      files: [{ name: 'site.yaml', content: Buffer.from(text) }],
    },
    text,
  );
  if (isNew) await rows.prune(device, (all) => surplusOf(all, config().backups.keep, Date.now()));
}

/** Most recently seen first. */
export function savedExports(rows: BackupRows, controller: Controller): Promise<BackupRow[]> {
  return rows.list([ownerOf(controller)]);
}

export async function openExport(rows: BackupRows, row: BackupRow): Promise<SiteExport> {
  return JSON.parse((await rows.content(row)).text.reveal()) as SiteExport;
}
