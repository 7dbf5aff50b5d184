// What a job does next.

import { delayBeforeCall, notBeforeOf, retryAfterReason } from '../../call/retrying.js';
import { reported } from '../../report/reasons.js';
import type { JobOutcome, JobState, Stage, StopCause } from '../job-state.js';
import { mayHaveJob } from '../job-state.js';
import { stoppedOutcome } from '../outcome.js';

export type JobAction =
  | { do: 'finish'; outcome: JobOutcome }
  | { do: 'wait'; ms: number; why: string }
  | { do: 'stop'; cause: StopCause }
  | { do: Stage };

export function nextJobAction(state: JobState, now: number): JobAction {
  const { stage, stop, policy, waitingFor } = state;
  if (state.outcome) return { do: 'finish', outcome: state.outcome };
  const asked = stage === 'cancel' ? state.throttledUntil : notBeforeOf(state);
  const due = Math.max(asked, state.dueAt);
  const reason = waitingFor ?? (asked >= due ? retryAfterReason(due - now) : undefined);
  const waitOrCall = (ms: number): JobAction =>
    ms > 0 ? { do: 'wait', ms, why: reported(reason, state.item).reason ?? 'until the next poll' } : { do: stage };

  if (stop) {
    if (stage === 'explain' || !mayHaveJob(state)) return { do: 'finish', outcome: stoppedOutcome(state, true) };
    const limit = stop.at + Math.max(policy.waitTimeoutMs, state.timing.patienceMs);
    if (due > now && Math.max(asked, now) > limit) return { do: 'finish', outcome: stoppedOutcome(state, false) };
    return waitOrCall(due - now);
  }
  if (mayHaveJob(state)) {
    const deadline = (state.startedAt ?? now) + policy.timeoutMs;
    return now >= deadline ? { do: 'stop', cause: 'timeout' } : waitOrCall(Math.min(due, deadline) - now);
  }
  const delay = delayBeforeCall(state, now, state.waitDeadline);
  return delay === 'pastDeadline' ? { do: 'stop', cause: 'waitTimeout' } : waitOrCall(delay);
}
