// The tables that a step's views read. A list that lacked one would let the step skip a refresh that is needed.
import type { Lakehouse } from '../lakehouses.js';
import { type Location, locationText } from '../location.js';
import type { Project, Source, View } from '../project.js';
import { isTable, type Table } from '../resolve-table.js';
import { clockIn } from '../sql/clock.js';
import { unknownsOfView } from './unknowns.js';

export interface StepSource {
  view: View;
  source: Source;
  /** The end of its shortcuts, or the shortcut itself where that end is no known lakehouse. */
  table: Table & { lakehouse: Lakehouse };
}

export interface StepSources {
  /** One for each table, without the step's own views. */
  sources: StepSource[];
  /** Why the views may change although none of these does. */
  doubts: string[];
}

export function stepSources(views: readonly View[], wholeLakehouse: boolean, project: Project): StepSources {
  const own = new Set(views.map(({ key }) => key));
  const sources = new Map<string, StepSource>();
  for (const view of views) {
    for (const source of view.sources) {
      const table = nameable(source.table);
      if (!hasName(table) || own.has(table.key) || sources.has(table.key)) continue;
      sources.set(table.key, { view, source, table });
    }
  }
  const doubts = [
    ...views.flatMap((view) => doubtAbout(view, project) ?? []),
    ...(wholeLakehouse ? unseenViews(views[0]?.lakehouse, project) : []),
  ];
  return { sources: [...sources.values()], doubts };
}

// OneLake reads a shortcut like any folder, wherever it leads.
export function nameable(table: Table): Table {
  return table.shortcut && (table.whyUnknown !== undefined || !hasName(table)) ? table.shortcut : table;
}

export function hasName(table: Table): table is StepSource['table'] {
  return table.lakehouse !== undefined && isTable(table.path) && table.path.length === 3;
}

function doubtAbout(view: View, project: Project): string | undefined {
  const named = { ...view, sources: view.sources.map((source) => ({ ...source, table: nameable(source.table) })) };
  const [unknown] = unknownsOfView(named, project);
  const cause = unknown ? { text: 'has a name or a source that is unknown', at: unknown.at } : changesByItself(named);
  return cause && `${view.displayName} ${cause.text} (${locationText(cause.at)})`;
}

/** Why a view may change although none of its tables does. */
export function changesByItself({
  definition,
  ordinaryViews,
  sources,
  at,
}: View): { text: string; at: Location } | undefined {
  // A table in an unknown lakehouse is an unknown source, which a chain can make up for.
  const files = sources.find(({ table }) => !hasName(table) && !(table.whyUnknown && isTable(table.path)));
  if (files || definition.kind === 'files') return { text: 'reads files', at: files?.read.at ?? at };
  if (definition.kind === 'pyspark') return { text: 'is PySpark, which can read the clock or anything else', at };
  const sql = [definition, ...ordinaryViews].map(({ query }) => query);
  const clock = clockIn([...sql, ...definition.constraints.map(({ condition }) => condition)].flat());
  return clock && { text: 'reads the clock', at: clock.at };
}

/** A step of a whole lakehouse also refreshes the views that could not be read, or placed. */
function unseenViews(lakehouse: Lakehouse | undefined, project: Project): string[] {
  const mayConcernIt = project.unknowns.filter(({ at }) => {
    const script = project.scripts.find(({ file }) => file === at.file);
    const home = script && project.tableOf({ parts: ['table'], using: [], at }, script).lakehouse;
    const defined = project.views.filter((view) => view.script === script).map((view) => view.lakehouse);
    return !home || [home, ...defined].includes(lakehouse);
  });
  return [
    ...[...mayConcernIt, ...project.views.filter((view) => !view.lakehouse)].map(
      ({ at }) => `the lakehouse may have a view that was not understood (${locationText(at)})`,
    ),
    ...(project.fileErrors.length > 0 ? ['a file that could not be read may define more views'] : []),
  ];
}
