import { fold } from '../lakehouses.js';
import { byPlace, type Gap, withoutRepeats } from '../place.js';
import { isTable } from '../placement.js';
import type { Project, Source, View } from '../project.js';

/** Everything that may make the graph incomplete. */
export function unknownsOf(project: Project): Gap[] {
  return withoutRepeats([...project.gaps, ...project.views.flatMap((view) => unknownsOfView(view, project))]).sort(
    byPlace,
  );
}

function unknownsOfView(view: View, project: Project): Gap[] {
  const { at, title, table } = view;
  const gaps = view.gaps.map((gap) => ({
    at: gap.at,
    message: `The sources of ${title} are unknown: ${gap.message}.`,
  }));
  if (view.name === undefined) {
    const templated = view.definition.name.parts.length > 0;
    gaps.push({
      at,
      message: templated ? `The name ${title} is unknown until run time.` : "A view's name is unknown.",
    });
  }
  if (!view.lakehouse) gaps.push({ at, message: `The lakehouse of ${title} is unknown: ${table.doubt}.` });
  for (const source of view.sources) {
    const doubt = source.table.doubt ?? otherReading(view, source, project);
    // The same cause was just given for the view itself. Files are never a view, wherever they are.
    if (doubt === undefined || doubt === table.doubt || !isTable(source.table.path)) continue;
    const { at: where, parts } = source.read;
    gaps.push({ at: where, message: `${title} reads ${parts.join('.')}, whose lakehouse is unknown: ${doubt}.` });
  }
  return gaps;
}

function otherReading(view: View, { read, table }: Source, project: Project): string | undefined {
  const [first = ''] = read.parts;
  const known = project.viewsByKey.has(table.key) && table.key !== view.key;
  if (read.storage || table.viaShortcut || !table.lakehouse || known) return undefined;
  if (read.parts.length === 2 && project.lakehouses.has(first) && fold(first) !== fold(table.lakehouse.name)) {
    return `${first} was taken for a schema, but it is also a lakehouse; write lakehouse.schema.table`;
  }
  const mayBeNamesake = read.parts.length === 4 && table.lakehouse === view.lakehouse && !view.workspaceIsNamed;
  return mayBeNamesake
    ? `it was taken for the view's own; if that is not in the workspace ${first}, add --workspace PATH=NAME`
    : undefined;
}
