// Only for steps that began their sync on the first release. Their histories fix every call, timer and signal here.

import { explainCallFailure } from '../../engine/call/advice.js';
import type { CallFailure, CallResult } from '../../engine/call/call-result.js';
import { isRefusal } from '../../engine/call/call-result.js';
import { backoffMs, pollDelayMs, retryDelayMs } from '../../engine/call/pacing.js';
import { callFailureReason, retryAfterReason } from '../../engine/call/retrying.js';
import { isTransient } from '../../engine/job/job.js';
import { describeReason } from '../../engine/report/reasons.js';
import { failedGate } from '../../engine/step/gate-phase.js';
import type { StepOutcome, StepState } from '../../engine/step/step-state.js';
import { cancelledStep, failedStep, succeededStep } from '../../engine/step/step-state.js';
import { notSynced } from '../../engine/step/sync-phase.js';
import { formatDuration } from '../../engine/text/duration.js';
import { wait } from '../shared/cancellation.js';
import { reportProgress } from '../shared/progress.js';
import type { StepContext } from '../step/context.js';
import { reportAndWait } from '../step/context.js';
import { callGate, callSync } from '../step/sql-endpoint.js';

const SYNC_LIMIT_MS = 3_600_000;

export async function syncAndGate(state: StepState, context: StepContext): Promise<StepOutcome> {
  const { item, policy, gates } = state.step;
  const ms = state.notBefore - Date.now();
  if (ms > 0) await reportAndWait(context, item, { ms, reason: retryAfterReason(ms) });

  let giveUpAt: number | undefined;
  for (let round = 1; ; round++) {
    const unsynced = await sync(state, context);
    if (unsynced) return unsynced;
    if (!gates) return succeededStep(state);

    reportProgress(context.reporting, item, { code: 'checkingQuality' });
    const result = await retrying(state, context, () => callGate(state, context.cancelled));
    if (!result) return cancelledStep(state);
    if (result.kind !== 'ok') {
      return failedStep(state, { ...explainCallFailure('read the metrics', result), code: 'QualityUnreadable' });
    }
    const { verdict, refreshes } = result.value;
    if (verdict === 'passed') return { ...succeededStep(state), quality: refreshes };
    giveUpAt ??= Date.now() + state.timing.patienceMs;
    if (verdict !== 'notSynced' || Date.now() >= giveUpAt) return failedGate(state, result.value);
    const ms = backoffMs(policy.pollMinMs, policy.pollMaxMs, round, Math.random());
    await reportAndWait(context, item, { ms, reason: { code: 'metricsPending' } });
  }
}

/** Resolves with the step's outcome if the endpoint did not sync. */
async function sync(state: StepState, context: StepContext): Promise<StepOutcome | undefined> {
  const { item, policy } = state.step;
  const limitMs = Math.min(policy.timeoutMs, SYNC_LIMIT_MS);
  for (let attempt = 1; ; attempt++) {
    reportProgress(context.reporting, item, { code: 'syncing' });
    let result = await retrying(state, context, () => callSync(state));
    for (const began = Date.now(); result?.kind === 'ok' && result.value.status === 'running'; ) {
      if (Date.now() - began >= limitMs) {
        return notSynced(state, {
          code: 'Timeout',
          message: `The sync had not ended after ${formatDuration(limitMs)}.`,
        });
      }
      const { operationId } = result.value;
      const ms = Math.max(result.retryAfterMs ?? 0, pollDelayMs(Date.now() - began, [], policy));
      await reportAndWait(context, item, { ms, reason: { code: 'syncing' } });
      result = await retrying(state, context, () => callSync(state, operationId));
    }
    if (!result) return cancelledStep(state);
    if (result.kind !== 'ok') return notSynced(state, explainCallFailure('sync it', result));
    if (result.value.status !== 'failed') return undefined;
    const { failure } = result.value;
    if (attempt >= policy.attempts || !isTransient(failure, policy.retryOn)) return notSynced(state, failure);
    const ms = backoffMs(policy.backoffMs, policy.pollMaxMs, attempt, Math.random());
    await wait(ms, describeReason({ code: 'syncFailed' }), context.cancelled);
  }
}

/** Undefined means cancelled. */
async function retrying<Value>(
  state: StepState,
  context: StepContext,
  call: () => Promise<CallResult<Value>>,
): Promise<CallResult<Value> | undefined> {
  const { item, policy } = state.step;
  const bounds = { ...policy, pollMaxMs: Math.max(policy.pollMaxMs, 120_000) };
  const firstSeenAt = new Map<CallFailure['kind'], number>();
  for (let failures = 1; !context.cancelled(); failures++) {
    const result = await call();
    if (result.kind !== 'ok') {
      const since = firstSeenAt.get(result.kind) ?? Date.now();
      firstSeenAt.set(result.kind, since);
      const refusedMs = result.kind !== 'refused' || result.status === 404 ? state.timing.patienceMs : 0;
      if (Date.now() + (result.retryAfterMs ?? 0) < since + (isRefusal(result) ? refusedMs : policy.waitTimeoutMs)) {
        const ms = retryDelayMs(result, failures, bounds, Math.random());
        await reportAndWait(context, item, { ms, reason: callFailureReason(result) });
        continue;
      }
    }
    if (result.retryAfterMs && result.kind !== 'paced') state.notBefore = Date.now() + result.retryAfterMs;
    return result;
  }
  return undefined;
}
