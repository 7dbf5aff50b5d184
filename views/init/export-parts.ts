// An export does not say where one workspace's folder ends, nor what the workspace is called.
import { join, relative, sep } from 'node:path';
import { type ForPath, type Lakehouse, valueFor } from '../lakehouses.js';
import { foldCase } from '../names.js';
import type { Project } from '../project.js';
import type { Script } from '../script.js';

/** A folder whose items are all in one workspace. */
export interface ExportPart {
  path: string;
  workspace?: string;
  /** The workspace is an id from its notebooks, and so that of the one stage that was exported. */
  isId: boolean;
}

const ITEM_FOLDER = /\.(Lakehouse|Notebook|SemanticModel)$/i;

/** `project` is what `folder` holds, read with no workspace given. */
export function exportParts(
  folder: string,
  project: Project,
  lakehouseFolders: readonly string[],
  given: readonly ForPath[],
): ExportPart[] {
  const scripts = project.scripts.filter(({ definitions }) => definitions.length > 0);
  const places = [...lakehouseFolders, ...scripts.map(({ file }) => file), ...project.models.map((m) => m.folder)];
  const scriptsIn = (path: string): Script[] => scripts.filter(({ file }) => holds(path, file));
  const idsIn = (path: string): Set<string> =>
    new Set(scriptsIn(path).flatMap(({ lakehouse }) => lakehouse.workspaceId ?? []));

  // Splitting one workspace does no harm but a longer file, while joining two would put items in the wrong one.
  function split(path: string): string[] {
    const names = new Set(
      places.filter((one) => holds(path, one)).map((one) => relative(path, one).split(sep)[0] ?? ''),
    );
    const children = [...names].sort().map((name) => join(path, name));
    if (children.some((child) => ITEM_FOLDER.test(child) || places.includes(child))) return [path];
    const withLakehouse = children.filter((child) => lakehouseFolders.some((one) => holds(child, one)));
    const isNamedApart = given.some((one) => one.path !== undefined && holds(path, one.path) && !holds(one.path, path));
    if (withLakehouse.length > 1 || idsIn(path).size > 1 || isNamedApart) return children.flatMap(split);
    const [only, other] = children;
    const below = only !== undefined && other === undefined ? split(only) : [];
    return below.length > 1 ? below : [path];
  }

  const paths = split(folder);
  const lakehousesIn = (path: string): Lakehouse[] => [
    ...project.views.flatMap(({ at, lakehouse }) => (lakehouse && holds(path, at.file) ? [lakehouse] : [])),
    ...project.lakehouses
      .all()
      .filter(({ name }) =>
        lakehouseFolders.some((one) => holds(path, one) && foldCase(one).endsWith(foldCase(`${sep}${name}.Lakehouse`))),
      ),
  ];
  const owned = new Map(paths.map((path) => [path, new Set(lakehousesIn(path))]));
  const parts = paths.map((path): ExportPart => {
    // A four-part name gives a lakehouse's workspace, unless several folders have a lakehouse of that name.
    const own = [...(owned.get(path) ?? [])].filter((one) => paths.filter((p) => owned.get(p)?.has(one)).length === 1);
    const name = valueFor(path, given) ?? onlyOne(own.flatMap(({ workspace }) => workspace ?? []));
    const id = onlyOne(idsIn(path)) ?? onlyOne(own.flatMap(({ workspaceIds }) => [...workspaceIds]));
    return { path, workspace: name ?? id, isId: name === undefined && id !== undefined };
  });
  const [first] = parts;
  const allAlike = first?.workspace !== undefined && parts.every(({ workspace }) => workspace === first.workspace);
  return allAlike ? [{ ...first, path: folder }] : parts;
}

export function holds(folder: string, path: string): boolean {
  return valueFor(path, [{ path: folder, value: '' }]) !== undefined;
}

function onlyOne(values: Iterable<string>): string | undefined {
  const [first, other] = new Set(values);
  return other === undefined ? first : undefined;
}
