// The little that a watch must remember between looks, since no record has it. Nodes and sources go by short hashes.

import { hashOf } from '../../engine/queue/locks.js';
import type { RunReport, RunStatus } from '../../engine/report/report.js';
import type { RunKey } from '../../engine/report/run-label.js';
import type { Standing } from '../standing.js';

export interface WatchMemory {
  /** By node: how many runs in a row have not brought it up to date, and when the last of them ended. */
  failures: Record<string, { count: number; at: number }>;
  /** By target lag: how much longer than their jobs the last runs took, for locks, permits, syncs and gates. */
  overheadMs: Record<string, number[]>;
  /** When the sources were last read, and for those that could not be, when they last could. */
  readAt?: number;
  unreadable: Record<string, number>;
  /** What an alert has been sent about and no `recovered`, with when it was last so. */
  told: Record<string, number>;
  /** Since when the watch could not look. */
  problemSince?: number;
  lastRun?: RunKey & { status: RunStatus };
  /** The run of an earlier release's watch whose versions have yet to be put into the records. */
  replaces?: string;
}

/** What a look meant a run to do. */
export interface RunPlanned {
  nodes: string[];
  lagMs: number;
  expectedMs: number;
}

export interface WatchRun extends RunKey {
  startedAt: number;
  /** Absent for a run that an earlier release started. */
  plan?: RunPlanned;
  status: RunStatus;
  end?: { at: number; steps: RunReport['steps'] };
}

export const MAX_BACKOFF_MS = 3_600_000;
// A commit that OneLake dates this near to a run's start may have come after it.
const CLOCK_MS = 5000;
const OVERHEADS_KEPT = 20;
const MAX_UNREADABLE = 100;

export function newMemory(): WatchMemory {
  return { failures: {}, overheadMs: {}, unreadable: {}, told: {} };
}

export function lastReadAt({ unreadable, readAt }: WatchMemory, key: string): number | undefined {
  const times = Object.values(unreadable);
  return unreadable[hashOf(key)] ?? (times.length >= MAX_UNREADABLE ? Math.min(...times) : readAt);
}

/** Takes in the runs that have ended and what the look has read, and forgets what has been repaired, by whichever run. */
export function remember(
  memory: WatchMemory,
  standings: ReadonlyMap<string, Standing>,
  runs: readonly WatchRun[],
  readAt: number,
): WatchMemory {
  const next: WatchMemory = {
    ...memory,
    failures: {},
    overheadMs: {},
    unreadable: {},
    readAt,
    problemSince: undefined,
  };
  const unreadable: [string, number][] = [];
  for (const { node, causes, jobs } of standings.values()) {
    const failure = memory.failures[hashOf(node.name)];
    const stands = failure && (causes.length > 0 || failure.at > readAt - 2 * MAX_BACKOFF_MS);
    if (stands && (jobs[0]?.at ?? 0) < failure.at) next.failures[hashOf(node.name)] = failure;
    if (node.lagMs) next.overheadMs[node.lagMs] = memory.overheadMs[node.lagMs] ?? [];
    for (const { source } of causes.filter(({ kind }) => kind === 'unreadable')) {
      const key = source?.key ?? node.item.itemId;
      unreadable.push([hashOf(key), lastReadAt(memory, key) ?? readAt]);
    }
  }
  next.unreadable = Object.fromEntries([...new Map(unreadable)].sort(([, a], [, b]) => a - b).slice(0, MAX_UNREADABLE));
  for (const run of runs) {
    const { workflowId, runId, status, startedAt, plan, end } = run;
    if (!end) continue;
    next.lastRun = { workflowId, runId, status };
    for (const key of atFault(run, standings))
      next.failures[key] = { count: (memory.failures[key]?.count ?? 0) + 1, at: end.at };
    // A longer wait, as for a maintenance window, says nothing of the next run.
    const overheadMs = Math.max(end.at - startedAt - (plan?.expectedMs ?? 0), 0);
    if (plan && status === 'succeeded' && overheadMs < plan.lagMs)
      next.overheadMs[plan.lagMs] = [...(next.overheadMs[plan.lagMs] ?? []), overheadMs].slice(-OVERHEADS_KEPT);
  }
  return next;
}

/** The topmost nodes that failed, or that the run left as they were, as a worker with an older file would. */
function atFault({ plan, startedAt, end }: WatchRun, standings: ReadonlyMap<string, Standing>): string[] {
  const selected = new Set(plan?.nodes);
  const stopped = new Set<string>();
  const found: string[] = [];
  for (const { node, causes, jobs, breaches, held } of standings.values()) {
    // What a gate holds back waits for the breach to be cleared, and for nothing else.
    if (breaches.length > 0 || held || node.above.some((name) => stopped.has(name))) stopped.add(node.name);
    if (stopped.has(node.name) || !selected.has(hashOf(node.name))) continue;
    const step = end?.steps[node.step];
    if (step?.reasonCode === 'runStopped') continue;
    const { status } = (node.work ? undefined : step?.views?.[node.view?.name ?? '']) ?? step ?? {};
    const isAsItWas =
      (jobs[0]?.at ?? 0) < startedAt &&
      causes.some(({ kind, at = 0 }) => kind !== 'unreadable' && at < startedAt - CLOCK_MS);
    const isRepaired = (jobs[0]?.at ?? 0) > (end?.at ?? 0);
    if (isRepaired || !(isAsItWas || status === 'failed' || status === 'cancelled' || (!step && !node.view))) continue;
    found.push(hashOf(node.name));
    if (!node.optional) stopped.add(node.name);
  }
  return found;
}
