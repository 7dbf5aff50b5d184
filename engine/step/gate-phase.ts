// The quality gate reads the job's metrics. While they are missing, it sends the step back to the sync.

import { explainCallFailure } from '../call/advice.js';
import type { CallResult, Moment } from '../call/call-result.js';
import { backoffMs } from '../call/pacing.js';
import { afterFailure, afterSuccess, cannotBegin } from '../call/retrying.js';
import type { QualityJudgement } from '../plan/quality.js';
import { callsTookTooLong, retryStateOf, waitBeforeCall, withRetryState } from './step-calls.js';
import type { StepOutcome, StepState, StepTransition } from './step-state.js';
import { failedStep } from './step-state.js';

const ACTION = 'read the metrics';

export function beforeGateCall(state: StepState, now: number): StepTransition | undefined {
  return waitBeforeCall(state, now, {
    usual: { code: 'checkingQuality' },
    deadline: state.waitDeadline,
    onDeadline: (retry) => callsTookTooLong(state, retry, ACTION),
  });
}

export function afterGateCall(
  state: StepState,
  result: CallResult<QualityJudgement>,
  askedAt: number,
  at: Moment,
): StepTransition {
  const { timing, step } = state;
  const before = retryStateOf(state, at.now);
  if (result.kind !== 'ok') {
    const retry = afterFailure(before, result, { bounds: step.policy, polling: false }, at);
    const next = withRetryState(state, retry);
    if (!cannotBegin(retry, result, timing, at)) return { state: next };
    const problem = explainCallFailure(ACTION, result);
    return { outcome: failedStep(next, result.workerFault ? problem : { ...problem, code: 'QualityUnreadable' }) };
  }

  const next = withRetryState(state, afterSuccess(before, result, at));
  const { verdict, refreshes, connection } = result.value;
  if (verdict === 'passed') return { state: { ...next, gate: { passed: refreshes } } };
  const { giveUpAt = at.now + timing.patienceMs, emptyReads = 0 } = state.gate ?? {};
  if (verdict !== 'notSynced' || at.now >= giveUpAt) {
    return state.refreshed?.reused && !connection
      ? { state: refreshAfterAll(next) }
      : { outcome: failedGate(next, result.value) };
  }
  const ms = backoffMs(step.policy.pollMinMs, step.policy.pollMaxMs, emptyReads + 1, at.jitter);
  const waitDeadline = state.waitDeadline + at.now - askedAt + ms;
  const waiting = { ...next, gate: { giveUpAt, emptyReads: emptyReads + 1 }, waitDeadline };
  if (!connection) return { state: { ...waiting, sync: undefined }, wait: { ms, reason: { code: 'metricsPending' } } };
  // Another sync would not help.
  const code = connection.failed === 'login' ? 'sqlLoginFailed' : 'sqlUnreachable';
  return { state: waiting, wait: { ms, reason: { code, address: connection.address } } };
}

// The breach may have been fixed at the source since the reused job ran.
function refreshAfterAll({ step, ...state }: StepState): StepState {
  const reuse = step.reuse && { ...step.reuse, off: 'gateFailed' as const };
  return { ...state, step: { ...step, reuse }, refreshed: undefined, sync: undefined, gate: undefined };
}

export function failedGate(
  state: StepState,
  { verdict, message = '', refreshes, breachedAt }: QualityJudgement,
): StepOutcome {
  if (verdict !== 'breached')
    return { ...failedStep(state, { code: 'QualityUnreadable', message }), quality: refreshes };
  const advice = breachedAt ? '' : ' Fix the data, or loosen the quality gate.';
  const outcome = failedStep(state, { code: 'QualityBreached', message: message + advice });
  // Only new data fixes a breach, so a retry must refresh again.
  const gateFailure = outcome.gateFailure && { ...outcome.gateFailure, breachedAt };
  return { ...outcome, quality: refreshes, refreshed: undefined, gateFailure };
}
