import { findHomes, type PlacementOptions } from './homes.js';
import { fold, type Lakehouse, type Lakehouses } from './lakehouses.js';
import type { Gap, Place } from './place.js';
import { type Home, type Table, tableNamed, tableRead } from './placement.js';
import { readFiles } from './read-files.js';
import { type Definition, isTemplated, type PlainView, type Read, type ScopedName, type Script } from './script.js';
import { type Query, unknownQuery } from './sql/query.js';

export interface ProjectOptions extends PlacementOptions {
  exclude?: readonly string[];
}

export interface Source {
  /** The name in the view's own definition. */
  read: Read;
  table: Table;
}

export interface View {
  /** As written, less backticks. Undefined if it is not known. */
  name?: string;
  /** For messages: the name, placeholders and all. */
  title: string;
  at: Place;
  lakehouse?: Lakehouse;
  /** Whether its own name, or an option, says which workspace it is in. */
  workspaceIsNamed: boolean;
  table: Table;
  /** Equal for two definitions of one view. */
  key: string;
  definition: Definition;
  script: Script;
  query: Query;
  sources: Source[];
  /** Why there may be more sources than these. */
  gaps: Gap[];
  temporaryReads: Read[];
}

/** The views in a set of files, each placed in its lakehouse with all that it reads. */
export interface Project {
  views: View[];
  viewsByKey: Map<string, View[]>;
  scripts: Script[];
  lakehouses: Lakehouses;
  tableOf(name: ScopedName, script: Script): Table;
  /** What is unknown and belongs to no one view. */
  gaps: Gap[];
  refusals: string[];
}

export async function readProject(paths: readonly string[], options: ProjectOptions = {}): Promise<Project> {
  const files = await readFiles(paths, options.exclude ?? []);
  const { scripts, queries, refusals } = files;
  const { lakehouses, homes, gaps } = findHomes(files, options);
  const homeOf = (script: Script): Home => homes.get(script) ?? {};
  const tableOf = (name: ScopedName, script: Script): Table => tableNamed(name, homeOf(script), lakehouses);

  const lasting = new Map<string, { view: PlainView; script: Script }>();
  const renames = new Map<string, { table: Table; at: Place }>();
  for (const script of scripts) {
    for (const view of script.plainViews)
      if (!view.temporary) lasting.set(tableOf(view.name, script).key, { view, script });
    for (const { from, to } of script.renames) {
      // A new name without a schema stays in the old one.
      const parts = [...from.parts.slice(0, -to.parts.length), ...to.parts];
      renames.set(tableOf(from, script).key, { table: tableOf({ ...to, parts }, script), at: from.at });
    }
  }

  /** Adds the tables behind a view's reads, looking through ordinary and temporary views. */
  function addSources(view: View): void {
    const pending = new Map<Definition | PlainView, { script: Script; origin?: Read }>([[view.definition, view]]);
    for (const [owner, { script, origin }] of pending) {
      const query = queries.get(owner);
      view.gaps.push(...(query?.gaps ?? []));
      for (const read of query?.reads ?? []) {
        const name = fold(read.parts.join('.'));
        const temporary = script.plainViews.find(
          (plain) => plain.temporary && fold(plain.name.parts.join('.')) === name,
        );
        const table = tableRead(read, owner.name.using, homeOf(script), lakehouses);
        const plain = temporary && temporary !== owner ? { view: temporary, script } : lasting.get(table.key);
        if (temporary && !origin) view.temporaryReads.push(read);
        if (!plain) view.sources.push({ read: origin ?? read, table });
        else if (!pending.has(plain.view)) pending.set(plain.view, { script: plain.script, origin: origin ?? read });
      }
    }
  }

  const views = scripts.flatMap((script) =>
    script.definitions.map((definition, index): View => {
      const { parts, at } = definition.name;
      const name = parts.length > 0 && !parts.some(isTemplated) ? parts.join('.') : undefined;
      const created = tableOf({ ...definition.name, parts: parts.length > 0 ? parts : [''] }, script);
      const rename = renames.get(created.key);
      // Renaming the old view and then creating it anew leaves the new one under its own name.
      const table = rename && (rename.at.file !== at.file || rename.at.line >= at.line) ? rename.table : created;
      if (table !== created) {
        gaps.push({ at: rename?.at ?? at, message: `${name} was taken to be renamed here, so no view has that name.` });
      }
      return {
        name,
        title: parts.join('.') || 'A view',
        at,
        lakehouse: table.lakehouse,
        workspaceIsNamed: parts.length === 4 || homeOf(script).workspaceIsNamed === true,
        table,
        key: name === undefined ? `${script.file} ${index}` : table.key,
        definition,
        script,
        query: queries.get(definition) ?? unknownQuery([]),
        sources: [],
        gaps: [],
        temporaryReads: [],
      };
    }),
  );
  const viewsByKey = new Map<string, View[]>();
  for (const view of views) {
    addSources(view);
    viewsByKey.set(view.key, [...(viewsByKey.get(view.key) ?? []), view]);
  }
  gaps.push(...scripts.flatMap((script) => script.gaps));
  return { views, viewsByKey, scripts, lakehouses, tableOf, gaps, refusals };
}
