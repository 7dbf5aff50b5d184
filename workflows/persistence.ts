import { waitingReason } from '../chain/advice.js';
import { type Answer, isRefusal } from '../chain/answer.js';
import { type PollBounds, setbackDelayMs } from '../chain/pacing.js';
import { type Cancelled, wait } from './cancellation.js';

export interface Patience {
  bounds: PollBounds;
  /** How long to go on while throttled. */
  throttledMs: number;
  /** How long to go on without an answer. */
  unansweredMs: number;
  /** How many refusals to take. */
  refusals: number;
  cancelled: Cancelled;
  onWait(reason: string): void;
}

/** Repeats a call that is safe to repeat, until it is answered or patience runs out. Undefined means cancelled. */
export async function persist<Value>(
  ask: () => Promise<Answer<Value>>,
  patience: Patience,
): Promise<Answer<Value> | undefined> {
  const began = Date.now();
  // The callers do not continue as new, so hours of this must come to few calls.
  const bounds = { ...patience.bounds, pollMaxMs: Math.max(patience.bounds.pollMaxMs, 120_000) };
  let refusals = 0;
  let unansweredSince: number | undefined;
  for (let failures = 1; !patience.cancelled(); failures++) {
    const answer = await ask();
    if (answer.kind === 'ok') return answer;
    if (isRefusal(answer) && ++refusals >= patience.refusals) return answer;
    const throttled = answer.kind === 'throttled' || answer.kind === 'paced';
    unansweredSince = throttled ? undefined : (unansweredSince ?? Date.now());
    const deadline =
      unansweredSince === undefined ? began + patience.throttledMs : unansweredSince + patience.unansweredMs;
    const waitMs = setbackDelayMs(answer, failures, bounds, Math.random());
    if (Date.now() + waitMs > deadline) return answer;
    patience.onWait(waitingReason(answer));
    await wait(waitMs, waitingReason(answer), patience.cancelled);
  }
  return undefined;
}
