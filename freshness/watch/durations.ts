// How long a run of some nodes may take.

import { median } from '../../engine/call/pacing.js';
import { estimates, forecast } from '../../engine/run/forecast.js';
import { endOf, startOf } from '../standing.js';
import type { WatchMemory } from './memory.js';
import type { Need } from './outputs.js';

const JOBS_TO_GO_BY = 5;

/** The time of its jobs, if each is as slow as the slowest recent one that had any of its views. */
export function jobsMs(selected: readonly Need[], concurrency: number): number {
  const stepOf = new Map(selected.map(({ standing: { node } }) => [node.name, node.step]));
  const graph = new Map<string, Set<string>>();
  const slowest = new Map<string, number>();
  for (const { standing } of selected) {
    const { step, above, view } = standing.node;
    const upstream = graph.get(step) ?? new Set();
    graph.set(step, upstream);
    for (const other of above.flatMap((name) => stepOf.get(name) ?? [])) if (other !== step) upstream.add(other);
    const times = view ? standing.jobs.slice(0, JOBS_TO_GO_BY).map((job) => endOf(job) - startOf(job)) : [0];
    if (times.length > 0) slowest.set(step, Math.max(slowest.get(step) ?? 0, ...times));
  }
  const steps = new Map([...graph].map(([step, upstream]) => [step, [...upstream]]));
  return forecast(steps, estimates(steps.keys(), slowest), concurrency).remainingMs;
}

/** What to allow beside the jobs. Until a run has shown that, it is a quarter of the lag. */
export function overheadMs({ overheadMs: byLag }: WatchMemory, lagMs: number): number {
  const known = byLag[lagMs] ?? [];
  return known.length === 0 ? lagMs / 4 : Math.min(Math.max(...known.slice(-3), median(known) ?? 0), lagMs / 2);
}
