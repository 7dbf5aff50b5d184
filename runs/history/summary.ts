// What a chain's past runs add up to.

import { median } from '../../engine/call/pacing.js';
import type { RunReport, StepReport } from '../../engine/report/report.js';
import type { JobTime } from '../../freshness/overview/job-time.js';
import type { ListedRun } from '../listed-run.js';

const RECENT_RUNS = 20;
// One slow night is no trend, and nobody minds a few seconds.
const TREND_RUNS = 3;
const SLOWER_BY = 1.25;
const SLOWER_BY_MS = 5000;

export interface ChainHistory {
  chain: string;
  target?: string;
  since: string;
  /** Less dry runs, skipped runs, and reruns that did nothing. */
  runs: number;
  failed: number;
  degraded: number;
  cancelled: number;
  open: number;
  backfills: number;
  skipped: number;
  /** The `dueBy` times that have been met or missed, and how many of them were missed. */
  deadlines: number;
  late: number;
  /** When a run of the whole chain, other than a backfill, last ended `succeeded` or `degraded`. */
  lastSuccessAt?: string;
  /** Runs whose steps are not counted, since their report could not be read. */
  unread: number;
  steps: Record<string, StepHistory>;
  /** Every chain's jobs on its items, for the last week or so. */
  jobTime: JobTime[];
}

/** Durations are those of runs in which the step succeeded through a new job, less the time that it waited. */
export interface StepHistory {
  runs: number;
  failed: number;
  reused: number;
  /** When the last job that it stands on ended. A backfill's does not count. */
  refreshedAt?: string;
  /** The median. */
  usualMs?: number;
  latestMs?: number;
  /** In all of its runs together. */
  waitedMs: number;
  /** Its last three durations against those before, if all three are at least a quarter longer. */
  slowerByPercent?: number;
  /** Oldest first. */
  recent: { at: string; status: 'succeeded' | 'failed' | 'reused'; durationMs?: number }[];
}

export interface PastRun extends ListedRun {
  steps?: RunReport['steps'];
}

/** `all` is oldest first. */
export function summarise(all: PastRun[], now: number): Omit<ChainHistory, 'chain' | 'target' | 'since' | 'jobTime'> {
  const runs = all.filter(({ status }) => status !== 'skipped');
  const count = (holds: (run: PastRun) => unknown): number => runs.filter(holds).length;
  const whole = runs.filter(({ label }) => !label?.partial && !label?.backfill);
  const ends = whole.filter(completed).flatMap(({ endedAt }) => endedAt?.toISOString() ?? []);
  return {
    runs: runs.length,
    failed: count(({ status }) => status === 'failed'),
    degraded: count(({ status }) => status === 'degraded'),
    cancelled: count(({ status }) => status === 'cancelled'),
    open: count(({ open }) => open),
    backfills: count(({ label }) => label?.backfill),
    skipped: all.length - runs.length,
    ...lateness(whole, now),
    lastSuccessAt: ends.sort().at(-1),
    unread: count(({ steps }) => !steps),
    steps: stepHistories(runs),
  };
}

function completed({ status }: PastRun): boolean {
  return status === 'succeeded' || status === 'degraded';
}

// A deadline is missed if a run was open at it, or if none had completed. So a failure that was repaired in time is not.
function lateness(runs: PastRun[], now: number): Pick<ChainHistory, 'deadlines' | 'late'> {
  const byDeadline = new Map<number, { met: boolean; overran: boolean }>();
  for (const run of runs) {
    if (!run.label?.dueAt) continue;
    const dueAt = Date.parse(run.label.dueAt);
    const { met, overran } = byDeadline.get(dueAt) ?? { met: false, overran: false };
    const inTime = (run.endedAt?.getTime() ?? now) <= dueAt;
    byDeadline.set(dueAt, {
      met: met || (inTime && completed(run)),
      overran: overran || (!inTime && !run.label.rerun),
    });
  }
  const settled = [...byDeadline].filter(([dueAt, { met }]) => met || dueAt < now);
  return { deadlines: settled.length, late: settled.filter(([, { met, overran }]) => overran || !met).length };
}

function stepHistories(runs: PastRun[]): ChainHistory['steps'] {
  const byStep = new Map<string, [PastRun, StepReport][]>();
  // The steps go in the order of the latest run.
  for (const run of runs.toReversed()) {
    for (const [name, step] of Object.entries(run.steps ?? {})) {
      const tries = byStep.get(name) ?? [];
      byStep.set(name, tries);
      if (!step.carriedFrom && (step.status === 'succeeded' || step.status === 'failed')) tries.push([run, step]);
    }
  }
  return Object.fromEntries([...byStep].map(([name, tries]) => [name, stepHistory(tries.reverse())]));
}

function stepHistory(tries: [PastRun, StepReport][]): StepHistory {
  const points = tries.map(([run, step]): StepHistory['recent'][number] => {
    const { startedAt = '', endedAt = '', waitedMs = 0, reused } = step;
    const at = run.label?.at ?? run.startedAt.toISOString();
    if (step.status === 'failed' || reused) return { at, status: step.status === 'failed' ? 'failed' : 'reused' };
    return {
      at,
      status: 'succeeded',
      durationMs: Math.max(Date.parse(endedAt) - Date.parse(startedAt) - waitedMs || 0, 0),
    };
  });
  const durations = points.flatMap(({ durationMs }) => durationMs ?? []);
  const refreshes = tries.flatMap(([run, step]) =>
    step.status === 'succeeded' && !run.label?.backfill ? (step.refreshedAt ?? step.endedAt ?? []) : [],
  );
  return {
    runs: tries.length,
    failed: points.filter(({ status }) => status === 'failed').length,
    reused: points.filter(({ status }) => status === 'reused').length,
    refreshedAt: refreshes.sort().at(-1),
    usualMs: median(durations) ?? undefined,
    latestMs: durations.at(-1),
    waitedMs: tries.reduce((sum, [, { waitedMs = 0 }]) => sum + waitedMs, 0),
    slowerByPercent: slowdown(durations),
    recent: points.slice(-RECENT_RUNS),
  };
}

function slowdown(durations: number[]): number | undefined {
  const [before, latest] = [durations.slice(0, -TREND_RUNS), durations.slice(-TREND_RUNS)];
  const usual = before.length >= TREND_RUNS ? median(before) : undefined;
  if (!usual || Math.min(...latest) < Math.max(usual * SLOWER_BY, usual + SLOWER_BY_MS)) return undefined;
  return Math.round(((median(latest) ?? usual) / usual - 1) * 100);
}
