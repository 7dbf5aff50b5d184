import type { Problem } from '../report/report.js';

/** A call that gave no result. */
export interface CallFailure {
  /** `paced` is the worker's own budget, `credential` a token that could not be fetched, `busy` another run on the item. */
  kind: 'throttled' | 'paced' | 'unavailable' | 'unauthenticated' | 'credential' | 'busy' | 'refused';
  problem: Problem;
  status?: number;
  retryAfterMs?: number;
  /** False only if the request is known never to have left. */
  sent: boolean;
  /** The reply was a success, but did not say what had been started. */
  accepted?: boolean;
  /** The worker's own code threw. Waiting is unlikely to help. */
  workerFault?: boolean;
}

/** What an activity brings back from Fabric. A failure is a value, so that the workflow does the waiting. */
export type CallResult<Value> = { kind: 'ok'; value: Value; retryAfterMs?: number } | CallFailure;

/** Workflow time and a random number from 0 to 1, passed in so that decisions stay pure. */
export interface Moment {
  now: number;
  jitter: number;
}

/** Waits that follow from how long one request may take. The figures are for the default of 20 s. */
export interface Timing {
  /** For an activity, which may make a few requests: 40 s. */
  callMs: number;
  /** For a worker to pick a start up: 10 s. */
  pickUpMs: number;
  /** For the start itself: 20 s. */
  startMs: number;
  /** For the job list to show a new job: 15 s. */
  catchUpMs: number;
  /** For a refusal to count as permanent, and for a cancel to be confirmed: 10 min. */
  patienceMs: number;
  /** For Fabric to sync, during which it may hold the call: always 15 min. Runs of the first release lack it. */
  syncMs?: number;
}

export function timingFor(requestTimeoutMs: number): Timing {
  return {
    callMs: requestTimeoutMs * 2,
    pickUpMs: Math.ceil(requestTimeoutMs / 2),
    startMs: requestTimeoutMs,
    catchUpMs: Math.ceil(requestTimeoutMs * 0.75),
    patienceMs: requestTimeoutMs * 30,
    syncMs: 15 * 60_000,
  };
}

/** True where a retry changes nothing unless a person acts. */
export function isRefusal({ kind, workerFault = false }: CallFailure): boolean {
  return workerFault || kind === 'refused' || kind === 'unauthenticated' || kind === 'credential';
}

/** True where the call was only delayed, by Fabric or by our own budget. */
export function isThrottling({ kind }: Pick<CallFailure, 'kind'>): boolean {
  return kind === 'throttled' || kind === 'paced';
}
