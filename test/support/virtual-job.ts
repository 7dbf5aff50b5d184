import { timingFor } from '../../engine/call/call-result.js';
import { afterWait } from '../../engine/call/retrying.js';
import { newJob } from '../../engine/job/job-state.js';
import { afterLook } from '../../engine/job/transitions/before-start.js';
import { afterCancel, afterExplain, afterPoll, requestStop } from '../../engine/job/transitions/following.js';
import { nextJobAction } from '../../engine/job/transitions/next-action.js';
import { afterSearch, afterStart } from '../../engine/job/transitions/starting.js';

export const POLICY = {
  timeoutMs: 86_400_000,
  waitTimeoutMs: 21_600_000,
  attempts: 5,
  backoffMs: 60_000,
  retryOn: [],
  pollMinMs: 5000,
  pollMaxMs: 120_000,
};
export const ok = (value, retryAfterMs) => ({ kind: 'ok', value, retryAfterMs });
const AFTER = {
  look: afterLook,
  start: afterStart,
  search: afterSearch,
  poll: afterPoll,
  explain: afterExplain,
  cancel: afterCancel,
};
const iso = (ms) => new Date(ms).toISOString();

/** A job list whose completed runs took these times. */
export function pastJobs(durationsMs) {
  return durationsMs.map((ms, index) => ({
    id: `past-${index}`,
    status: 'Completed',
    startedAt: iso(-1e10 + index),
    endedAt: iso(-1e10 + index + ms),
  }));
}

/**
 * Plays the job's decisions on a virtual clock that begins at 0. `fabric` answers each stage's call, given the time,
 * the clock and the job's state, and may move the clock on by setting `clock.now`.
 */
export function playJob(
  fabric,
  { kind = 'lakehouse', policy = {}, cancelAt = Number.POSITIVE_INFINITY, holdsPermit = false } = {},
) {
  const step = {
    item: { kind, workspaceId: 'w', itemId: 'i', name: 'lh' },
    scope: {},
    request: holdsPermit ? { pool: {} } : undefined,
    policy: { ...POLICY, ...policy },
  };
  const answers = {
    look: () => ok({ jobs: [], listedAt: 0 }),
    start: () => ok('job', 60_000),
    cancel: () => ok(null, 60_000),
    ...fabric,
  };
  let state = newJob(step, timingFor(20_000), { waitDeadline: step.policy.waitTimeoutMs, notBefore: 0 }, 0);
  const clock = { now: 0 };
  const calls = [];
  while (calls.length < 100_000) {
    if (clock.now >= cancelAt) state = requestStop(state, 'cancel', clock.now);
    const action = nextJobAction(state, clock.now);
    if (action.do === 'finish') return { outcome: action.outcome, calls, endedAt: clock.now };
    if (action.do === 'stop') state = requestStop(state, action.cause, clock.now);
    else if (action.do === 'wait') {
      const cutShort = !state.stop && cancelAt < clock.now + action.ms;
      clock.now = cutShort ? cancelAt : clock.now + action.ms;
      if (!cutShort) state = afterWait(state);
    } else {
      const askedAt = clock.now;
      const answer = answers[action.do](askedAt, clock, state);
      calls.push({ stage: action.do, at: askedAt, answer });
      const at = { now: clock.now, jitter: 0.5 };
      const decide = AFTER[action.do];
      state =
        action.do === 'look' || action.do === 'start' ? decide(state, answer, askedAt, at) : decide(state, answer, at);
    }
  }
  throw new Error('The job never ended.');
}

export const failure = (kind, status, retryAfterMs, sent = true) => ({
  kind,
  status,
  retryAfterMs,
  sent,
  problem: { code: `Code${status}`, message: 'Said' },
});
