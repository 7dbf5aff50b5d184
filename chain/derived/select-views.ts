// `select` and `exclude` in a chain with derived steps, where each view is a node of its own.

import type { Chain, Step } from '../../engine/plan/chain.js';
import { graphOf } from '../../engine/plan/graph.js';
import { selectSteps, stepsMeant } from '../selection.js';
import { isDerived, keysFor, partsCalled } from './step-views.js';
import { shortName, tableFinder } from './table-patterns.js';
import { hasViews, viewGraph } from './view-graph.js';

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

  const { graph, views, viewsIn, allOf, isByData } = viewGraph(steps);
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
  const narrowed = Object.entries(steps).flatMap(([name, step]): [string, Step][] => {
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
