// Names are looked up before any step, while someone may be watching, so these limits are shorter than a step's.
import type { CallFailure, Moment } from '../call/call-result.js';
import { isRefusal, isThrottling } from '../call/call-result.js';
import { retryDelayMs } from '../call/pacing.js';
import type { RunPlan } from '../run/run-plan.js';
import { durationMs } from '../text/duration.js';

export interface LookupRetries {
  failures: number;
  firstSeenAt: Partial<Record<CallFailure['kind'], number>>;
}

// A run does not continue as new, so hours of throttling must come to few calls.
const MAX_BACKOFF_MS = 120_000;

/** The wait before the next try, or undefined to give up. */
export function afterFailedLookup(
  { failures, firstSeenAt }: LookupRetries,
  failure: CallFailure,
  plan: RunPlan,
  { now, jitter }: Moment,
): (LookupRetries & { waitMs: number }) | undefined {
  const since = firstSeenAt[failure.kind] ?? now;
  if (now + (failure.retryAfterMs ?? 0) >= since + limitMs(failure, plan)) return undefined;
  const bounds = { pollMinMs: plan.timing.pickUpMs / 10, pollMaxMs: Math.max(plan.timing.callMs, MAX_BACKOFF_MS) };
  const waitMs = retryDelayMs(failure, failures + 1, bounds, jitter);
  return { failures: failures + 1, firstSeenAt: { ...firstSeenAt, [failure.kind]: since }, waitMs };
}

function limitMs(failure: CallFailure, { chain, timing }: RunPlan): number {
  // No sign-in, or the wrong one, gets only a second try.
  if (isRefusal(failure)) return failure.problem.code === 'CredentialTimeout' ? timing.patienceMs : 1;
  const waitTimeoutMs = Math.max(...Object.values(chain.steps).map(({ waitTimeout }) => durationMs(waitTimeout)));
  return isThrottling(failure) ? waitTimeoutMs : Math.min(waitTimeoutMs, timing.patienceMs);
}
