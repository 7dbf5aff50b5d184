// A watch compares versions and never counts events, so it cannot miss a commit that lands during a run.

import { backoffMs } from '../call/pacing.js';
import type { Source, Versions } from '../job/reuse/rules.js';
import type { TableCursor, TableReading } from '../plan/table-version.js';
import type { AlertRoutes } from '../report/alert.js';
import type { RunStatus } from '../report/report.js';
import type { RunKey } from '../report/run-label.js';
import { onOurClock } from '../step/table-phase.js';

export interface WatchedChain {
  /** Changes with anything else here, so that a poll need not carry the chain. */
  hash: string;
  lagMs: number;
  concurrency: number;
  steps: Record<string, WatchedStep>;
}

export interface WatchedStep {
  dependsOn: string[];
  /** Changes when the step is edited. */
  fingerprint: string;
  sources: Source[];
  itemId: string;
  /** Of a derived step: each view, with the places in `sources` of what it reads. */
  views?: Record<string, number[]>;
  /** One of its views changes by itself, so it is due once in every lag. */
  alwaysBehind?: boolean;
}

export interface StepWatch {
  fingerprint: string;
  /** What its last job saw. Absent until it has succeeded. */
  versions?: Versions;
  /** When its sources were last known to be as it saw them. */
  checkedAt: number;
  /** The oldest commit that has not yet passed this step. */
  changedAt?: number;
  /** A source cannot be read, so it may have changed at any time after `checkedAt`. */
  unreadable?: string;
  /** Its last few durations when it was not reused. */
  tookMs: number[];
}

export type OpenStatus = Extract<RunStatus, 'running' | 'waiting' | 'paused' | 'holding'>;

export interface WatchState {
  chain?: WatchedChain;
  steps: Record<string, StepWatch>;
  /** With each selected step, the oldest commit that the run is to carry past it. */
  run?: RunKey & { startedAt: number; carries: Record<string, number>; status?: OpenStatus };
  /** An operator does not want to wait until the next run is due. */
  runNow?: boolean;
  failures: number;
  notBefore: number;
  paused?: boolean;
  pausedWithAll?: boolean;
  alertRoutes?: AlertRoutes;
  /** An alert has said so. After a failure, the run that succeeds says that the chain has recovered. */
  late?: 'alone' | 'withFailure';
  /** The last alert, if it was not delivered. */
  undelivered?: string[];
  /** Why the chain cannot be read, and since when. */
  problem?: { message: string; since: number };
  /** When the chain's names were last resolved. */
  resolvedAt?: number;
  lastRun?: RunKey & { status: RunStatus };
}

/** What became of a watch's run. Only the steps that succeeded are listed. */
export interface WatchedRunEnd {
  status: RunStatus;
  succeeded: Record<string, { versions?: Versions; tookMs?: number }>;
}

const DURATIONS_KEPT = 5;
const MAX_FIRST_BACKOFF_MS = 5 * 60_000;
const MAX_BACKOFF_MS = 3_600_000;

export function newWatch(): WatchState {
  return { steps: {}, failures: 0, notBefore: 0 };
}

/** A step that is new or was edited has no versions, and so is due at once. */
export function withChain(state: WatchState, chain: WatchedChain, now: number): void {
  const entries = Object.entries(chain.steps).map(([name, { fingerprint }]): [string, StepWatch] => {
    const known = Object.hasOwn(state.steps, name) ? state.steps[name] : undefined;
    if (known?.fingerprint === fingerprint) return [name, known];
    // The open run has the step as it was.
    delete state.run?.carries[name];
    return [name, { fingerprint, checkedAt: now, changedAt: known?.changedAt ?? now, tookMs: known?.tookMs ?? [] }];
  });
  Object.assign(state, { chain, steps: Object.fromEntries(entries), problem: undefined, resolvedAt: now });
}

export interface SourceToRead {
  source: Source;
  since: TableCursor;
}

/** Each source and version once. A step that is known to be behind, or is in the open run, needs no reading. */
export function sourcesToRead(state: WatchState): Map<string, SourceToRead> {
  return new Map(stepsToCheck(state).flatMap(({ reads }) => reads));
}

export function withReadings(
  state: WatchState,
  readings: ReadonlyMap<string, TableReading>,
  askedAt: number,
  now: number,
): void {
  for (const { watch, reads } of stepsToCheck(state)) {
    watch.unreadable = undefined;
    for (const [id, { source }] of reads) {
      const reading = readings.get(id) ?? { unknown: `${source.name} was not read.`, transient: true };
      if ('unknown' in reading) watch.unreadable = reading.unknown;
      else if (!reading.changed && watch.versions) watch.versions[source.key] = reading.cursor;
      else {
        const at =
          reading.firstChangeAt === undefined ? watch.checkedAt : onOurClock(reading.firstChangeAt, reading, now);
        watch.changedAt = Math.min(watch.changedAt ?? now, at);
      }
    }
    if (watch.unreadable === undefined) watch.checkedAt = askedAt;
    else if (watch.changedAt !== undefined) watch.changedAt = Math.min(watch.changedAt, watch.checkedAt);
  }
}

/** A step that succeeded moves on to what its job saw. One that did not keeps the commit's time, so it is not forgotten. */
export function withRunEnd(state: WatchState, end: WatchedRunEnd, now: number): void {
  const { run, chain } = state;
  if (!run || !chain) return;
  let complete = true;
  for (const [name, since] of Object.entries(run.carries)) {
    const [watch, result] = [state.steps[name], Object.hasOwn(end.succeeded, name) ? end.succeeded[name] : undefined];
    if (!watch) continue;
    if (!result) {
      [watch.changedAt, complete] = [since, false];
      continue;
    }
    const { versions = {}, tookMs } = result;
    const step = chain.steps[name];
    const sawAll = !step?.alwaysBehind && step?.sources.every(({ key }) => versions[key]);
    Object.assign(watch, {
      versions,
      checkedAt: run.startedAt,
      changedAt: sawAll ? undefined : run.startedAt,
      unreadable: undefined,
    });
    if (tookMs !== undefined) watch.tookMs = [...watch.tookMs, tookMs].slice(-DURATIONS_KEPT);
  }
  state.failures = complete ? 0 : state.failures + 1;
  const firstMs = Math.min(chain.lagMs / 4, MAX_FIRST_BACKOFF_MS);
  // Where versions are unknown and the chain is slower than its lag, runs would otherwise follow without a pause.
  const unknown = Object.values(state.steps).some(({ changedAt }) => changedAt === run.startedAt);
  // A view that fails stops only what reads it, so the others must still keep their lag.
  const isDerived = Object.values(chain.steps).some(({ views }) => views);
  const longestMs = isDerived ? Math.min(chain.lagMs / 2, MAX_BACKOFF_MS) : MAX_BACKOFF_MS;
  state.notBefore = complete ? (unknown ? now + firstMs : 0) : now + backoffMs(firstMs, longestMs, state.failures, 0);
  state.lastRun = { workflowId: run.workflowId, runId: run.runId, status: end.status };
  state.run = undefined;
}

/** The run after whose failure the watch is pausing, if it is. */
export function backingOffAfter({ run, failures, notBefore, lastRun }: WatchState, now: number): RunKey | undefined {
  return !run && failures > 0 && now < notBefore ? lastRun : undefined;
}

function stepsToCheck({ chain, steps, run }: WatchState): { watch: StepWatch; reads: [string, SourceToRead][] }[] {
  return Object.entries(steps).flatMap(([name, watch]) => {
    if (watch.changedAt !== undefined || Object.hasOwn(run?.carries ?? {}, name)) return [];
    const reads = (chain?.steps[name]?.sources ?? []).flatMap((source): [string, SourceToRead][] => {
      const since = watch.versions?.[source.key];
      return since ? [[`${source.key}@${since.version}/${since.etag}`, { source, since }]] : [];
    });
    return [{ watch, reads }];
  });
}
