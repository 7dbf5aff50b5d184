// The two phases that use a lakehouse's SQL endpoint.

import type { CallResult } from '../../engine/call/call-result.js';
import type { QualityJudgement } from '../../engine/plan/quality.js';
import { afterGateCall, beforeGateCall } from '../../engine/step/gate-phase.js';
import type { StepState, StepTransition } from '../../engine/step/step-state.js';
import type { Sync } from '../../engine/step/sync-phase.js';
import { afterSyncCall, beforeSyncCall } from '../../engine/step/sync-phase.js';
import { callOnce } from '../shared/calls.js';
import type { Cancelled } from '../shared/cancellation.js';
import { interruptible, moment } from '../shared/cancellation.js';
import { reportProgress } from '../shared/progress.js';
import type { StepContext } from './context.js';

const LONG_CALL = { heartbeatTimeout: '30s', cancellationType: 'TRY_CANCEL' } as const;

export async function syncEndpoint(state: StepState, { reporting, cancelled }: StepContext): Promise<StepTransition> {
  const askedAt = Date.now();
  const notYet = beforeSyncCall(state, askedAt);
  if (notYet) return notYet;
  if (!state.retry?.setback) reportProgress(reporting, state.step.item, { code: 'syncing' });
  const operationId = state.sync?.operation?.id;
  const { syncMs } = state.timing;
  const call =
    operationId === undefined && syncMs ? startLongSync(state, syncMs, cancelled) : callSync(state, operationId);
  return afterSyncCall(state, await call, askedAt, moment());
}

export async function checkQuality(state: StepState, { reporting, cancelled }: StepContext): Promise<StepTransition> {
  const askedAt = Date.now();
  const notYet = beforeGateCall(state, askedAt);
  if (notYet) return notYet;
  if (!state.retry?.setback) reportProgress(reporting, state.step.item, { code: 'checkingQuality' });
  return afterGateCall(state, await callGate(state, cancelled), askedAt, moment());
}

// Fabric may hold the call until the sync has ended.
function startLongSync({ step, timing }: StepState, syncMs: number, cancelled: Cancelled): Promise<CallResult<Sync>> {
  const timeoutMs = Math.min(syncMs, step.policy.timeoutMs);
  // The activity stops its own calls at nine tenths of its time.
  const timeouts = { ...LONG_CALL, startToCloseTimeout: Math.ceil((timeoutMs + 2 * timing.callMs) / 0.9) };
  return interruptible(cancelled, () =>
    callOnce('Start the SQL endpoint sync', timeouts, (a) => a.mlvchainStartSync(step.item, step, timeoutMs)),
  );
}

/** Starts a sync, or polls the one that `operationId` names. */
export function callSync({ step, timing }: StepState, operationId?: string): Promise<CallResult<Sync>> {
  const timeouts = { startToCloseTimeout: timing.callMs };
  return operationId === undefined
    ? callOnce('Start the SQL endpoint sync', timeouts, (a) => a.mlvchainStartSync(step.item, step))
    : callOnce('Poll the sync', timeouts, (a) => a.mlvchainGetSync(step.item, operationId, step));
}

export function callGate(
  { step, refreshed, sync }: StepState,
  cancelled: Cancelled,
): Promise<CallResult<QualityJudgement>> {
  if (!refreshed) throw new Error('A quality gate needs a completed job.');
  const timeouts = { ...LONG_CALL, startToCloseTimeout: '30m' };
  return interruptible(cancelled, () =>
    callOnce('Check quality', timeouts, (a) => a.mlvchainCheckQuality(step, refreshed.job, sync?.unsynced)),
  );
}
