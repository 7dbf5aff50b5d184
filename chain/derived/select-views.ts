// `select` and `exclude` in a chain with derived steps, where each view is a node of its own.

import type { Chain, Step, TableAddress } from '../../engine/plan/chain.js';
import { graphOf } from '../../engine/plan/graph.js';
import { selectSteps, stepsMeant } from '../selection.js';
import { isDerived, keysFor, partsCalled, tablesMadeBy, viewsOf } from './step-views.js';
import { shortName, tableFinder, tableKey } from './table-patterns.js';

export interface Selection {
  /** Each selected step in it has only its selected views. */
  chain: Chain;
  selected: Set<string>;
  /** A selected step has lost some of its views. */
  narrowed: boolean;
}

/** Throws `InvalidChainError`. */
export function selectIn(chain: Chain, select?: readonly string[], exclude?: readonly string[]): Selection {
  const { steps } = chain;
  if (!Object.values(steps).some(isDerived) || !(select ?? exclude))
    return { chain, selected: selectSteps(graphOf(steps), select, exclude), narrowed: false };

  const nodeOf = (step: string, view: TableAddress): string => `${step}\n${tableKey(view)}`;
  const entries = Object.entries(steps);
  const byStep = new Map(
    entries.map(([name, step]) => [name, viewsOf(step).map((view) => ({ ...view, node: nodeOf(name, view.address) }))]),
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

  const findViews = tableFinder(views);
  const nodes = selectSteps(graph, select, exclude, {
    noun: 'step or view',
    names: [...Object.keys(steps), ...views.map(({ address }) => shortName(address))],
    meant(wanted) {
      const named = [...stepsMeant(wanted, Object.keys(steps)), ...partsCalled(wanted, steps)];
      return named.length > 0 ? named.flatMap(allOf) : findViews(wanted).map(({ node }) => node);
    },
  });

  // A model's sync goes with it.
  for (const name of [...nodes].flatMap((node) => steps[node]?.dependsOn ?? []))
    if (isDerived(steps[name]) && !hasViews(steps[name])) nodes.add(name);
  const selected = new Set(Object.keys(steps).filter((name) => allOf(name).some((node) => nodes.has(node))));
  const narrowed = entries.flatMap(([name, step]): [string, Step][] => {
    if (!selected.has(name) || allOf(name).every((node) => nodes.has(node))) return [];
    const rest = { ...step, ...keysFor(viewsIn(name).filter(({ node }) => nodes.has(node))) };
    const dependsOn = step.dependsOn.filter((other) => isByData(rest, other) || !isByData(step, other));
    return [[name, { ...rest, dependsOn }]];
  });
  return {
    chain: { ...chain, steps: { ...steps, ...Object.fromEntries(narrowed) } },
    selected,
    narrowed: narrowed.length > 0,
  };
}

// A derived step without any only syncs an endpoint.
function hasViews(step: Step | undefined): boolean {
  return isDerived(step) && Boolean(step.views?.length);
}
