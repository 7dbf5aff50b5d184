// A watch of 0.2.0 had one run at a time, and kept each step's versions.

import type { WatchState } from '../watch/watch-state.js';

/** `replaces` is the run id of the old watch, in whose history the first look finds those versions. */
export function upgradeWatch<State>(state: State, replaces?: string): State | WatchState {
  const { steps, paused, pausedWithAll, run, lastRun } = Object(state);
  if (!steps) return state;
  const runs = run ? [{ workflowId: run.workflowId, runId: run.runId, startedAt: run.startedAt }] : [];
  return {
    paused,
    pausedWithAll,
    runs,
    memory: { failures: {}, overheadMs: {}, unreadable: {}, told: {}, lastRun, replaces },
  };
}
