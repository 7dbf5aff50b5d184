import { groupGraph, splitGroups } from '../../chain/derived/split-groups.js';
import { ancestors, inOrder } from '../../engine/plan/graph.js';
import { InputError } from '../diagnostics.js';
import type { Lakehouse } from '../lakehouses.js';
import { locationText } from '../location.js';
import { withVariableNames } from '../names.js';
import type { Project, View } from '../project.js';
import { CYCLE_FIX, cycleText, dependenciesOf, viewCycle, viewGraph } from './dependencies.js';

/** Views of one lakehouse that one job can refresh. */
export interface PlannedStep {
  name: string;
  lakehouse: Lakehouse;
  views: View[];
  /** False if the lakehouse has other steps. */
  wholeLakehouse: boolean;
  dependsOn: string[];
}

/** Groups the views into steps, upstream first. A lakehouse is one step unless it and another read each other's views. */
export function planSteps(project: Project): PlannedStep[] {
  const dependencies = dependenciesOf(project);
  const graph = viewGraph(dependencies);
  const cycle = viewCycle(project, graph);
  if (cycle?.[0]) throw new InputError(`${locationText(cycle[0].at)}: ${cycleText(cycle)} ${CYCLE_FIX}`);
  const labelOf = (key: string): string | undefined => project.viewsByKey.get(key)?.[0]?.lakehouse?.label;
  const steps = new Map<string, PlannedStep>();
  const stepNames = new Map<string, string>();
  const parts = splitGroups(graph, labelOf);
  const partOf = new Map(parts.flatMap((part) => part.nodes.map((key) => [key, part])));
  for (const view of project.views) {
    const part = partOf.get(view.key);
    if (!view.lakehouse || !part) continue;
    const [name, wholeLakehouse] = [withVariableNames(part.name), part.name === part.group];
    if (!steps.has(name))
      steps.set(name, { name, lakehouse: view.lakehouse, views: [], wholeLakehouse, dependsOn: [] });
    steps.get(name)?.views.push(view);
    stepNames.set(view.key, name);
  }

  const order = groupGraph(graph, (key) => stepNames.get(key));
  // Waiting for a view that only may be the one that is read is safe, unless that creates a cycle.
  for (const [view, own] of dependencies) {
    for (const { upstream } of own.filter(({ certain }) => !certain)) {
      const [name = '', other = ''] = [stepNames.get(view.key), stepNames.get(upstream.key)];
      if (!order.get(name)?.includes(other) && !ancestors(order, other).has(name)) order.get(name)?.push(other);
    }
  }
  return inOrder(order).flatMap((name) => {
    const step = steps.get(name);
    return step ? [{ ...step, dependsOn: (order.get(name) ?? []).sort() }] : [];
  });
}
