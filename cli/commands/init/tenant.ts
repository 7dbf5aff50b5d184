// What init reads from the tenant. It changes nothing there.
import { findNamed, isId, type Named } from '../../../engine/plan/names.js';
import { parsePortalUrl } from '../../../engine/plan/portal.js';
import type { FabricClient } from '../../../fabric/index.js';
import type { TenantItem, TenantLakehouse } from '../../../views/init/tenant-project.js';
import { FabricCallError, pick, retryThrottled } from '../../fabric/access.js';
import { MAX_TABLES, readLakehouseTables } from '../../fabric/lakehouse-tables.js';
import { printStderr } from '../../render/output.js';

export async function findWorkspaces(fabric: FabricClient, wanted: readonly string[]): Promise<TenantItem[]> {
  const found = new Map<string, TenantItem>();
  let visible: Named[] | undefined;
  for (const text of wanted) {
    const id = isId(text) ? text.toLowerCase() : parsePortalUrl(text)?.workspaceId;
    // An id stays an id, since listing workspaces needs a permission of its own.
    if (id) {
      const { displayName } = await retryThrottled(() => fabric.workspaces.get(id));
      if (!found.has(id)) found.set(id, { id, displayName, written: id });
      continue;
    }
    visible ??= await retryThrottled(() => fabric.workspaces.list());
    const workspace = pick(text, visible, 'workspace', 'that this identity can see');
    found.set(workspace.id, itemAmong(workspace, visible));
  }
  return [...found.values()];
}

export async function readLakehouses(fabric: FabricClient, workspaces: TenantItem[]): Promise<TenantLakehouse[]> {
  const lakehouses: TenantLakehouse[] = [];
  for (const workspace of workspaces) {
    const items = await retryThrottled(() => fabric.items.list(workspace.id, 'Lakehouse'));
    for (const item of items.toSorted((a, b) => (a.displayName < b.displayName ? -1 : 1))) {
      printStderr(`Reading ${item.displayName} in ${workspace.displayName}.`);
      lakehouses.push({ ...itemAmong(item, items), workspace, ...(await readContents(fabric, workspace, item)) });
    }
  }
  return lakehouses;
}

async function readContents(
  fabric: FabricClient,
  workspace: Named,
  item: Named,
): Promise<Pick<TenantLakehouse, 'shortcuts' | 'tables' | 'gaps'>> {
  const ref = { workspaceId: workspace.id, itemId: item.id };
  const gaps: string[] = [];
  const noteGap =
    (what: string, fix: string) =>
    (error: unknown): undefined => {
      if (!(error instanceof FabricCallError)) throw error;
      gaps.push(`${what} (${error.cause.code}).`);
      printStderr(`  ${what}: ${error.cause.message}`, `  ${fix}`);
    };
  const shortcuts =
    (await retryThrottled(() => fabric.shortcuts.list(ref)).catch(
      noteGap('Its shortcuts could not be listed', 'That needs the Contributor role, and the scope OneLake.Read.All.'),
    )) ?? [];
  const paths = shortcuts.map(({ path }) => path);
  const read = await readLakehouseTables(fabric, ref, paths).catch(
    noteGap(
      'Its tables could not be read in OneLake',
      'That needs the Contributor role, and ONELAKE_ACCESS_TOKEN beside FABRIC_ACCESS_TOKEN.',
    ),
  );
  if (read && !read.complete) gaps.push(`Only its first ${MAX_TABLES} tables were read.`);
  return { shortcuts, tables: read?.tables ?? [], gaps };
}

function itemAmong({ id, displayName }: Named, all: readonly Named[]): TenantItem {
  const lookup = findNamed(displayName.trim(), all, '', '');
  const findsIt = 'found' in lookup && lookup.found.id === id && !/\p{C}/u.test(displayName);
  return { id, displayName, written: findsIt ? displayName.trim() : id };
}
