import type { Call } from '../../../model/call.ts';
import type { Fields } from '../../../model/values.ts';
import { rowsOfResource } from '../catalogue/lookup.ts';
import type { Device } from '../device.ts';
import { isSet } from '../wire.ts';

export async function certificatesInUse(
  device: Device,
  call: Call,
): Promise<{ resource: string; row: Fields; expiresAt: Date }[]> {
  const lists = ['trust.cert', 'trust.ca'].map(async (resource) =>
    (await rowsOfResource(device, resource, call))
      .filter((row) => isSet(row.valid_to) && isSet(row.in_use ?? row.refcount))
      .map((row) => ({ resource, row, expiresAt: new Date(Number(row.valid_to) * 1000) })),
  );
  return (await Promise.all(lists)).flat();
}
