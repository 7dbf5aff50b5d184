// Reduces a project to what a chain needs of it.

import { createHash } from 'node:crypto';
import type { ExportFacts } from '../../chain/derived/export-schema.js';
import { inOrder } from '../../engine/plan/graph.js';
import { cut, wellFormed } from '../../engine/text/text.js';
import type { Unknown } from '../diagnostics.js';
import type { Lakehouse } from '../lakehouses.js';
import { dependenciesOf, viewGraph } from '../lineage/dependencies.js';
import { changesByItself, hasName, nameable } from '../lineage/step-sources.js';
import { unknownsOfView } from '../lineage/unknowns.js';
import { locationText } from '../location.js';
import type { Model } from '../models/models.js';
import { pacer } from '../pacer.js';
import type { Project, View } from '../project.js';
import { type Table, tableBehind } from '../resolve-table.js';
import { inChainWords } from './chain-words.js';
import type { ExportFolder } from './folders.js';

/** Every view must have a name and a lakehouse. */
export async function exportFacts(project: Project, folders: readonly ExportFolder[]): Promise<ExportFacts> {
  const pace = pacer();
  const facts: ExportFacts = { lakehouses: [], tables: [], views: [], gone: [], shortcuts: [], models: [] };
  const lakehouses = new Map<Lakehouse, number>();
  const tables = new Map<string, number>();

  const folderOf = (workspace: string): number =>
    folders.findIndex((one) => one.workspace.toLowerCase() === workspace.toLowerCase());

  function homeOf(lakehouse: Lakehouse): number {
    const { name, workspace = '' } = lakehouse;
    const folder = folderOf(workspace);
    const home =
      lakehouses.get(lakehouse) ?? facts.lakehouses.push({ name, workspace: folder < 0 ? workspace : folder }) - 1;
    lakehouses.set(lakehouse, home);
    return home;
  }

  /** None for files, or where the workspace is unknown. */
  function placesOf(table: Table, isView = false): number[] {
    if (!hasName(table) || table.lakehouse.workspace === undefined) return [];
    const { lakehouse, key, path } = table;
    const home = homeOf(lakehouse);
    const [, schema = '', own = ''] = path;
    // Fabric stores a view's name in lower case.
    const place = tables.get(key) ?? facts.tables.push([home, schema, isView ? own.toLowerCase() : own]) - 1;
    tables.set(key, place);
    return [place];
  }

  // In the order of their names, so that moving a definition to another file changes no step.
  const byName = [...project.viewsByKey].sort(([a], [b]) => (a < b ? -1 : 1));
  const places = byName.map(([, [view]]) => view && placesOf(view.table, true)[0]);
  const ordered = new Set(inOrder(viewGraph(dependenciesOf(project))));
  for (const [index, [key, definitions]] of byName.entries()) {
    await pace();
    const [first, table] = [definitions[0], places[index]];
    if (!first || table === undefined) continue;
    const views = definitions.map((view) => ({
      ...view,
      sources: view.sources.map((source) => ({ ...source, table: nameable(source.table) })),
    }));
    const [unknown] = views.flatMap((view) => [...unknownsOfView(view, project), ...unplaced(view)]);
    const [cause] = views.flatMap((view) => changesByItself(view) ?? []);
    const sure = views.flatMap(({ sources }) =>
      sources.filter(({ table, alternatives }) => !unknown || (!table.whyUnknown && alternatives.length === 0)),
    );
    facts.views.push({
      table,
      reads: [...new Set(sure.flatMap((source) => placesOf(source.table)))],
      hash: hashOf(views),
      ...(cause && { alwaysBehind: `it ${cause.text}` }),
      ...(unknown && { unknown: wellFormed(cut(inChainWords(unknown.message), 600)) }),
      ...((unknown || !ordered.has(key)) && { at: locationText((unknown ?? first).at) }),
    });
  }

  for (const model of project.models) {
    const reads = (model.reads ?? []).flatMap(({ table }) => placesOf(nameable(table)));
    const { name, workspace = '', throughSqlEndpoint } = model;
    const unknown = reads.length === model.reads?.length ? undefined : whyUnknown(model);
    const endpoints = [
      ...new Set(model.reads?.flatMap(({ endpoint }) => (endpoint?.workspace === undefined ? [] : homeOf(endpoint)))),
    ];
    facts.models.push({
      name,
      folder: folderOf(workspace),
      reads,
      throughSqlEndpoint,
      endpoints,
      ...(unknown && { unknown }),
    });
  }

  for (const lakehouse of project.lakehouses.all()) {
    for (const { path } of lakehouse.shortcuts?.values() ?? []) {
      // Right under Tables, a shortcut is a schema, or else a table of a lakehouse without schemas.
      for (const from of path.length === 2 ? [[...path, '*'], path] : [path]) {
        const target = tableBehind(lakehouse, from, project.lakehouses);
        const [to] = target.whyUnknown ? [] : placesOf(target);
        const [start] = to !== undefined && target.shortcut ? placesOf(target.shortcut) : [];
        if (start !== undefined && to !== undefined) facts.shortcuts.push([start, to]);
      }
    }
  }
  return facts;
}

function whyUnknown({ folder, unknowns }: Model): string {
  // The last cause comes with the fix.
  const last = unknowns.at(-1);
  if (last) return wellFormed(cut(`${locationText(last.at)}: ${last.message}`, 1000));
  return `${folder}: The model reads a table whose workspace is unknown. Give its step sources: [LAKEHOUSE.SCHEMA.TABLE]`;
}

function unplaced({ displayName, sources }: View): Unknown[] {
  return sources
    .filter(({ table }) => hasName(table) && table.lakehouse.workspace === undefined)
    .map(({ read }) => ({
      at: read.at,
      message: `${displayName} reads ${read.parts.join('.')}, whose workspace is unknown.`,
    }));
}

// Tokens hold neither comments nor spacing.
function hashOf(views: readonly View[]): string {
  const texts = views.map(({ definition: { kind, query, constraints }, ordinaryViews }) =>
    JSON.stringify([
      kind,
      constraints.map(({ name, action }) => [name, action?.toUpperCase()]),
      [query, ...constraints.map(({ condition }) => condition), ...ordinaryViews.map((view) => view.query)].map(
        (tokens) => tokens.map((token) => token.key || `${token.kind} ${token.text}`),
      ),
    ]),
  );
  return createHash('sha256')
    .update([...new Set(texts)].sort().join())
    .digest('hex')
    .slice(0, 12);
}
