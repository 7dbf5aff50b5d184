// A step that names a chain stands for that chain's steps. The step itself is gone at run time.

import type { z } from 'zod';
import type { Chain } from '../engine/plan/chain.js';
import { graphOf, inOrder } from '../engine/plan/graph.js';
import type { KeyPath } from '../engine/plan/invalid-chain.js';
import { InvalidChainError, invalid } from '../engine/plan/invalid-chain.js';
import { sameNames } from '../engine/plan/names.js';
import { selectIn } from './derived/select-views.js';
import { withLag } from './lags.js';
import type { stepSchema } from './schema.js';

type WrittenStep = z.output<typeof stepSchema>;

/** A chain, and those of its steps that use the run's time. */
export interface TimedChain {
  chain: Chain;
  timedSteps: ReadonlySet<string>;
  target?: string;
  /** Its own, and those of the chains that it includes. */
  variables: ReadonlySet<string>;
}

/** What a step brings in, by the new names. Each of its `steps` depends only on others among them. */
export interface Included extends Required<Pick<Chain, 'steps' | 'leftOut'>> {
  timedSteps: string[];
}

export interface Including {
  name: string;
  document: unknown;
}

const OWN_KEYS = ['chain', 'select', 'exclude', 'dependsOn', 'freshFor', 'targetLag', 'owner', 'description'];
const MAX_DEPTH = 10;

export function includesChains(document: unknown): boolean {
  const steps: unknown = Object(document).steps;
  return Object.values(Object(steps)).some((step) => Object(step).chain !== undefined);
}

export function includedSteps(name: string, written: WrittenStep, read: (chain: string) => TimedChain): Included {
  const path = ['steps', name];
  const [stray] = Object.entries(written).find(([key, value]) => value !== undefined && !OWN_KEYS.includes(key)) ?? [];
  if (stray === 'optional') {
    throw invalid(
      'An included chain cannot be optional: a failure in it must block as that chain says. Remove this key.',
      [...path, stray],
    );
  }
  if (stray) throw invalid(`A step that includes a chain takes no "${stray}". Set it in that chain.`, [...path, stray]);
  const { chain, timedSteps } = under([...path, 'chain'], () => read(written.chain ?? ''));
  const {
    chain: { steps },
    selected,
  } = under(path, () => selectIn(chain, written.select, written.exclude));
  const graph = graphOf(steps);
  // Order holds across a step that is left out.
  const above = new Map<string, Set<string>>();
  for (const step of inOrder(graph)) {
    const nearest = (graph.get(step) ?? []).flatMap((other) =>
      selected.has(other) ? [other] : [...(above.get(other) ?? [])],
    );
    above.set(step, new Set(nearest));
  }
  const renamed = (step: string): string => `${name}.${step}`;
  const included: Included = {
    steps: {},
    leftOut: {},
    timedSteps: [...timedSteps].filter((step) => selected.has(step)).map(renamed),
  };
  const all = { ...chain.leftOut, ...steps };
  const { freshFor, owner = chain.owner } = written;
  // The set grows as the loop meets steps that are left out.
  const wanted = new Set(Object.keys(steps).filter((step) => selected.has(step)));
  for (const step of wanted) {
    const own = all[step];
    if (!own) continue;
    const leftOutAbove = [...own.dependsOn.filter((other) => !selected.has(other)), ...(own.leftOutAbove ?? [])];
    for (const other of leftOutAbove) wanted.add(other);
    // What is needed of a step is no longer all that counts, if the order also runs through one that is left out.
    const indirect = own.dependsOn.flatMap((other) => (selected.has(other) ? [] : [...(above.get(other) ?? [])]));
    const needs = Object.entries(own.needs ?? {}).filter(([other]) => selected.has(other) && !indirect.includes(other));
    included[selected.has(step) ? 'steps' : 'leftOut'][renamed(step)] = {
      ...withLag(own, written.targetLag),
      ...(!own.owner && owner && { owner }),
      dependsOn: [...(above.get(step) ?? [])].map(renamed),
      ...(own.needs && { needs: Object.fromEntries(needs.map(([other, tables]) => [renamed(other), tables])) }),
      ...(leftOutAbove.length > 0 && { leftOutAbove: leftOutAbove.map(renamed) }),
      ...(freshFor && !('table' in own) && { freshFor }),
    };
  }
  return included;
}

export function checkNoCycle(path: Including[], name: string, document: unknown): void {
  const from = path.findIndex((chain) => chain.document === document || sameNames(chain.name, [name]).length > 0);
  if (from >= 0) {
    const cycle = [...path.slice(from).map((chain) => chain.name), name].join(' -> ');
    throw invalid(`These chains include each other: ${cycle}. Remove one of the steps.`);
  }
  if (path.length > MAX_DEPTH) throw invalid(`Chains are included more than ${MAX_DEPTH} deep. Flatten some.`);
}

// A problem in another file keeps its own place.
function under<Result>(path: KeyPath, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof InvalidChainError)) throw error;
    throw new InvalidChainError(
      error.problems.map((problem) => (problem.place ? problem : { ...problem, path: [...path, ...problem.path] })),
    );
  }
}
