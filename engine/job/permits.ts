// When a job needs one of its capacity's permits: from just before its start until it has ended.

import type { JobState } from './job-state.js';
import { mayHaveJob } from './job-state.js';
import type { JobAction } from './transitions/next-action.js';

const CAPACITY_FULL_CODES = [
  'MLV_SPARK_JOB_CAPACITY_THROTTLING',
  'TooManyRequestsForCapacity',
  'CapacityLimitExceeded',
];
const MAX_FULL_PAUSE_MS = 60_000;
// One who gets a permit this soon can go by the listing that it has.
const NO_WAIT_MS = 5000;

/** A call on the way to a start keeps the permit. A wait before the start gives it back. */
export function keepsPermit(state: JobState, action: JobAction): boolean {
  if (action.do === 'finish' || state.stage === 'explain') return false;
  return mayHaveJob(state) || action.do !== 'wait';
}

/** How long other starts on the capacity should wait, if Fabric has just said that it is full. */
export function capacityFullForMs({ setback, job, policy }: JobState): number | undefined {
  const full = setback?.status === 430 || CAPACITY_FULL_CODES.includes((job?.failure ?? setback?.problem)?.code ?? '');
  return full ? (setback?.retryAfterMs ?? Math.min(policy.backoffMs, MAX_FULL_PAUSE_MS)) : undefined;
}

/** Time in line does not count against `waitTimeout`, and the item may have been taken meanwhile. */
export function afterLine(state: JobState, waitedMs: number, wasInLine: boolean): JobState {
  const waitDeadline = state.waitDeadline + waitedMs;
  const again = state.reuse?.sources ? 'compare' : 'look';
  const stage = wasInLine || waitedMs > NO_WAIT_MS ? again : state.stage;
  return { ...state, stage, waitDeadline, queuedMs: (state.queuedMs ?? 0) + waitedMs };
}
