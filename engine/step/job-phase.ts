// The step gets a completed job: its own, in as many attempts as it may take, or another step's.

import { explainFailure } from '../call/advice.js';
import type { Moment } from '../call/call-result.js';
import { attemptBackoffMs, backoffMs } from '../call/pacing.js';
import { isTransient } from '../job/job.js';
import type { JobOutcome, JobSnapshot } from '../job/job-state.js';
import { scopeKey } from '../job/resolved-step.js';
import { describeItem } from '../plan/item.js';
import type { Reason } from '../report/reasons.js';
import { afterHeldBack } from './holds-phase.js';
import type { StepOutcome, StepState, StepTransition } from './step-state.js';
import { waitedTooLong } from './step-state.js';

// Long enough for the step that it gave way to to take the item.
const GIVE_WAY_MS = 5000;

export function afterOwnJob(state: StepState, outcome: JobOutcome, at: Moment): StepTransition {
  const { item, policy } = state.step;
  const afterLine = state.waitDeadline + (outcome.queuedMs ?? 0);
  const next = {
    ...state,
    notBefore: outcome.notBefore,
    warnings: outcome.warnings,
    waitDeadline: afterLine,
    locked: outcome.locked,
  };
  if (outcome.heldBack) return afterHeldBack(next, outcome.heldBack);
  if (outcome.gaveWay)
    return {
      state: { ...next, waitDeadline: afterLine + GIVE_WAY_MS },
      wait: { ms: GIVE_WAY_MS, reason: { code: 'maintenance' } },
    };
  if (outcome.reused && outcome.job)
    return {
      state: {
        ...next,
        refreshed: { job: outcome.job, reused: true, why: outcome.why, itemEndedAt: outcome.itemEndedAt },
      },
    };
  if (outcome.result === 'dropped') return retryWithoutAttempt(next, { code: 'jobDropped' }, at);

  const attempts = state.attempts + (outcome.job ? 1 : 0);
  const { adopted, unconfirmed, notBefore } = outcome;
  const facts = { attempts, jobId: outcome.job?.id, adopted, unconfirmed, notBefore };
  const waitDeadline = next.waitDeadline + at.now - (outcome.startedAt ?? at.now);
  const failure = outcome.job?.failure;
  if (outcome.result === 'failed' && attempts < policy.attempts && isTransient(failure, policy.retryOn)) {
    const ms = attemptBackoffMs(policy.backoffMs, attempts, at.jitter);
    const errorCode = explainFailure(item, failure).code;
    return {
      state: { ...next, attempts, misses: 0, waitDeadline: waitDeadline + ms },
      wait: { ms, reason: { code: 'attemptFailed', attempt: [attempts, policy.attempts], errorCode } },
    };
  }
  return afterLastJob({ ...next, attempts, waitDeadline }, outcome, facts);
}

/** Another step's job counts as ours only if it covers the same scope and was started after we were ready. */
export function canShare({ step, readyAt }: StepState, job: Pick<JobOutcome, 'scopeKey' | 'startedAt'>): boolean {
  return job.scopeKey === scopeKey(step.item, step.scope) && (job.startedAt ?? 0) > readyAt;
}

/**
 * How much of a wait for the item's lock does not count against `waitTimeout`: the time that its holder has spent in
 * line, or running a job that this step can share. `goesOn` while that is still so.
 */
export function timeNotWaiting(
  state: StepState,
  { job, permit, startAskedAt }: JobSnapshot,
  since: number,
  now: number,
): { ms: number; goesOn: boolean } {
  const startedAt = job.startedAt ?? startAskedAt;
  const shareable = canShare(state, { scopeKey: scopeKey(job.item, job.scope), startedAt });
  const freeSince = shareable ? startedAt : permit?.waitingSince;
  const ms = (job.queuedMs ?? 0) + now - (freeSince ?? now);
  return { ms: Math.min(ms, now - since), goesOn: freeSince !== undefined };
}

export function afterOthersJob(state: StepState, outcome: JobOutcome, at: Moment): StepTransition {
  const { policy } = state.step;
  // The other job may have been for these views, which the record then shows.
  if (state.whole) return { outcome: { status: 'blocked', attempts: state.attempts } };
  const fits = !outcome.reused && canShare(state, outcome);
  if (!fits || outcome.result === 'stopped' || outcome.result === 'gaveUp' || outcome.result === 'dropped') {
    return { state };
  }
  if (outcome.result === 'failed' && isTransient(outcome.job?.failure, policy.retryOn)) {
    return retryWithoutAttempt(state, { code: 'sharedJobFailed' }, at, policy.backoffMs);
  }
  const attempts = state.attempts + 1;
  const waitDeadline = state.waitDeadline + at.now - (outcome.startedAt ?? at.now);
  const facts = { attempts, jobId: outcome.job?.id, adopted: outcome.adopted, shared: true };
  return afterLastJob(
    { ...state, attempts, waitDeadline, readsUnchecked: Boolean(state.step.reads?.length) },
    outcome,
    facts,
  );
}

function afterLastJob(state: StepState, outcome: JobOutcome, jobFacts: Omit<StepOutcome, 'status'>): StepTransition {
  const { item } = state.step;
  const { job, warnings } = outcome;
  const facts = { ...jobFacts, warnings };
  if (outcome.result === 'completed' && job) {
    return {
      state: {
        ...state,
        warnings,
        refreshed: { job, adopted: facts.adopted, shared: facts.shared, why: facts.shared ? undefined : outcome.why },
      },
    };
  }
  if (outcome.result === 'stopped') return { outcome: { ...facts, status: 'cancelled', reason: outcome.note } };
  if (outcome.result === 'cancelledByPerson') {
    const reason = `Someone cancelled job ${job?.id} on ${describeItem(item)} in Fabric.`;
    return { outcome: { ...facts, status: 'cancelled', reason } };
  }
  const error = outcome.result === 'gaveUp' ? outcome.problem : explainFailure(item, job?.failure);
  const failedInFabric = outcome.result === 'failed' && !isTransient(job?.failure, state.step.policy.retryOn);
  return { outcome: { ...facts, status: 'failed', error, failedInFabric } };
}

// The run that displaced ours may not show in the list at all, so this backs off even though it uses no attempt.
function retryWithoutAttempt(
  state: StepState,
  reason: Reason,
  at: Moment,
  firstMs = state.step.policy.pollMinMs,
): StepTransition {
  if (at.now >= state.waitDeadline) return { outcome: waitedTooLong(state, reason) };
  const misses = state.misses + 1;
  const ms = backoffMs(firstMs, state.step.policy.pollMaxMs, misses, at.jitter);
  return { state: { ...state, misses }, wait: { ms, reason } };
}
