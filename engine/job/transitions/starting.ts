// From the start call until its job is known, or known not to exist.

import { explainCallFailure } from '../../call/advice.js';
import type { CallResult, Moment } from '../../call/call-result.js';
import { backoffMs, pollDelayMs } from '../../call/pacing.js';
import { afterSuccess, workerKeepsFailing } from '../../call/retrying.js';
import { describeItem } from '../../plan/item.js';
import { someOf } from '../../text/text.js';
import type { Baseline, Job, JobList } from '../job.js';
import { findLostJob, jobOfRequest } from '../job.js';
import type { JobSnapshot, JobState } from '../job-state.js';
import { failedBeforeStart } from './before-start.js';
import { failed, gaveUp, runsOnlyOnce, stopped } from './endings.js';
import { failedAfterStart, following } from './following.js';

export function afterStart(state: JobState, result: CallResult<string>, startedAt: number, at: Moment): JobState {
  if (result.kind === 'ok') {
    const job = { id: result.value, status: 'NotStarted' };
    return following({ ...afterSuccess(state, result, at), startedAt, job, baseline: undefined }, at);
  }
  if (result.accepted) {
    const baseline = { ids: [], ...state.baseline, accepted: { requestId: result.problem.requestId } };
    const next = {
      ...afterSuccess(state, result, at),
      stage: 'search',
      startedAt,
      baseline,
      listedOnce: false,
    } as const;
    return { ...next, waitingFor: { code: 'startAccepted' } };
  }
  if (result.kind !== 'unavailable' || !result.sent) {
    return { ...failedBeforeStart(state, result, at, 'start a job on'), stage: 'look' };
  }
  const next = failed(state, result, at);
  const hintedUntil = Math.max(next.hintedUntil, startedAt + state.timing.pickUpMs + state.timing.startMs);
  const waitingFor = { code: 'startUnanswered', errorCode: result.problem.code } as const;
  return { ...next, stage: 'search', startedAt, listedOnce: false, dueAt: 0, hintedUntil, waitingFor };
}

/** A start that was in flight when its workflow was reset may have made a job, like any other that had no reply. */
export function afterTakeOver({ job, startAskedAt }: JobSnapshot, at: Moment): JobState {
  if (startAskedAt === undefined) return job;
  const problem = { code: 'WorkflowReset', message: 'The workflow was reset during the start request' };
  return afterStart(job, { kind: 'unavailable', problem, sent: true }, startAskedAt, at);
}

export function afterSearch(state: JobState, result: CallResult<JobList>, at: Moment): JobState {
  if (result.kind !== 'ok') return failedAfterStart(state, result, at);
  const next = afterSuccess(state, result, at);
  if (state.baseline?.accepted) return searchAccepted(next, state.baseline, result.value.jobs, at);
  const { ours, doubtful } = findLostJob(state.baseline ?? { ids: [] }, result.value.jobs);
  if (ours) return following({ ...next, job: ours, adopted: true, baseline: undefined }, at);

  const { setback, failures, waitingFor, policy, item } = state;
  if (!state.listedOnce) {
    const hintedUntil = Math.max(next.hintedUntil, at.now + state.timing.catchUpMs);
    return { ...next, setback, failures, waitingFor, listedOnce: true, hintedUntil };
  }
  const ids = doubtful.map(({ id }) => id);
  if (ids.length > 0 && !state.stop && runsOnlyOnce(state)) {
    const message = `The start request for ${describeItem(item)} had no reply, and ${someOf(ids)} may be its job. Check in Fabric before it is run again.`;
    return gaveUp(next, { code: 'StartUnconfirmed', message }, true);
  }
  if (setback && !state.stop && workerKeepsFailing(state)) {
    return gaveUp(
      next,
      explainCallFailure(`start a job on ${describeItem(item)}`, setback),
      ids.length > 0 || undefined,
    );
  }
  const dueAt = at.now + backoffMs(policy.pollMinMs, policy.pollMaxMs, failures, at.jitter);
  const again = { stage: 'look', waitingFor: { code: 'startCreatedNoJob' }, startedAt: undefined } as const;
  return { ...next, ...again, setback, failures, dueAt, doubtful: ids };
}

/** A start that Fabric accepted is never repeated, however long its job stays out of the list. */
function searchAccepted(state: JobState, baseline: Baseline, jobs: Job[], at: Moment): JobState {
  const named = jobOfRequest(baseline, jobs);
  if (named) return following({ ...state, job: named, baseline: undefined }, at);
  const elapsedMs = at.now - (state.startedAt ?? at.now);
  const overdue = elapsedMs >= state.timing.patienceMs;
  const { ours, doubtful } = findLostJob(baseline, jobs);
  // A job that names another request is most likely someone else's, so ours is first given all its time to show.
  const namesAnother = baseline.accepted?.requestId && ours?.startRequestId;
  if (ours && (overdue || !namesAnother))
    return following({ ...state, job: ours, adopted: true, baseline: undefined }, at);
  if (!overdue) {
    return {
      ...state,
      dueAt: at.now + pollDelayMs(elapsedMs, [], state.policy),
      waitingFor: { code: 'startAccepted' },
    };
  }
  if (state.stop) return stopped(state, false);
  const found =
    doubtful.length > 0 ? `${someOf(doubtful.map(({ id }) => id))} may be it` : 'none has appeared in the list';
  const message = `Fabric accepted the start for ${describeItem(state.item)} without naming its job, and ${found}. It was not started again. Check in Fabric.`;
  return gaveUp(state, { code: 'StartUnconfirmed', message }, true);
}
