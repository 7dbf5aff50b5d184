import { formatTableName } from '../../chain/table-name.js';
import type { TableAddress } from '../../engine/plan/chain.js';
import type { Lakehouse } from '../lakehouses.js';
import { foldCase } from '../names.js';
import type { Project, View } from '../project.js';
import { tableBehind } from '../resolve-table.js';
import type { Coverage, NamedStep, WorkspaceNames } from './chain-coverage.js';
import { type StepSource, stepSources } from './step-sources.js';

export interface MissingSource extends StepSource {
  step: string;
  /** What to add to the step's list. */
  name: string;
}

/** The tables that a step's views read and its `sources` lack. A shortcut and its target count as one table. */
export function checkSources(
  project: Project,
  coverage: Coverage,
  workspaceNames: WorkspaceNames,
): { missing: MissingSource[]; unchecked: string[] } {
  const missing: MissingSource[] = [];
  const unchecked: string[] = [];
  const workspaceOf = (lakehouse: Lakehouse): string | undefined =>
    coverage.ofLakehouse(lakehouse)[0]?.workspace ??
    workspaceNames.get(lakehouse.workspace ?? '') ??
    lakehouse.workspace;

  // A fix goes into the chain's file, which serves every target.
  const asWritten = (workspace: string): string =>
    [...workspaceNames].find(([, filled]) => foldCase(filled) === foldCase(workspace))?.[0] ?? workspace;

  function lakehouseMeant(
    { workspace: place, lakehouse: name }: TableAddress,
    step: NamedStep,
    own: View,
  ): Lakehouse | undefined {
    if (name === step.lakehouse && place === step.workspace) return own.lakehouse;
    const named = project.lakehouses.allNamed(name);
    // As for steps, workspaces are compared only where the lakehouse's name is not enough.
    if (named.length <= 1) return project.lakehouses.withId(name) ?? named[0];
    return (
      named.find((one) => one.workspaceIds.has(place) || foldCase(workspaceOf(one) ?? '') === foldCase(place)) ??
      project.lakehouses.inWorkspace(name, place)
    );
  }

  for (const step of coverage.steps.filter(({ sources, derived }) => sources !== undefined && !derived)) {
    const views = project.views.filter((view) => coverage.ofView(view).includes(step));
    const [first] = views;
    if (!first) continue;
    const { sources, doubts } = stepSources(views, !step.views, project);
    const listed = new Set(
      (step.sources ?? []).flatMap((name) => {
        const lakehouse = lakehouseMeant(name, step, first);
        return lakehouse ? [tableBehind(lakehouse, ['Tables', name.schema, name.table], project.lakehouses).key] : [];
      }),
    );
    for (const one of sources.filter(({ source }) => !listed.has(source.table.key))) {
      const { lakehouse, path } = one.table;
      const elsewhere = foldCase(workspaceOf(lakehouse) ?? step.workspace) !== foldCase(step.workspace);
      const name = formatTableName({
        workspace: elsewhere ? asWritten(workspaceOf(lakehouse) ?? '') : undefined,
        lakehouse: elsewhere || lakehouse !== first.lakehouse ? lakehouse.name : undefined,
        schema: path[1] ?? '',
        table: path[2] ?? '',
      });
      missing.push({ ...one, step: step.name, name });
    }
    if (doubts[0])
      unchecked.push(`Step "${step.name}" has sources, but may need a refresh while none changes: ${doubts[0]}.`);
  }
  return { missing, unchecked };
}
