import {
  ActivityFailure,
  type ActivityOptions,
  ApplicationFailure,
  proxyActivities,
  sleep,
  TimeoutFailure,
} from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import type { CallFailure, CallResult } from '../../engine/call/call-result.js';
import { formatOf, STAMP } from '../../engine/format.js';
import { label } from '../../engine/text/label.js';
import { cut } from '../../engine/text/text.js';
import { InternalFailureType } from '../../engine/wire-names.js';
import * as replay from '../replay/index.js';
import { leaveIfNewer } from './format.js';

type Call = (...input: unknown[]) => Promise<unknown>;

const FIRST_REFUSAL_MS = 100;
const MAX_REFUSAL_MS = 5000;
// No bug: the activity was interrupted, or reached a worker that does not have it.
const NOT_A_FAULT = /^(WorkerShutdown|CancelledFailure|Activity(Pause|Reset)|(Abort|Timeout|NotFound)Error)$/;

/** For an activity that only calls Temporal, and that the workflow cannot do without. */
export const ASKING_TEMPORAL = { startToCloseTimeout: '1m', retry: { maximumInterval: '10s' } } as const;

export function activities(summary: string, options: ActivityOptions): Activities {
  const proxy = proxyActivities<Record<string, Call>>({ ...options, summary: label(summary) });
  const stamping = (_: object, name: string): Call | undefined => {
    const call = proxy[name];
    return call && !replay.callsWithoutStamp() ? (...input) => callStamped(call, input) : call;
  };
  return new Proxy({}, { get: stamping }) as Activities;
}

/** An older worker that refuses the call has done nothing, so that is no attempt. */
async function callStamped(call: Call, input: unknown[]): Promise<unknown> {
  for (let pauseMs = FIRST_REFUSAL_MS; ; pauseMs = Math.min(pauseMs * 2, MAX_REFUSAL_MS)) {
    try {
      const answer = await call(...input, STAMP);
      leaveIfNewer(answer);
      return formatOf(answer) > 0 ? Object(answer).value : answer;
    } catch (error) {
      const cause = error instanceof ActivityFailure ? error.cause : undefined;
      if (!(cause instanceof ApplicationFailure && cause.type === InternalFailureType.NewerFormat)) throw error;
      await sleep(pauseMs, { summary: 'until a worker of the same release takes the call' });
    }
  }
}

/** One attempt at a call to Fabric. Temporal must not retry it: the workflow decides when the next may go out. */
export async function callOnce<Value>(
  summary: string,
  timeouts: ActivityOptions,
  make: (activities: Activities) => Promise<CallResult<Value>>,
): Promise<CallResult<Value>> {
  try {
    return await make(activities(summary, { ...timeouts, retry: { maximumAttempts: 1 } }));
  } catch (error) {
    if (!(error instanceof ActivityFailure)) throw error;
    return lostCall(error);
  }
}

export function wasNeverPickedUp({ cause }: ActivityFailure): boolean {
  return cause instanceof TimeoutFailure && cause.timeoutType === 'SCHEDULE_TO_START';
}

function lostCall(failure: ActivityFailure): CallFailure {
  const { cause } = failure;
  if (
    cause instanceof ApplicationFailure &&
    !NOT_A_FAULT.test(cause.type ?? '') &&
    !replay.retriesWorkerFaultsLikeOutages()
  ) {
    const problem = { code: 'WorkerFault', message: cut(`${cause.type ?? 'Error'}: ${cause.message}`, 500) };
    return { kind: 'unavailable', problem, sent: true, workerFault: true };
  }
  const problem =
    cause instanceof TimeoutFailure
      ? { code: 'WorkerLost', message: 'No worker finished the call in time' }
      : { code: 'ActivityFailed', message: cut(cause?.message ?? failure.message, 500) };
  return { kind: 'unavailable', problem, sent: !wasNeverPickedUp(failure) };
}
