import { InputError, type Unknown } from './diagnostics.js';
import type { ModelItem } from './models/model-item.js';
import { readScript } from './read-script.js';
import type { Definition, OrdinaryView, Script } from './script.js';
import { findFiles, readText, type SourcePath } from './source/files.js';
import { type LakehouseItem, readLakehouseItem } from './source/lakehouse-item.js';
import { SqlParser } from './sql/parser.js';
import { analyzeQuery, type Query, unknownQuery } from './sql/query.js';

export interface ReadFiles {
  scripts: Script[];
  items: (LakehouseItem & { folder: string })[];
  models: ModelItem[];
  queries: Map<Definition | OrdinaryView, Query>;
  /** One line for each file that was not read. */
  fileErrors: string[];
}

/** Reads and parses every file. One that cannot be read does not stop the others. */
export async function readFiles(
  paths: readonly SourcePath[],
  exclude: readonly string[],
  maxViews = Number.POSITIVE_INFINITY,
): Promise<ReadFiles> {
  const { sources, lakehouseFolders, modelFiles } = await findFiles(paths, exclude);
  const files: ReadFiles = { scripts: [], items: [], models: [], queries: new Map(), fileErrors: [] };
  const recordingErrors = (work: Promise<unknown>): Promise<unknown> =>
    work.catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      files.fileErrors.push(error.message);
    });
  for (const folder of lakehouseFolders) {
    await recordingErrors(readLakehouseItem(folder).then((item) => files.items.push({ ...item, folder })));
  }
  const scripts: Script[] = [];
  let count = 0;
  for (const file of sources) {
    await recordingErrors(
      readText(file).then((text) => {
        const script = scriptOf(file, text);
        scripts.push(script);
        count += script.definitions.length;
      }),
    );
    if (count > maxViews)
      throw new InputError(
        `The folders define more than ${maxViews} views, which is the limit. Share them between chains.`,
      );
  }
  if (modelFiles.length > 0) {
    // Only an export with a model pays to load the parser of Power Query.
    const { readModelItems } = await import('./models/model-item.js');
    files.models = await readModelItems(modelFiles);
  }
  const parser = new SqlParser();
  try {
    for (const script of scripts) await recordingErrors(addScript(script, files, parser));
  } finally {
    await parser.close();
  }
  files.fileErrors.sort();
  return files;
}

async function addScript(script: Script, { scripts, queries }: ReadFiles, parser: SqlParser): Promise<void> {
  for (const definition of script.definitions) queries.set(definition, await queryOf(definition, parser));
  for (const view of script.ordinaryViews) {
    const { at, parts } = view.name;
    const inPython: Unknown = {
      at,
      message: `${parts.join('.')} is made from a DataFrame, whose sources are not followed`,
    };
    queries.set(view, view.query.length > 0 ? await analyzeQuery(view.query, at, parser) : unknownQuery([inPython]));
  }
  scripts.push(script);
}

function scriptOf(file: string, text: string): Script {
  try {
    return readScript(file, text);
  } catch (error) {
    // The Python and JSON parsers recurse, and have no limit of their own.
    if (!(error instanceof RangeError)) throw error;
    throw new InputError(`${file}: The file is nested too deeply. Simplify it, or leave it out with --exclude.`);
  }
}

async function queryOf(definition: Definition, parser: SqlParser): Promise<Query> {
  const { kind, name, query, innerQueries, sources } = definition;
  const own = kind === 'sql' && query.length > 0 ? await analyzeQuery(query, name.at, parser) : unknownQuery([]);
  const parts = [sources, own];
  for (const inner of innerQueries) parts.push(await analyzeQuery(inner, name.at, parser));
  return { ...own, reads: parts.flatMap(({ reads }) => reads), unknowns: parts.flatMap(({ unknowns }) => unknowns) };
}
