import type { RunState, Upstream } from './run-state.js';
import { blocks, mayBeWriting, stepOf } from './run-state.js';

/** Order holds through steps that do not run, so this looks at all ancestors and not only at the nearest. */
export function upstreams(run: RunState): Map<string, Upstream> {
  const all = new Map<string, Upstream>();
  for (const name of run.order) all.set(name, upstreamOf(run, name, all));
  return all;
}

/** `known` has the answer for each step directly above. */
export function upstreamOf(run: RunState, name: string, known: ReadonlyMap<string, Upstream>): Upstream {
  const own: Upstream = { readyAt: run.startedAt };
  for (const dependency of run.graph.get(name) ?? []) {
    const step = stepOf(run, dependency);
    const above = known.get(dependency);
    const pending = step.report.status === 'pending';
    const willRun = step.active || (pending && above?.blockedBy === undefined);
    const accepted = step.acceptsFailure && !above?.blockedAbove;
    own.waitsFor ??= willRun || mayBeWriting(step) ? dependency : above?.waitsFor;
    own.blockedBy ??= blocks(dependency, step, stepOf(run, name))
      ? dependency
      : accepted
        ? undefined
        : above?.blockedBy;
    own.blockedAbove ??= above?.blockedAbove ?? (pending && !willRun ? dependency : undefined);
    own.readyAt = Math.max(own.readyAt, step.changedAt, above?.readyAt ?? 0);
  }
  return own;
}
