import { isId } from '../../engine/plan/names.js';
import { type LakehouseOptions, workspaceOfFile } from '../collect-lakehouses.js';
import type { Unknown } from '../diagnostics.js';
import type { Lakehouse, Lakehouses } from '../lakehouses.js';
import { foldCase, mayBeSameWorkspace } from '../names.js';
import { type Alternative, alternativesOf, type Table, tableBehind } from '../resolve-table.js';
import type { Read } from '../script.js';
import type { ModelItem } from './model-item.js';
import type { Connection } from './power-query.js';

/** Like a view's source. */
export interface ModelRead {
  /** As lakehouse, schema and table, before any shortcut. */
  read: Read;
  table: Table;
  alternatives: Alternative[];
  /** The lakehouse through whose SQL endpoint it is read. With a shortcut, that is not the table's own. */
  endpoint?: Lakehouse;
}

export interface Model {
  name: string;
  folder: string;
  /** The workspace that was given for its folder. */
  workspace?: string;
  /** Null if it may read anything else. It is never empty. */
  reads: ModelRead[] | null;
  /** Whether any of what it is known to read comes through a SQL endpoint. */
  throughSqlEndpoint: boolean;
  /** Why `reads` is null, in whole sentences that give the `sources` to add. */
  unknowns: Unknown[];
}

type KnownView = { table: Table; sources: readonly { table: Table }[] };

export function resolveModels(
  items: readonly ModelItem[],
  views: readonly KnownView[],
  lakehouses: Lakehouses,
  options: LakehouseOptions,
): Model[] {
  if (items.length === 0) return [];
  const known = new Set(views.flatMap((view) => [view, ...view.sources].map(({ table }) => table.key)));
  return items.map((item) =>
    resolveModel(item, { known, lakehouses, workspace: workspaceOfFile(item.folder, options) }),
  );
}

interface Context {
  /** The keys of the views, and of the tables that they read. */
  known: ReadonlySet<string>;
  lakehouses: Lakehouses;
  workspace?: string;
}

function resolveModel({ name, folder, tables, unknowns }: ModelItem, context: Context): Model {
  const { lakehouses, workspace } = context;
  const reads: ModelRead[] = [];
  const causes = [...unknowns];
  const keyOf = ({ connection }: { connection: Connection }): string => foldCase(JSON.stringify(connection));
  for (const [key, { connection, at }] of new Map(tables.map((table) => [keyOf(table), table]))) {
    const own = tables.filter((table) => keyOf(table) === key);
    const paths = own.map(({ schema, table }) => ['Tables', schema, table]);
    const lakehouse = lakehouseOf(connection, paths, context);
    if (typeof lakehouse === 'string') {
      causes.push({ at, message: lakehouse });
      continue;
    }
    for (const { schema, table: tableName, at } of own) {
      const table = tableBehind(lakehouse, ['Tables', schema, tableName], lakehouses);
      const read = { parts: [lakehouse.name, schema, tableName], at };
      const endpoint = connection.throughSqlEndpoint ? lakehouse : undefined;
      if (table.lakehouse || table.shortcut)
        reads.push({ read, table, alternatives: alternativesOf(table, lakehouses), endpoint });
      else causes.push({ at, message: `it reads ${read.parts.join('.')}, and ${table.whyUnknown}` });
    }
  }
  if (causes.length + reads.length === 0) {
    causes.push({ at: { file: folder, line: 1 }, message: 'none of its tables is seen to read a lakehouse' });
  }
  const found = new Set(reads.map(({ read }) => read.parts.join('.')));
  const fix = `Give its step all that it reads, as sources: [${[...found, 'LAKEHOUSE.SCHEMA.TABLE'].join(', ')}]`;
  return {
    name,
    folder,
    workspace,
    reads: causes.length > 0 ? null : reads,
    throughSqlEndpoint: tables.some(({ connection }) => connection.throughSqlEndpoint),
    unknowns: causes.map(({ at, message }, index) => ({
      at,
      message: `The sources of the model ${name} are unknown: ${message}.${index === causes.length - 1 ? ` ${fix}` : ''}`,
    })),
  };
}

/** The lakehouse that a connection leads to, or why that is not known. */
function lakehouseOf(connection: Connection, paths: readonly string[][], context: Context): Lakehouse | string {
  const { item } = connection;
  const { known, lakehouses } = context;
  const byName = !isId(item);
  const named = byName ? lakehouses.allNamed(item) : [lakehouses.withId(item) ?? []].flat();
  if (byName && named.length === 0)
    return `it reads ${item}, which is no lakehouse of these files, and may be a warehouse`;

  // An id is that of one stage, or of a SQL endpoint, so the files seldom name it. The tables' names then tell.
  const scores = (byName ? named : lakehouses.all()).map((lakehouse) => {
    const tables = paths.map((path) => tableBehind(lakehouse, path, lakehouses));
    return { lakehouse, tables, score: tables.filter(({ key, shortcut }) => shortcut || known.has(key)).length };
  });
  const withAll = scores.filter(({ score }) => score === paths.length);
  const withAny = scores.filter(({ score }) => score > 0);
  const [only] = named;
  if (only && named.length === 1) {
    if (withAny.length === 0 || withAny.some(({ lakehouse }) => lakehouse === only)) return only;
    return `it reads the id of ${only.label}, but the files show its tables only in ${labels(withAny)}`;
  }
  const candidates = byName ? scores : withAll.length > 0 ? withAll : withAny;
  const workspace = connection.workspace && !isId(connection.workspace) ? connection.workspace : context.workspace;
  const near = candidates.filter(
    ({ lakehouse }) => workspace && mayBeSameWorkspace(lakehouse.workspace ?? '', workspace),
  );
  // Nearness settles it only where the name does, or where all candidates lead to the same tables.
  const sameTables = new Set(candidates.map(({ tables }) => tables.map(({ key }) => key).join())).size === 1;
  const [best, second] = near.length === 1 && (byName || sameTables) ? near : candidates;
  if (best && !second) return best.lakehouse;
  return best
    ? `it reads ${item}, which may be any of ${labels(candidates)}`
    : `it reads the item ${item}, and no lakehouse of these files is seen to have its tables`;
}

function labels(candidates: readonly { lakehouse: Lakehouse }[]): string {
  return candidates.map(({ lakehouse }) => lakehouse.label).join(', ');
}
