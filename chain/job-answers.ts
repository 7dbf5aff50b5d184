// What each of Fabric's answers means for a job.
import { describeItem, explainSetback, waitingReason } from './advice.js';
import { type Answer, isRefusal, type Moment, type Setback } from './answer.js';
import { KINDS } from './chain.js';
import {
  endingOf,
  findLostJob,
  isActive,
  isPlaceholder,
  type Job,
  type JobList,
  pastDurationsMs,
  wasDisplaced,
} from './job.js';
import { type JobResult, type JobState, outcomeOf, requestStop, stopped } from './job-state.js';
import { backoffMs, pollDelayMs, setbackDelayMs } from './pacing.js';
import { someOf } from './text.js';

// An older listing, such as one from before an outage, no longer says that the item is free.
const FRESH_LISTING_MS = 60_000;

export function afterDefine(state: JobState, answer: Answer<string>, at: Moment): JobState {
  if (answer.kind === 'ok') return { ...answered(state, answer, at), definitionId: answer.value, stage: 'look' };
  const next = beforeStart(state, answer, at, 'find or create an execution definition on');
  // A create that had no reply is given time to show in the list, which is read first.
  const mayHaveCreated = answer.kind === 'unavailable' && answer.sent;
  return mayHaveCreated ? { ...next, dueAt: Math.max(next.dueAt, at.now + state.timing.catchUpMs) } : next;
}

export function afterLook(state: JobState, answer: Answer<JobList>, askedAt: number, at: Moment): JobState {
  if (answer.kind !== 'ok') return beforeStart(state, answer, at, 'list the jobs of');
  const { jobs, listedAt } = answer.value;
  const active = jobs.filter(isActive);
  const pastMs = pastDurationsMs(jobs);
  const next = {
    ...answered(state, answer, at),
    pastMs,
    doubtful: state.doubtful.filter((id) => active.some((job) => job.id === id)),
  };
  if (at.now - askedAt > FRESH_LISTING_MS)
    return { ...next, dueAt: at.now + 1, reason: 'the job list was out of date' };
  const [other] = active;
  if (!other) {
    // These outlive a good look, so that starts which keep failing back off, and in the end give up.
    const { failures, refusedSince } = state;
    return { ...next, failures, refusedSince, stage: 'start', baseline: { ids: jobs.map(({ id }) => id), listedAt } };
  }
  const itsAge = Math.max((listedAt ?? 0) - Date.parse(other.startedAt ?? ''), 0) || state.policy.pollMaxMs;
  const whose = other.invokeType === 'Scheduled' ? "a job of Fabric's own schedule" : "someone else's job";
  return { ...next, dueAt: at.now + pollDelayMs(itsAge, pastMs, state.policy), reason: `${whose} is in the way` };
}

export function afterStart(state: JobState, answer: Answer<string>, startedAt: number, at: Moment): JobState {
  if (answer.kind === 'ok') {
    const job = { id: answer.value, status: 'NotStarted' };
    return following({ ...answered(state, answer, at), startedAt, job, baseline: undefined }, at);
  }
  if (answer.kind !== 'unavailable' || !answer.sent) {
    return { ...beforeStart(state, answer, at, 'start a job on'), stage: 'look' };
  }
  const deadline = startedAt + state.timing.pickUpMs + state.timing.startMs;
  const next = setBack(state, answer, at);
  const reason = `the start had no clear reply (${answer.problem.code}); looking for its job`;
  return { ...next, stage: 'search', startedAt, listedOnce: false, dueAt: deadline, reason };
}

export function afterSearch(state: JobState, answer: Answer<JobList>, at: Moment): JobState {
  if (answer.kind !== 'ok') return afterStarted(state, answer, at);
  const { ours, doubtful } = findLostJob(state.baseline ?? { ids: [] }, answer.value.jobs);
  const next = answered(state, answer, at);
  if (ours) return following({ ...next, job: ours, adopted: true, baseline: undefined }, at);

  const { setback, failures, reason, policy, item } = state;
  if (!state.listedOnce) {
    return { ...next, setback, failures, reason, listedOnce: true, dueAt: at.now + state.timing.catchUpMs };
  }
  const ids = doubtful.map(({ id }) => id);
  if (ids.length > 0 && !state.stop && !KINDS[item.kind].safeToRepeat && policy.attempts === 1) {
    const message = `The start of ${describeItem(item)} had no reply, and ${someOf(ids)} may be its job. Check in Fabric, then skip or retry the step.`;
    return ended(next, { result: 'gaveUp', problem: { code: 'StartUnconfirmed', message } });
  }
  const dueAt = at.now + backoffMs(policy.pollMinMs, policy.pollMaxMs, failures, at.jitter);
  const again = { stage: 'look', reason: 'no job came of the start; trying again', startedAt: undefined } as const;
  return { ...next, ...again, setback, failures, dueAt, doubtful: ids };
}

export function afterPoll(state: JobState, answer: Answer<Job>, at: Moment): JobState {
  if (answer.kind !== 'ok') return afterStarted(state, answer, at);
  const job = answer.value;
  if (job.failure && isPlaceholder(job)) {
    const { retryAfterMs } = answer;
    return afterStarted(state, { kind: 'refused', status: 404, problem: job.failure, retryAfterMs, sent: true }, at);
  }
  const next = { ...answered(state, answer, at), job };
  const ending = endingOf(job);
  if (ending === undefined) return cancelOverdue(next, at) ? unconfirmed(next) : following(next, at);
  if (ending === 'completed') return ended(next, { result: 'completed' });
  if (state.stop) return { ...next, outcome: stopped(next, true) };
  return ending === 'cancelled' ? { ...next, stage: 'explain', listedOnce: false } : ended(next, { result: ending });
}

export function afterExplain(state: JobState, answer: Answer<JobList>, at: Moment): JobState {
  if (answer.kind !== 'ok') return afterStarted(state, answer, at);
  const next = answered(state, answer, at);
  if (state.job && wasDisplaced(state.job, answer.value.jobs)) return ended(next, { result: 'dropped' });
  if (state.listedOnce) return ended(next, { result: 'cancelledByPerson' });
  const reason = 'the job was cancelled; checking whether Fabric dropped it';
  return { ...next, listedOnce: true, dueAt: at.now + state.timing.catchUpMs, reason };
}

export function afterCancel(state: JobState, answer: Answer<null>, at: Moment): JobState {
  if (answer.kind === 'ok') {
    return following({ ...answered(state, answer, at), stop: state.stop && { ...state.stop, acceptedAt: at.now } }, at);
  }
  const next = setBack(state, answer, at);
  // Most often the job has just ended. A poll will tell, and leads back here if it has not.
  return isRefusal(answer) || answer.kind === 'busy' ? { ...next, stage: 'poll' } : next;
}

function following(state: JobState, at: Moment): JobState {
  const { stop, policy, job } = state;
  if (stop) {
    const stage = stop.acceptedAt === undefined ? 'cancel' : 'poll';
    // A cancel that was refused goes out again only after a pause; the first goes at once.
    const pause = stage === 'cancel' && state.stage !== 'poll' ? 0 : policy.pollMinMs;
    return { ...state, stage, dueAt: at.now + pause, reason: 'cancelling the job' };
  }
  const dueAt = at.now + pollDelayMs(at.now - (state.startedAt ?? at.now), state.pastMs, policy);
  const queued = state.stage === 'poll' && job?.status === 'NotStarted';
  return { ...state, stage: 'poll', dueAt, reason: queued ? "in Fabric's queue" : undefined };
}

function answered(state: JobState, { retryAfterMs = 0 }: { retryAfterMs?: number }, { now }: Moment): JobState {
  const hintedUntil = Math.max(state.hintedUntil, now + retryAfterMs);
  return {
    ...state,
    hintedUntil,
    dueAt: 0,
    failures: 0,
    reason: undefined,
    setback: undefined,
    refusedSince: undefined,
  };
}

function setBack(state: JobState, setback: Setback, { now, jitter }: Moment): JobState {
  const paced = setback.kind === 'paced';
  const failures = state.failures + (paced ? 0 : 1);
  return {
    ...state,
    failures,
    dueAt: now + setbackDelayMs(setback, paced ? 0 : failures, state.policy, jitter),
    // Our own budget keeps room for a cancel, so it must not hold one back.
    throttledUntil: setback.retryAfterMs && !paced ? now + setback.retryAfterMs : state.throttledUntil,
    setback: paced ? (state.setback ?? setback) : setback,
    reason: paced && state.stage === 'poll' ? state.reason : waitingReason(setback),
    refusedSince: isRefusal(setback) ? (state.refusedSince ?? now) : paced ? state.refusedSince : undefined,
  };
}

// With no job at stake, a plain refusal ends the step at once. A token gets time, since its service can be down.
function beforeStart(state: JobState, setback: Setback, at: Moment, action: string): JobState {
  const next = setBack(state, setback, at);
  if (setback.kind !== 'refused' && !refusalLasts(next, at)) return next;
  return ended(next, { result: 'gaveUp', problem: explainSetback(`${action} ${describeItem(state.item)}`, setback) });
}

// Failing to ask is not the job failing.
function afterStarted(state: JobState, setback: Setback, at: Moment): JobState {
  const next = setBack(state, setback, at);
  if (!isRefusal(setback)) return next;
  if (!next.stop) return refusalLasts(next, at) ? requestStop(next, 'lostTrack', at.now) : next;
  if (cancelOverdue(next, at) || next.stop.cause === 'lostTrack') return unconfirmed(next);
  return next.stage === 'poll' && next.stop.acceptedAt === undefined ? { ...next, stage: 'cancel' } : next;
}

function refusalLasts({ refusedSince, timing }: JobState, { now }: Moment): boolean {
  return refusedSince !== undefined && now - refusedSince >= timing.patienceMs;
}

function cancelOverdue({ stop, timing }: JobState, { now }: Moment): boolean {
  return stop !== undefined && now - (stop.acceptedAt ?? stop.at) >= timing.patienceMs;
}

function unconfirmed(state: JobState): JobState {
  return { ...state, outcome: stopped(state, false) };
}

function ended(state: JobState, result: JobResult): JobState {
  return { ...state, outcome: outcomeOf(state, result) };
}
