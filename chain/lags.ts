// Target lags, which may stand on a chain, on a step or on a view.

import type { Chain, Step } from '../engine/plan/chain.js';
import { ancestors, graphOf, inOrder } from '../engine/plan/graph.js';
import { invalid } from '../engine/plan/invalid-chain.js';
import { durationMs } from '../engine/text/duration.js';
import { isDerived } from './derived/step-views.js';

export type WithLags = Pick<Chain, 'targetLag'> & Partial<Pick<Chain, 'steps'>>;

/** Each once, the tightest first. A chain that has any needs a watch. */
export function lagsOf({ targetLag, steps = {} }: WithLags): string[] {
  const lags = Object.values(steps).flatMap(partsOf);
  const written = [targetLag, ...lags.map((one) => one.targetLag)].filter((lag) => lag !== undefined);
  return [...new Map(written.map((lag) => [durationMs(lag), lag]))].sort(([a], [b]) => a - b).map(([, lag]) => lag);
}

/** An included step has the lag that its include gives. Its own is for its own chain's watch to keep. */
export function withLag(step: Step, targetLag: string | undefined): Step {
  const replaced = <Thing extends { targetLag?: string }>({ targetLag: _, ...thing }: Thing): Thing =>
    ({ ...thing, ...(targetLag && { targetLag }) }) as Thing;
  if (!isDerived(step)) return replaced(step);
  const views = Object.entries(step.derived ?? {}).map(([name, view]) => [name, replaced(view)]);
  return { ...step, derived: Object.fromEntries(views) };
}

/** For each lag, the steps that lie between a source and one of its outputs. */
export function watchedSteps({ targetLag, steps }: Pick<Chain, 'targetLag' | 'steps'>): Map<string, Set<string>> {
  const [graph, reached] = [graphOf(steps), belowSources(steps)];
  const watched = new Map<string, Set<string>>();
  for (const [name, step] of Object.entries(steps)) {
    for (const { targetLag: lag = targetLag } of partsOf(step)) {
      if (!lag || watched.get(lag)?.has(name)) continue;
      const own = [name, ...ancestors(graph, name)].filter((one) => reached.has(one));
      watched.set(lag, new Set([...(watched.get(lag) ?? []), ...own]));
    }
  }
  return watched;
}

export function checkLags({ targetLag, steps }: Pick<Chain, 'targetLag' | 'steps'>): void {
  if (lagsOf({ targetLag, steps }).length === 0) return;
  const advice = 'so there is nothing to watch. "mlvchain lineage --chain --sources" writes them.';
  const reached = belowSources(steps);
  // An include gives its lag to all its steps, whose names have a dot.
  const idle = Object.keys(steps).find((name) => steps[name]?.targetLag && !reached.has(name) && !name.includes('.'));
  if (idle) throw invalid(`Neither this step nor one above it has "sources", ${advice}`, ['steps', idle, 'targetLag']);
  if (reached.size === 0) throw invalid(`No step has "sources", ${advice}`, ['targetLag']);
}

function belowSources(steps: Chain['steps']): Set<string> {
  const reached = new Set<string>();
  for (const name of inOrder(graphOf(steps)))
    if (steps[name]?.sources || steps[name]?.dependsOn.some((above) => reached.has(above))) reached.add(name);
  return reached;
}

function partsOf(step: Step): { targetLag?: string }[] {
  return isDerived(step) ? Object.values(step.derived ?? {}) : [step];
}
