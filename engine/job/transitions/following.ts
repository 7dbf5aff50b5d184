// A job that is known, until it has ended or been cancelled.

import type { CallFailure, CallResult, Moment } from '../../call/call-result.js';
import { isRefusal, isThrottling } from '../../call/call-result.js';
import { pollDelayMs } from '../../call/pacing.js';
import { afterSuccess, refusalIsPermanent } from '../../call/retrying.js';
import type { Job, JobList } from '../job.js';
import { finalStatusOf, isPlaceholder, wasDropped } from '../job.js';
import type { JobState, StopCause } from '../job-state.js';
import { ended, failed, runsOnlyOnce, stopped } from './endings.js';

const IDLE_PERMIT_SHARE = 0.05;

export function requestStop(state: JobState, cause: StopCause, now: number): JobState {
  if (state.stop || state.outcome) return state;
  const stop = { cause, at: now, setback: state.setback };
  return state.stage === 'poll' ? { ...state, stop, stage: 'cancel', dueAt: 0, failures: 0 } : { ...state, stop };
}

export function afterPoll(state: JobState, result: CallResult<Job>, at: Moment): JobState {
  if (result.kind !== 'ok') return failedAfterStart(state, result, at);
  const { value: job, retryAfterMs } = result;
  if (job.failure && isPlaceholder(job)) {
    return failedAfterStart(
      state,
      { kind: 'refused', status: 404, problem: job.failure, retryAfterMs, sent: true },
      at,
    );
  }
  const next = { ...afterSuccess(state, result, at), job };
  const status = finalStatusOf(job);
  if (status === undefined) return cancelOverdue(next, at) ? stopped(next, false) : following(next, at);
  const { stop } = state;
  const mayBePartial = job.completesOnCancel && (stop?.acceptedAt !== undefined || stop?.sent);
  if (status === 'completed') return mayBePartial ? stopped(next, true) : ended(next, 'completed');
  // A job that failed by itself, before a timeout could touch it, is reported in Fabric's words.
  const failedFirst = status === 'failed' && stop?.cause !== 'cancel' && stop?.acceptedAt === undefined;
  if (stop && !failedFirst) return stopped(next, true);
  if (status !== 'cancelled') return ended(next, status);
  return runsOnlyOnce(state) ? ended(next, 'cancelledByPerson') : { ...next, stage: 'explain', listedOnce: false };
}

export function afterExplain(state: JobState, result: CallResult<JobList>, at: Moment): JobState {
  if (result.kind !== 'ok') return failedAfterStart(state, result, at);
  const next = afterSuccess(state, result, at);
  if (state.job && wasDropped(state.job, result.value.jobs)) return ended(next, 'dropped');
  if (state.listedOnce) return ended(next, 'cancelledByPerson');
  return { ...next, listedOnce: true, dueAt: at.now + state.timing.catchUpMs, waitingFor: { code: 'checkingCancel' } };
}

export function afterCancel(state: JobState, result: CallResult<null>, at: Moment): JobState {
  if (result.kind === 'ok') {
    const stop = state.stop && { ...state.stop, acceptedAt: at.now };
    return following({ ...afterSuccess(state, result, at), stop }, at);
  }
  const sent = state.stop?.sent || (result.kind === 'unavailable' && result.sent);
  const next = { ...failed(state, result, at), stop: state.stop && { ...state.stop, sent } };
  // The job may just have ended. A poll will tell, and leads back here if not, but its hint must not delay the cancel.
  const pollWouldDelay = at.now < state.hintedUntil && result.problem.code !== 'JobAlreadyCompleted';
  return isThrottling(result) || pollWouldDelay ? next : { ...next, stage: 'poll' };
}

/** The job is known and has not ended: poll it, or cancel it. */
export function following(state: JobState, at: Moment): JobState {
  const { stop, policy, job } = state;
  if (stop) {
    const stage = stop.acceptedAt === undefined ? 'cancel' : 'poll';
    // A cancel that was refused goes out again only after a pause; the first goes at once.
    const pause = stage === 'cancel' && state.stage !== 'poll' ? 0 : policy.pollMinMs;
    return { ...state, stage, dueAt: at.now + pause, waitingFor: { code: 'cancellingJob' } };
  }
  const elapsedMs = at.now - (state.startedAt ?? at.now);
  // A permit is idle from the job's end until the poll that sees it.
  const longestMs = state.request?.pool
    ? Math.max(policy.pollMinMs, elapsedMs * IDLE_PERMIT_SHARE)
    : Number.POSITIVE_INFINITY;
  const dueAt = at.now + Math.min(pollDelayMs(elapsedMs, state.pastMs, policy), Math.round(longestMs));
  const queued = state.stage === 'poll' && job?.status === 'NotStarted';
  return { ...state, stage: 'poll', dueAt, waitingFor: queued ? { code: 'fabricQueue' } : undefined };
}

// A failed call does not mean that the job has failed.
export function failedAfterStart(state: JobState, failure: CallFailure, at: Moment): JobState {
  const next = failed(state, failure, at);
  if (isThrottling(failure)) return next;
  if (!next.stop) return refusalIsPermanent(next, next.timing, at) ? requestStop(next, 'lostTrack', at.now) : next;
  if (isRefusal(failure) && (cancelOverdue(next, at) || next.stop.cause === 'lostTrack')) return stopped(next, false);
  return next.stage === 'poll' && next.stop.acceptedAt === undefined ? { ...next, stage: 'cancel' } : next;
}

function cancelOverdue({ stop, timing }: JobState, { now }: Moment): boolean {
  return stop !== undefined && now - (stop.acceptedAt ?? stop.at) >= timing.patienceMs;
}
