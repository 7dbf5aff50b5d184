import { inOrder } from '../../engine/plan/graph.js';
import { isId } from '../../engine/plan/names.js';
import { counted } from '../../engine/text/text.js';
import type { Lakehouse } from '../lakehouses.js';
import { locationText } from '../location.js';
import type { Model } from '../models/models.js';
import { foldCase } from '../names.js';
import type { Project, Source, View } from '../project.js';
import { localName } from '../resolve-table.js';
import { nameable } from './step-sources.js';

/** What `lineage --json` prints. Null stands for unknown. */
export interface Lineage {
  views: { name: string | null; lakehouse: string | null; file: string; line: number; reads: string[] | null }[];
  lakehouses: Record<string, string[]>;
  models: { name: string; reads: string[] | null }[];
}

export function lineageOf(project: Project): Lineage {
  return {
    views: project.views.map((view) => ({
      name: view.name ?? null,
      lakehouse: view.lakehouse?.label ?? null,
      file: view.at.file,
      line: view.at.line,
      reads: view.unknowns.length > 0 ? null : distinctNames(view.query.reads.map(({ parts }) => parts.join('.'))),
    })),
    lakehouses: Object.fromEntries(lakehouseGraph(project)),
    models: project.models.map((model) => ({ name: model.name, reads: readsOf(model) })),
  };
}

/** By label, the other lakehouses that each one's views read, upstream ones first. */
export function lakehouseGraph({ views }: Project): Map<string, string[]> {
  const withViews = new Set(views.map(({ lakehouse }) => lakehouse));
  // An id that nothing names may be any kind of item. It is reported as unknown instead.
  const shown = (lakehouse?: Lakehouse): lakehouse is Lakehouse =>
    lakehouse !== undefined && (withViews.has(lakehouse) || !isId(lakehouse.name));
  const upstream = new Map<string, Set<string>>();
  for (const { lakehouse, sources } of views) {
    const others = sources.map(({ table }) => table.lakehouse).filter(shown);
    for (const { label } of [...others, lakehouse].filter(shown)) upstream.set(label, upstream.get(label) ?? new Set());
    for (const other of others) if (lakehouse && other !== lakehouse) upstream.get(lakehouse.label)?.add(other.label);
  }
  const graph = new Map([...upstream.keys()].sort().map((label) => [label, [...(upstream.get(label) ?? [])].sort()]));
  return new Map([...new Set([...inOrder(graph), ...graph.keys()])].map((label) => [label, graph.get(label) ?? []]));
}

export function lineageText(project: Project): string[] {
  const graph = lakehouseGraph(project);
  const models = project.models.length > 0 ? `, ${counted(project.models.length, 'semantic model')}` : '';
  const section = (heading: string, label: string | undefined): string[] => {
    const views = project.views.filter(({ lakehouse }) => lakehouse?.label === label);
    if (views.length === 0) return label === undefined ? [] : [`${heading} (no views found)`, ''];
    return [heading, ...views.flatMap(viewLines), ''];
  };
  return [
    ...[...graph].flatMap(([label, upstream]) =>
      section(upstream.length > 0 ? `${label} <- ${upstream.join(', ')}` : label, label),
    ),
    ...section('In an unknown lakehouse', undefined),
    ...project.models.flatMap(modelLines),
    `${counted(project.views.length, 'view')}${models} and ${counted(graph.size, 'lakehouse')}.`,
  ];
}

function viewLines(view: View): string[] {
  const sources = [...distinctNames(view.sources.map(sourceText)), ...(view.unknowns.length > 0 ? ['(unknown)'] : [])];
  return [
    `  ${view.displayName}  ${locationText(view.at)}${view.definition.frozen ? '  (frozen cell)' : ''}`,
    ...(sources.length > 0 ? sources.map((source) => `    <- ${source}`) : ['    reads no table']),
  ];
}

function modelLines(model: Model): string[] {
  const endpoints = distinctNames(model.reads?.flatMap(({ endpoint }) => endpoint?.label ?? []) ?? []);
  const through = endpoints.length > 0 ? `, through the SQL endpoint of ${endpoints.join(', ')}` : '';
  return [
    `${model.name} (semantic model${through})  ${model.folder}`,
    ...(readsOf(model) ?? ['(unknown)']).map((name) => `    <- ${name}`),
    '',
  ];
}

function readsOf({ reads }: Model): string[] | null {
  const tables = reads?.map(({ table }) => nameable(table));
  return tables ? distinctNames(tables.map((table) => `${table.lakehouse?.label}.${localName(table)}`)) : null;
}

function sourceText({ read, table }: Source): string {
  const written = read.parts.join('.');
  const real = table.lakehouse ? `${table.lakehouse.label}.${localName(table)}` : localName(table);
  if (table.shortcut) return `${written} (shortcut to ${table.external ? 'an external source' : real})`;
  const indirect = !read.storage && foldCase(read.parts.at(-1) ?? '') !== foldCase(table.path.at(-1) ?? '');
  return indirect ? `${written} (which reads ${real})` : written;
}

/** Without duplicates in any letter case, each in its first spelling. */
function distinctNames(names: readonly string[]): string[] {
  const spellings = new Map<string, string>();
  for (const name of names) if (!spellings.has(foldCase(name))) spellings.set(foldCase(name), name);
  return [...spellings.values()];
}
