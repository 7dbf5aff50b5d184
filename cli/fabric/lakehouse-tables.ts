// A lakehouse's own tables as OneLake shows them, and which of them are views. No API of Fabric's lists either.
import pMap from 'p-map';
import type { FabricClient, ItemRef } from '../../fabric/index.js';
import { readViewMetadata, type ViewMetadata } from '../../fabric/view-metadata.js';
import { retryThrottled } from './access.js';

export interface LakehouseTable {
  schema: string;
  table: string;
  view?: ViewMetadata;
}

export const MAX_TABLES = 2000;
const AT_ONCE = 8;

/** `shortcuts` are paths to leave out. Past `MAX_TABLES`, `complete` is false. */
export async function readLakehouseTables(
  fabric: FabricClient,
  ref: ItemRef,
  shortcuts: readonly string[],
  signal?: AbortSignal,
): Promise<{ tables: LakehouseTable[]; complete: boolean }> {
  const foldersIn = async (path: string): Promise<string[]> =>
    ((await retryThrottled(() => fabric.oneLake.list(ref, path, { signal }))) ?? [])
      .filter(({ name, isFolder }) => isFolder && name !== '_mlv_system' && !shortcuts.includes(`${path}/${name}`))
      .map(({ name }) => name)
      .sort();
  const top = await foldersIn('Tables');
  // Only a lakehouse with schemas can hold views, and each of those has dbo.
  if (!top.includes('dbo')) return { tables: top.map((table) => ({ schema: 'dbo', table })), complete: true };
  const found: LakehouseTable[] = [];
  for (const schema of top) for (const table of await foldersIn(`Tables/${schema}`)) found.push({ schema, table });

  const tables = found.slice(0, MAX_TABLES);
  await pMap(
    tables,
    async (one) => {
      const folder = `Tables/${one.schema}/${one.table}`;
      one.view = await retryThrottled(() => readViewMetadata(fabric.oneLake, ref, folder, { signal }));
    },
    { concurrency: AT_ONCE },
  );
  return { tables, complete: tables.length === found.length };
}
