// The lakehouse's SQL endpoint is synced: one call starts that, and others poll it.

import { explainCallFailure } from '../call/advice.js';
import type { CallResult, Moment } from '../call/call-result.js';
import { attemptBackoffMs, pollDelayMs } from '../call/pacing.js';
import { afterFailure, afterSuccess, cannotBegin, refusalIsPermanent } from '../call/retrying.js';
import type { JobFailure } from '../job/job.js';
import { isTransient } from '../job/job.js';
import { describeItem } from '../plan/item.js';
import type { Problem } from '../report/report.js';
import { formatDuration } from '../text/duration.js';
import { callsTookTooLong, retryStateOf, waitBeforeCall, withRetryState } from './step-calls.js';
import type { StepOutcome, StepState, StepTransition } from './step-state.js';
import { failedStep } from './step-state.js';

export type Sync =
  | { status: 'running'; operationId: string }
  /** `unsynced` names tables that did not sync, and are not known to be the step's. */
  | { status: 'succeeded'; unsynced?: string[]; warning?: string }
  | { status: 'failed'; failure: JobFailure };

// Fabric ends a sync itself after 15 minutes.
const SYNC_LIMIT_MS = 3_600_000;
const ACTION = 'sync the SQL endpoint';

export function beforeSyncCall(state: StepState, now: number): StepTransition | undefined {
  const operation = state.sync?.operation;
  const limitMs = Math.min(state.step.policy.timeoutMs, SYNC_LIMIT_MS);
  return waitBeforeCall(state, now, {
    usual: { code: 'syncing' },
    deadline: operation ? operation.startedAt + limitMs : state.waitDeadline,
    onDeadline(retry) {
      if (!operation) return callsTookTooLong(state, retry, ACTION);
      const last = retry.setback && explainCallFailure('poll it', retry.setback);
      const message = `The sync had not ended after ${formatDuration(limitMs)}. ${last?.message ?? ''}`.trim();
      return notSynced(state, { code: 'Timeout', message, requestId: last?.requestId });
    },
  });
}

export function afterSyncCall(state: StepState, result: CallResult<Sync>, askedAt: number, at: Moment): StepTransition {
  const { timing, step } = state;
  const { operation, failures = 0 } = state.sync ?? {};
  const before = retryStateOf(state, at.now);
  if (result.kind !== 'ok') {
    const retry = afterFailure(before, result, { bounds: step.policy, polling: operation !== undefined }, at);
    const next = withRetryState(state, retry);
    const givesUp = operation ? refusalIsPermanent(retry, timing, at) : cannotBegin(retry, result, timing, at);
    return givesUp ? { outcome: notSynced(next, explainCallFailure('sync it', result)) } : { state: next };
  }

  const retry = afterSuccess(before, result, at);
  const sync = result.value;
  const startedAt = operation?.startedAt ?? askedAt;
  if (sync.status === 'running') {
    const dueAt = at.now + pollDelayMs(at.now - startedAt, [], step.policy);
    const next = withRetryState(state, { ...retry, dueAt });
    return { state: { ...next, sync: { failures, operation: { id: sync.operationId, startedAt } } } };
  }
  const next = { ...withRetryState(state, retry), waitDeadline: state.waitDeadline + at.now - startedAt };
  if (sync.status === 'succeeded') {
    return { state: { ...next, sync: { done: true, unsynced: sync.unsynced, warning: sync.warning } } };
  }
  if (failures + 1 >= step.policy.attempts || !isTransient(sync.failure, step.policy.retryOn)) {
    return { outcome: notSynced(next, sync.failure) };
  }
  const ms = attemptBackoffMs(step.policy.backoffMs, failures + 1, at.jitter);
  return {
    state: { ...next, sync: { failures: failures + 1 }, waitDeadline: next.waitDeadline + ms },
    wait: { ms, reason: { code: 'syncFailed' } },
  };
}

export function notSynced(state: StepState, { code, message, requestId }: Problem): StepOutcome {
  const summary = `The views of ${describeItem(state.step.item)} are refreshed, but its SQL endpoint is not synced.`;
  return failedStep(state, {
    code,
    message: `${summary} ${message} Retrying the step repeats only the sync.`,
    requestId,
  });
}
