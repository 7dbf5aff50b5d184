import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { ActivityFailure, CancelledFailure, ParentClosePolicy, startChild, workflowInfo } from '@temporalio/workflow';
import type { ParsedRequest } from '../../chain/run-input.js';
import { STAMP } from '../../engine/format.js';
import { isoTime } from '../../engine/text/duration.js';
import type { Look, WatchName, WatchState } from '../../engine/watch/watch-state.js';
import { Memo, WorkflowType, watchRunId } from '../../engine/wire-names.js';
import * as replay from '../replay/index.js';
import { sendAlert } from '../shared/alerts.js';
import { activities } from '../shared/calls.js';
import { interruptible, wait, withCancelFlag } from '../shared/cancellation.js';
import { continueWith } from '../shared/format.js';
import { Watch } from './controls.js';

export interface WatchInput extends WatchName {
  /** Only for its own continue-as-new. */
  state?: WatchState;
}

// It keeps to the worker's budget of calls to OneLake, so thousands of sources take minutes.
const LOOKING = {
  startToCloseTimeout: '15m',
  heartbeatTimeout: '30s',
  cancellationType: 'TRY_CANCEL',
  retry: { maximumAttempts: 5, maximumInterval: '10s' },
} as const;
const AFTER_FAILURE_MS = 30_000;
// It does not hear of the end of a run that it started before it continued as new.
const OTHER_RUNS_MS = 30_000;
const LOOKS_PER_RUN = 100;

/** Keeps a chain's outputs within their lags, by starting ordinary runs. `apply` starts it, and it runs until it is removed. */
export function fabricRefreshWatch({ chain, target, state: given }: WatchInput): Promise<void> {
  return withCancelFlag(async (cancelled) => {
    const state = replay.upgradeWatch(given) ?? { runs: [] };
    const watch = new Watch({ chain, target }, state);
    state.nextLookAt ??= Date.now();
    const inherited = new Set(state.runs);
    for (let looks = 1; !cancelled(); looks++) {
      const found = await look(watch, cancelled);
      for (const run of found?.start ?? []) if (!state.paused && !cancelled()) await startRun(watch, run);
      for (const alert of found?.alerts ?? []) await sendAlert(found?.alertRoutes, alert);
      const pollsRuns = state.runs.some((run) => inherited.has(run));
      const nextLookMs = Math.max((found?.nextLookAt ?? Date.now() + AFTER_FAILURE_MS) - Date.now(), 1000);
      await wait(
        pollsRuns ? Math.min(nextLookMs, OTHER_RUNS_MS) : nextLookMs,
        'until it looks again',
        () => watch.changed || cancelled(),
      );
      const isLong = workflowInfo().continueAsNewSuggested || (looks >= LOOKS_PER_RUN && state.runs.length === 0);
      if (isLong && !cancelled()) await continueWith({ chain, target, state });
    }
    throw new CancelledFailure('The watch was cancelled. "mlvchain apply" starts it again.');
  });
}

async function look(watch: Watch, cancelled: () => boolean): Promise<Look | undefined> {
  const { name, state, afresh } = watch;
  const { paused, runNowAt, runs, memory } = state;
  Object.assign(watch, { changed: false, afresh: false });
  try {
    const found = await interruptible(cancelled, () =>
      activities('See what is due', LOOKING).mlvchainLook({ name, afresh, paused, runNowAt, runs, memory }),
    );
    state.runs = runs.filter(({ workflowId }) => !found.ended.includes(workflowId));
    Object.assign(state, { memory: found.memory, report: found.report, nextLookAt: found.nextLookAt });
    watch.showLag();
    return found;
  } catch (error) {
    if (!(error instanceof ActivityFailure)) throw error;
    state.report = {
      status: 'unknown',
      steps: [],
      problems: ["No worker could look at the chain. Check the worker's log."],
    };
    return undefined;
  }
}

async function startRun(watch: Watch, { select, partial, plan }: Look['start'][number]): Promise<void> {
  const { name, state } = watch;
  const startedAt = Date.now();
  const request: ParsedRequest = { ...name, select, queue: true };
  // An id has whole seconds, and several runs can start within one.
  for (let at = startedAt; ; at += 1000) {
    const workflowId = watchRunId(name.chain, name.target, isoTime(at));
    if (state.runs.some((run) => run.workflowId === workflowId)) continue;
    // The run outlives a watch that is removed, or continues as new.
    const child = await startChild(WorkflowType.chain, {
      workflowId,
      args: [request],
      memo: { ...STAMP, [Memo.chain]: name.chain, [Memo.trigger]: 'watch', ...(partial && { [Memo.partial]: true }) },
      parentClosePolicy: ParentClosePolicy.ABANDON,
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
    }).catch((error: unknown) => {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    });
    if (!child) continue;
    state.runs.push({ workflowId, runId: child.firstExecutionRunId, startedAt, plan });
    void Promise.allSettled([child.result()]).then(() => {
      watch.changed = true;
    });
    return;
  }
}
