// What Fabric's replies mean while no job of ours can be running.

import { explainCallFailure } from '../../call/advice.js';
import type { CallFailure, CallResult, Moment } from '../../call/call-result.js';
import { backoffMs, pollDelayMs } from '../../call/pacing.js';
import { afterSuccess, cannotBegin } from '../../call/retrying.js';
import { describeItem } from '../../plan/item.js';
import type { JobList } from '../job.js';
import { idleAtOf, isActive, pastDurationsMs } from '../job.js';
import type { JobState } from '../job-state.js';
import { jobFacts, stuckJobWarning } from '../outcome.js';
import { decideReuse } from '../reuse/decide.js';
import type { Evidence } from '../reuse/rules.js';
import { failed, gaveUp } from './endings.js';

// An older listing, such as one from before an outage, no longer says that the item is free.
const FRESH_LISTING_MS = 60_000;
const COMPARE_TRIES = 3;

export function afterDefine(state: JobState, result: CallResult<string>, at: Moment): JobState {
  if (result.kind === 'ok')
    return {
      ...afterSuccess(state, result, at),
      definitionId: result.value,
      stage: state.reuse && !state.evidence ? 'compare' : 'look',
    };
  const next = failedBeforeStart(state, result, at, 'find or create an execution definition on');
  // A create that had no reply is given time to show in the list, which is read first.
  const mayHaveCreated = result.kind === 'unavailable' && result.sent;
  return mayHaveCreated ? { ...next, dueAt: Math.max(next.dueAt, at.now + state.timing.catchUpMs) } : next;
}

/** What stays unreadable after a few tries counts as unknown. */
export function afterCompare(state: JobState, evidence: Evidence, at: Moment): JobState {
  const { retryAfterMs } = evidence;
  // Once it has decided to refresh, it may hold a permit, which a wait would give away.
  if (state.why) return { ...state, evidence: { ...evidence, readAt: at.now }, stage: 'look' };
  const failures = state.failures + 1;
  const next = { ...state, evidence: { ...evidence, readAt: at.now }, dueAt: at.now + (retryAfterMs ?? 0) };
  if (retryAfterMs === undefined || failures >= COMPARE_TRIES)
    return { ...next, stage: 'look', failures: 0, waitingFor: undefined };
  const dueAt = Math.max(
    next.dueAt,
    at.now + backoffMs(state.policy.pollMinMs, state.policy.pollMaxMs, failures, at.jitter),
  );
  return { ...next, failures, dueAt, waitingFor: { code: 'readingSources' } };
}

export function afterLook(state: JobState, result: CallResult<JobList>, askedAt: number, at: Moment): JobState {
  if (result.kind !== 'ok') return failedBeforeStart(state, result, at, 'list the jobs of');
  const { jobs, listedAt, completeSince } = result.value;
  const active = jobs.filter(isActive);
  const pastMs = pastDurationsMs(jobs);
  const doubtful = state.doubtful.filter((id) => active.some((job) => job.id === id));
  const stuck = jobs.find((job) => job.stuck);
  const warnings = stuck && [stuckJobWarning(stuck, state.item)];
  const next = { ...afterSuccess(state, result, at), pastMs, doubtful, warnings };
  if (at.now - askedAt > FRESH_LISTING_MS)
    return { ...next, dueAt: at.now + 1, waitingFor: { code: 'jobListOutdated' } };
  const [other] = active;
  if (!other) {
    // These outlive a good listing, so that starts which keep failing back off, and in the end give up.
    const { failures, refusedSince } = state;
    const baseline = { ids: jobs.map(({ id }) => id), listedAt, completeSince };
    const idleAt = idleAtOf(result.value);
    return reuseOrStart({ ...next, failures, refusedSince, stage: 'start', baseline, idleAt }, result.value, at);
  }
  const itsAge = Math.max((listedAt ?? 0) - Date.parse(other.startedAt ?? ''), 0) || state.policy.pollMaxMs;
  const code = other.invokeType === 'Scheduled' ? 'scheduledJob' : 'otherJob';
  const otherJob = other.ageMs === undefined ? undefined : { id: other.id, ageMs: other.ageMs };
  return { ...next, dueAt: at.now + pollDelayMs(itsAge, pastMs, state.policy), waitingFor: { code, otherJob } };
}

function reuseOrStart(state: JobState, list: JobList, at: Moment): JobState {
  const { reuse: rules, evidence } = state;
  if (!rules || !evidence || (state.why && !rules.sources)) return state;
  // After a long wait the sources may have changed, and old versions would make the next run refresh in vain.
  if (at.now - evidence.readAt > FRESH_LISTING_MS + (evidence.retryAfterMs ?? 0)) return { ...state, stage: 'compare' };
  if (state.why) return state;
  const { reuse, why, itemEndedAt } = decideReuse(rules, evidence, list, at.now);
  if (!reuse) return { ...state, why };
  return {
    ...state,
    outcome: { ...jobFacts(state), versions: undefined, ...reuse, result: 'completed', reused: true, why, itemEndedAt },
  };
}

export function failedBeforeStart(state: JobState, failure: CallFailure, at: Moment, action: string): JobState {
  const next = failed(state, failure, at);
  if (!cannotBegin(next, failure, state.timing, at)) return next;
  return gaveUp(next, explainCallFailure(`${action} ${describeItem(state.item)}`, failure));
}
