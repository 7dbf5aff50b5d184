// A tenant in the form of an export, so that one graph orders both.
import type { Named } from '../../engine/plan/names.js';
import type { Shortcut } from '../../fabric/shortcuts.js';
import type { ViewMetadata } from '../../fabric/view-metadata.js';
import { type Lakehouse, Lakehouses } from '../lakehouses.js';
import { foldCase } from '../names.js';
import type { Project, Source, View } from '../project.js';
import { resolveName, tableBehind } from '../resolve-table.js';
import { emptyDefinition, emptyScript } from '../script.js';
import { segments } from '../source/lakehouse-item.js';
import { SourceText } from '../source/source-text.js';
import { unknownQuery } from '../sql/query.js';
import { tokenize } from '../sql/tokens.js';

export interface TenantItem extends Named {
  /** What a chain calls it: its name, or its id where the name would not find it. */
  written: string;
}

export interface TenantLakehouse extends TenantItem {
  workspace: TenantItem;
  shortcuts: Shortcut[];
  tables: { schema: string; table: string; view?: ViewMetadata }[];
  /** What could not be read, as sentences. */
  gaps: string[];
}

export interface TenantProject {
  project: Project;
  /** The lakehouses that were read. Views may name others. */
  items: Map<Lakehouse, TenantLakehouse>;
}

/** A lakehouse that may have views, though it shows none, gets one without a name. */
export function tenantProject(all: readonly TenantLakehouse[]): TenantProject {
  const lakehouses = new Lakehouses();
  const items = new Map<Lakehouse, TenantLakehouse>();
  for (const item of all) {
    const workspace = item.workspace.displayName.trim();
    const byName = lakehouses.declare(item.displayName.trim(), workspace);
    // Fabric tells apart names that differ only in letter case.
    const lakehouse = items.has(byName) ? lakehouses.declare(item.id, workspace) : byName;
    lakehouse.exists = true;
    lakehouse.shortcuts = new Map(
      item.shortcuts.map(({ path, target }) => [
        foldCase(path),
        { path: segments(path), target: target && { itemId: target.itemId, path: segments(target.path) } },
      ]),
    );
    lakehouses.addId(item.id, lakehouse);
    items.set(lakehouse, item);
  }
  // A label is final only once every lakehouse of its name is declared, and a table's key holds the label.
  for (const [lakehouse, { tables }] of items)
    for (const source of tables.flatMap(({ view }) => view?.sources ?? [])) homeOf(source, lakehouse, lakehouses);

  // Unless some view shows its metadata, a lakehouse without any may well have views.
  const viewsShow = all.some(({ tables }) => tables.some(({ view }) => view));
  const views = [...items].flatMap(([lakehouse, { tables, gaps }]) => {
    const shown = tables.filter(({ view }) => view).map((table) => viewOf(table, lakehouse, lakehouses));
    return shown.length > 0 || (viewsShow && gaps.length === 0) ? shown : [viewOf(undefined, lakehouse, lakehouses)];
  });
  const project: Project = {
    views,
    viewsByKey: new Map(views.map((view) => [view.key, [view]])),
    models: [],
    scripts: [],
    lakehouses,
    tableOf: (name) => resolveName(name, {}, lakehouses),
    unknowns: [],
    fileErrors: [],
  };
  return { project, items };
}

function homeOf(source: { lakehouse?: string; workspace?: string }, reader: Lakehouse, all: Lakehouses): Lakehouse {
  return all.declare(source.lakehouse?.trim() ?? reader.name, source.workspace?.trim() ?? reader.workspace);
}

function viewOf(own: TenantLakehouse['tables'][number] | undefined, lakehouse: Lakehouse, all: Lakehouses): View {
  const parts = own ? [own.schema, own.table] : [];
  const { query = '', sources } = own?.view ?? {};
  const at = { file: lakehouse.label, line: 1 };
  const table = tableBehind(lakehouse, ['Tables', ...parts], all);
  return {
    name: own && parts.join('.'),
    displayName: parts.join('.'),
    at,
    lakehouse,
    workspaceIsNamed: true,
    table,
    key: table.key,
    definition: {
      ...emptyDefinition('sql', { parts, using: [], at }, false),
      query: tokenize(new SourceText([{ text: query, at }], at)),
    },
    script: emptyScript(at.file, {}),
    query: unknownQuery([]),
    sources: (sources ?? []).map((source): Source => {
      const home = homeOf(source, lakehouse, all);
      return {
        read: { parts: [home.name, source.schema, source.table], at },
        table: tableBehind(home, ['Tables', source.schema, source.table], all),
        alternatives: [],
      };
    }),
    unknowns: query && sources ? [] : [{ at, message: 'OneLake does not show all that it reads' }],
    temporaryReads: [],
    ordinaryViews: [],
  };
}
