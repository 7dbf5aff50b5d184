import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { CancelledFailure, continueAsNew, ParentClosePolicy, startChild, workflowInfo } from '@temporalio/workflow';
import type { ParsedRequest } from '../../chain/run-input.js';
import { isoTime } from '../../engine/text/duration.js';
import type { NextRun } from '../../engine/watch/next-run.js';
import { pollEveryMs, takeNextRun } from '../../engine/watch/next-run.js';
import type { WatchState } from '../../engine/watch/watch-state.js';
import {
  backingOffAfter,
  newWatch,
  sourcesToRead,
  withChain,
  withReadings,
  withRunEnd,
} from '../../engine/watch/watch-state.js';
import { Memo, WorkflowType, watchRunId } from '../../engine/wire-names.js';
import { activities } from '../shared/calls.js';
import { wait, withCancelFlag } from '../shared/cancellation.js';
import { Watch } from './controls.js';

export interface WatchInput {
  chain: string;
  target?: string;
  /** Only for its own continue-as-new. */
  state?: WatchState;
}

const READING = { startToCloseTimeout: '2m', retry: { maximumAttempts: 2 } } as const;
const MIN_RESOLVE_MS = 5 * 60_000;
const AFTER_PROBLEM_MS = 30_000;

/** Keeps a chain within its `targetLag`, by starting ordinary runs. `apply` starts it, and it runs until it is removed. */
export function fabricRefreshWatch(input: WatchInput): Promise<void> {
  return withCancelFlag(async (cancelled) => {
    const { state = newWatch() } = input;
    const watch = new Watch(input, state);
    while (!cancelled()) {
      if (workflowInfo().continueAsNewSuggested) await continueAsNew<typeof fabricRefreshWatch>({ ...input, state });
      watch.changed = false;
      await readChain(input, state);
      await readOpenRun(state);
      await noticeRepair(input, state);
      await readSources(state);

      const next = takeNextRun(state, Date.now());
      if (next && next.at <= Date.now() && !cancelled()) await startRun(watch, next);
      await watch.showLag();
      const pollMs = state.problem ? AFTER_PROBLEM_MS : pollEveryMs(state);
      const untilRunMs = next && !state.run ? Math.max(next.at - Date.now(), 1000) : pollMs;
      await wait(Math.min(pollMs, untilRunMs), 'until the sources are read again', () => watch.changed || cancelled());
    }
    throw new CancelledFailure('The watch was cancelled. "mlvchain apply" starts it again.');
  });
}

async function readChain({ chain, target }: WatchInput, state: WatchState): Promise<void> {
  // A name can pass to another lakehouse while the old one stays readable and quiet.
  const afresh = Date.now() - (state.resolvedAt ?? 0) >= Math.max(state.chain?.lagMs ?? 0, MIN_RESOLVE_MS);
  const { read, alertRoutes = state.alertRoutes } = await activities('Read the chain', READING)
    .mlvchainReadWatchedChain({ chain, target }, state.chain?.hash, afresh)
    .catch(() => ({ read: { problem: 'No worker could read the chain in time.' }, alertRoutes: undefined }));
  state.alertRoutes = alertRoutes;
  if (read === 'unchanged') state.problem = undefined;
  else if ('problem' in read) state.problem = { message: read.problem, since: state.problem?.since ?? Date.now() };
  else withChain(state, read, Date.now());
}

async function readOpenRun(state: WatchState): Promise<void> {
  const { run, chain } = state;
  if (!run || !chain) return;
  const withSources = Object.entries(chain.steps).filter(
    ([name, { sources }]) => Object.hasOwn(run.carries, name) && sources.length > 0,
  );
  const items = Object.fromEntries(withSources.map(([name, { itemId }]) => [name, itemId]));
  const derived = Object.fromEntries(withSources.filter(([, { views }]) => views));
  const end = await activities('See how its run stands', READING)
    .mlvchainReadWatchedRun({ workflowId: run.workflowId, runId: run.runId }, items, derived)
    .catch(() => undefined);
  if (typeof end === 'object') withRunEnd(state, end, Date.now());
  else run.status = end ?? run.status;
}

// Once someone has repaired the chain, the rest of the back-off would only keep new commits waiting.
async function noticeRepair({ chain, target }: WatchInput, state: WatchState): Promise<void> {
  const failed = backingOffAfter(state, Date.now());
  if (!failed) return;
  const repaired = await activities('See whether another run has succeeded', READING)
    .mlvchainHasSucceededSince({ chain, target }, failed)
    .catch(() => false);
  if (repaired) Object.assign(state, { notBefore: 0, runNow: true });
}

async function readSources(state: WatchState): Promise<void> {
  const wanted = sourcesToRead(state);
  const askedAt = Date.now();
  const readings =
    wanted.size === 0
      ? []
      : await activities('Read the sources', READING)
          .mlvchainReadSources([...wanted.values()])
          .catch(() => []);
  const ids = [...wanted.keys()];
  withReadings(state, new Map(readings.map((reading, index) => [ids[index] ?? '', reading])), askedAt, Date.now());
}

async function startRun(watch: Watch, { carries }: NextRun): Promise<void> {
  const { chain, target, state } = watch;
  const startedAt = Date.now();
  const workflowId = watchRunId(chain, target, isoTime(startedAt));
  const request: ParsedRequest = { chain, target, select: Object.keys(carries), queue: true };
  // The run outlives a watch that is removed, or continues as new.
  const child = await startChild(WorkflowType.chain, {
    workflowId,
    args: [request],
    memo: { [Memo.chain]: chain, [Memo.trigger]: 'watch' },
    parentClosePolicy: ParentClosePolicy.ABANDON,
  }).catch((error: unknown) => {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  });
  if (!child) return;
  state.run = { workflowId, runId: child.firstExecutionRunId, startedAt, carries };
  void Promise.allSettled([child.result()]).then(() => {
    watch.changed = true;
  });
}
