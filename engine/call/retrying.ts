// The rules by which a job, a sync and a quality gate retry their calls to Fabric.

import type { Reason } from '../report/reasons.js';
import { cut } from '../text/text.js';
import type { CallFailure, Moment, Timing } from './call-result.js';
import { isRefusal } from './call-result.js';
import type { PollBounds } from './pacing.js';
import { retryDelayMs } from './pacing.js';

const WORKER_FAULT_TRIES = 3;

export interface RetryState {
  /** Fabric's Retry-After on a failed call. It applies to every call. */
  throttledUntil: number;
  /** Fabric's Retry-After on a success, or the time that a lost start needs. It applies to every call but a cancel. */
  hintedUntil: number;
  /** Our own back-off or polling interval. */
  dueAt: number;
  /** Calls in a row that got nowhere. */
  failures: number;
  /** The last call, if it failed. */
  setback?: CallFailure;
  refusedSince?: number;
  /** Absent while the work simply runs. */
  waitingFor?: Reason;
}

/** `notBefore` is a Retry-After that an earlier job, phase or try of the step was given. */
export function newRetryState(notBefore: number, now: number): RetryState {
  const waitingFor = notBefore > now ? retryAfterReason(notBefore - now) : undefined;
  return { throttledUntil: notBefore, hintedUntil: 0, dueAt: 0, failures: 0, waitingFor };
}

export function afterSuccess<State extends RetryState>(
  state: State,
  { retryAfterMs = 0 }: { retryAfterMs?: number },
  { now }: Moment,
): State {
  const hintedUntil = Math.max(state.hintedUntil, now + retryAfterMs);
  const cleared = { dueAt: 0, failures: 0, waitingFor: undefined, setback: undefined, refusedSince: undefined };
  return { ...state, ...cleared, hintedUntil };
}

/** While `polling`, a delay by our own request limit is not worth showing. */
export function afterFailure<State extends RetryState>(
  state: State,
  failure: CallFailure,
  { bounds, polling }: { bounds: PollBounds; polling: boolean },
  { now, jitter }: Moment,
): State {
  const paced = failure.kind === 'paced';
  const failures = state.failures + (paced ? 0 : 1);
  return {
    ...state,
    failures,
    dueAt: now + retryDelayMs(failure, paced ? 0 : failures, bounds, jitter),
    // Our own budget keeps room for a cancel, so it must not hold one back.
    throttledUntil: failure.retryAfterMs && !paced ? now + failure.retryAfterMs : state.throttledUntil,
    setback: paced ? (state.setback ?? failure) : failure,
    waitingFor: paced && polling ? state.waitingFor : callFailureReason(failure),
    refusedSince: isRefusal(failure) ? (state.refusedSince ?? now) : paced ? state.refusedSince : undefined,
  };
}

/** A timer that fired settles our own back-off, so a replay agrees even if a later release would have waited longer. */
export function afterWait<State extends RetryState>(state: State): State {
  return { ...state, dueAt: 0 };
}

/** A token's service can be down, and a job or an operation can be unknown just after its 202, so refusals get time. */
export function refusalIsPermanent({ refusedSince }: RetryState, timing: Timing, { now }: Moment): boolean {
  return refusedSince !== undefined && now - refusedSince >= timing.patienceMs;
}

/** A fault in the worker may be a one-off, or another worker's, so it gets a few tries. */
export function workerKeepsFailing({ setback, failures }: RetryState): boolean {
  return setback?.workerFault === true && failures >= WORKER_FAULT_TRIES;
}

/** With nothing running in Fabric yet, a plain refusal ends the step at once. */
export function cannotBegin(state: RetryState, failure: CallFailure, timing: Timing, at: Moment): boolean {
  return failure.kind === 'refused' || workerKeepsFailing(state) || refusalIsPermanent(state, timing, at);
}

/** The earliest time at which Fabric wants to be called again. */
export function notBeforeOf({ throttledUntil, hintedUntil }: RetryState): number {
  return Math.max(throttledUntil, hintedUntil);
}

/** How long to wait before the next call. One that is due goes out even past the deadline, since it may end the wait. */
export function delayBeforeCall(state: RetryState, now: number, deadline: number): number | 'pastDeadline' {
  const due = Math.max(notBeforeOf(state), state.dueAt);
  if (due <= now) return 0;
  return now >= deadline ? 'pastDeadline' : Math.min(due, deadline) - now;
}

export function retryAfterReason(waitMs: number): Reason {
  return { code: 'retryAfter', waitMs: roundedWaitMs(waitMs) };
}

/** Why the next call is put off after this failure. */
export function callFailureReason({ kind, problem, retryAfterMs }: CallFailure): Reason {
  if (kind === 'paced') return { code: 'rateLimited' };
  if (kind === 'busy') return { code: 'otherJob' };
  if (kind !== 'throttled') return { code: 'callFailed', errorCode: cut(problem.code, 40) };
  return { code: 'throttled', waitMs: retryAfterMs ? roundedWaitMs(retryAfterMs) : undefined };
}

// Waits that round alike are one reason, and send one signal. So the rounding is replayed, unlike the texts.
function roundedWaitMs(ms: number): number {
  const seconds = Math.round(ms / 1000);
  if (ms < 1000) return Math.round(ms);
  return seconds < 120 ? seconds * 1000 : Math.round(seconds / 60) * 60_000;
}
