import type { CallOptions, FabricClient, ItemRef } from '../fabric/index.js';

/** The lakehouse's tables and views in the schemas of `wanted`, as `schema.name` in lower case. */
export async function existingTables(
  fabric: FabricClient,
  lakehouse: ItemRef,
  wanted: readonly string[],
  call: CallOptions,
): Promise<Set<string>> {
  const foldersIn = async (path: string): Promise<string[]> =>
    ((await fabric.oneLake.list(lakehouse, path, call)) ?? [])
      .filter(({ isFolder }) => isFolder)
      .map(({ name }) => name);
  const schemas = new Set(wanted.map((name) => name.slice(0, name.indexOf('.'))));
  const found = new Set<string>();
  for (const schema of (await foldersIn('Tables')).filter((name) => schemas.has(name.toLowerCase())))
    for (const name of await foldersIn(`Tables/${schema}`)) found.add(`${schema}.${name}`.toLowerCase());
  return found;
}
