import type { HealthReading } from '../../../model/views.ts';
import type { Row } from '../script/output.ts';
import { list, type Query, settings } from '../script/queries.ts';
import { isEnabled, isSet } from '../script/rows.ts';

export const MANAGER_TABLES = {
  wifiManager: settings('interface/wifi/capsman'),
  wifiRadios: list('interface/wifi', 'disabled', 'bound'),
  legacyManager: settings('caps-man/manager'),
  legacyRadios: list('caps-man/interface', 'disabled', 'bound'),
} satisfies Record<string, Query>;

type DeviceReading = Extract<HealthReading, { kind: 'device' }>;

/** The radios of a CAPsMAN. A static interface stays, unbound, when its access point is gone; a dynamic one goes too. */
export function managedRadios(tables: Record<keyof typeof MANAGER_TABLES, Row[]>): DeviceReading[] {
  const managed = [
    ...(isSet(tables.wifiManager[0], 'enabled') ? [tables.wifiRadios] : []),
    ...(isSet(tables.legacyManager[0], 'enabled') ? [tables.legacyRadios] : []),
  ];
  const reading = (subject: string, up: boolean): DeviceReading => ({
    kind: 'device',
    subject,
    up,
    isAccessPoint: true,
  });
  if (managed.length > 0 && managed.flat().length === 0) return [reading("CAPsMAN's access points", false)];
  return managed
    .flat()
    .filter((row) => isEnabled(row) && (row['master-interface'] ?? 'none') === 'none')
    .map((row) => reading(row.name ?? '', isSet(row, 'bound')));
}
