// A chain's graph, with each derived view as a node of its own. Any other node is a step, and goes by its name.

import type { Chain, Step, TableAddress } from '../../engine/plan/chain.js';
import type { Graph } from '../../engine/plan/graph.js';
import { isDerived, type StepView, tablesMadeBy, viewsOf } from './step-views.js';
import { tableKey } from './table-patterns.js';

export interface ViewGraph {
  graph: Graph;
  views: (StepView & { node: string; step: string })[];
  viewsIn(step: string): ViewGraph['views'];
  /** A step's nodes. */
  allOf(step: string): string[];
  /** Whether a step reads what the other makes. */
  isByData(step: Step, other: string): boolean;
}

export function viewGraph(steps: Chain['steps']): ViewGraph {
  const nodeOf = (step: string, view: TableAddress): string => `${step}\n${tableKey(view)}`;
  const entries = Object.entries(steps);
  const byStep = new Map(
    entries.map(([name, step]) => [
      name,
      viewsOf(step).map((view) => ({ ...view, step: name, node: nodeOf(name, view.address) })),
    ]),
  );
  const viewsIn = (step: string) => byStep.get(step) ?? [];
  const views = [...byStep.values()].flat();
  const made = new Map(entries.map(([name, step]) => [name, new Set(tablesMadeBy(step).map(tableKey))]));
  const madeBy = (step: string, tables: readonly TableAddress[] = []): TableAddress[] =>
    tables.filter((table) => made.get(step)?.has(tableKey(table)));
  const allOf = (step: string): string[] => (hasViews(steps[step]) ? viewsIn(step).map(({ node }) => node) : [step]);
  const nodesFor = (step: string, tables: readonly TableAddress[]): string[] =>
    tables.map((table) => (isDerived(steps[step]) ? nodeOf(step, table) : step));
  const isByData = (step: Step, other: string): boolean => madeBy(other, step.sources).length > 0;

  const graph = new Map<string, string[]>();
  for (const [name, step] of entries) {
    if (!hasViews(step)) {
      const above = step.dependsOn.flatMap((other) => {
        const needed = step.needs?.[other];
        return needed && isDerived(steps[other]) ? nodesFor(other, madeBy(other, needed)) : allOf(other);
      });
      graph.set(name, above);
      continue;
    }
    const byData = [name, ...step.dependsOn.filter((other) => isByData(step, other))];
    const inFull = step.dependsOn.filter((other) => !byData.includes(other)).flatMap(allOf);
    for (const { node, reads } of viewsIn(name))
      graph.set(node, [...byData.flatMap((other) => nodesFor(other, madeBy(other, reads))), ...inFull]);
  }

  return { graph, views, viewsIn, allOf, isByData };
}

// A derived step without any only syncs an endpoint.
export function hasViews(step: Step | undefined): boolean {
  return isDerived(step) && Boolean(step.views?.length);
}
