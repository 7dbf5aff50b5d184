// What each output lacks, and what keeps it from being refreshed.

import { backoffMs } from '../../engine/call/pacing.js';
import { hashOf } from '../../engine/queue/locks.js';
import { isBlocked, type Standing } from '../standing.js';
import { MAX_BACKOFF_MS, type WatchMemory, type WatchRun } from './memory.js';

/** A node, with all that lies above it taken into account. */
export interface Need {
  standing: Standing;
  /** It is behind, or will be once what is above it has been refreshed. */
  stale: boolean;
  /** The time of the oldest source commit that it does not hold. */
  since?: number;
  /** When something on the way must be refreshed, whatever the lag. */
  dueAt?: number;
  /** The tightest lag among it and the outputs below it. */
  neededMs?: number;
  /** The topmost node at which a gate holds it back. */
  blockedAt?: Standing;
  /** The node in breach or in failure that keeps it waiting, if that is one of the chain's. */
  causeAt?: Standing;
  /** The last failure on the way, and when the pause after it ends. */
  failure?: { at: number; retryAt: number; of: Standing };
  /** It is optional, and has failed, so the steps below go on without it until its retry. */
  skipped: boolean;
  /** An open run has yet to refresh it, or a step above it, which must not run twice. */
  inOpenRun: boolean;
}

const MAX_FIRST_BACKOFF_MS = 5 * 60_000;

export function needsOf(
  standings: ReadonlyMap<string, Standing>,
  { failures }: Pick<WatchMemory, 'failures'>,
  openRuns: readonly WatchRun[],
  now: number,
): Map<string, Need> {
  const neededMs = new Map<string, number>();
  for (const { node } of [...standings.values()].reverse()) {
    const lagMs = least([node.lagMs, neededMs.get(node.name)]);
    if (lagMs === undefined) continue;
    for (const name of [node.name, ...node.above]) neededMs.set(name, Math.min(lagMs, neededMs.get(name) ?? lagMs));
  }
  const startedAt = new Map(
    openRuns.flatMap((run) => run.plan?.nodes.map((key) => [key, run.startedAt] as const) ?? []),
  );
  const needs = new Map<string, Need>();
  for (const standing of standings.values()) {
    const { node, causes, jobs } = standing;
    const above = node.above.flatMap((name) => needs.get(name) ?? []).filter(({ skipped }) => !skipped);
    // A step can fail after its job, as in its sync, and must then run again though its data is there.
    const failed = failures[hashOf(node.name)];
    const stale = causes.length > 0 || failed !== undefined || above.some((need) => need.stale);
    const lagMs = neededMs.get(node.name);
    const own = failed && {
      at: failed.at,
      retryAt: failed.at + backoffMs(pauseMs(lagMs ?? 0), MAX_BACKOFF_MS, failed.count, 0),
      of: standing,
    };
    const [failure] = [own, ...above.map((need) => need.failure)]
      .filter((one) => one !== undefined)
      .sort((a, b) => b.retryAt - a.retryAt);
    const awaitsRun = (jobs[0]?.at ?? 0) < (startedAt.get(hashOf(node.name)) ?? 0) && node.view !== undefined;
    needs.set(node.name, {
      standing,
      stale,
      since: least([standing.since, failed?.since, ...above.map((need) => need.since)]),
      dueAt: least([standing.dueAt, ...above.map((need) => need.dueAt)]),
      neededMs: lagMs,
      blockedAt: above.find((need) => need.blockedAt)?.blockedAt ?? (isBlocked(standing) ? standing : undefined),
      causeAt:
        above.find((need) => need.causeAt)?.causeAt ??
        (own || standing.failed?.result === 'failed' || standing.breaches.length > 0 ? standing : undefined),
      failure,
      skipped: Boolean(node.optional && own && now < own.retryAt),
      inOpenRun: awaitsRun || above.some((need) => need.inOpenRun && need.stale && need.standing.node.work),
    });
  }
  return needs;
}

/** The first pause after a failure, and that between runs which cannot keep their lag. */
export function pauseMs(lagMs: number): number {
  return Math.min(lagMs / 4, MAX_FIRST_BACKOFF_MS);
}

/** These nodes and all above them, by way of those that pass `through`. */
export function withAllAbove(
  needs: ReadonlyMap<string, Need>,
  from: readonly Need[],
  through: (need: Need) => boolean = () => true,
): Need[] {
  const found = new Set(from);
  for (const { standing } of found) {
    for (const name of standing.node.above) {
      const need = needs.get(name);
      if (need && through(need)) found.add(need);
    }
  }
  return [...found];
}

export function least(values: readonly (number | undefined)[]): number | undefined {
  return values.reduce(
    (min, value) => (value === undefined || (min !== undefined && min < value) ? min : value),
    undefined,
  );
}
