import { ActivityFailure } from '@temporalio/workflow';
import { isUpToDate } from '../../engine/run/run-state.js';
import type { StepState, StepTransition } from '../../engine/step/step-state.js';
import { failedStep } from '../../engine/step/step-state.js';
import { afterChoice, progressOf } from '../../engine/step/views-phase.js';
import { activities } from '../shared/calls.js';
import { interruptible, moment } from '../shared/cancellation.js';
import type { StepContext } from './context.js';

// It keeps to the worker's budget of calls to OneLake, so thousands of sources take minutes.
const READING = {
  startToCloseTimeout: '30m',
  heartbeatTimeout: '30s',
  cancellationType: 'TRY_CANCEL',
  retry: { maximumAttempts: 10, maximumInterval: '30s' },
} as const;

export async function chooseViews(state: StepState, { cancelled, ownership }: StepContext): Promise<StepTransition> {
  const askedAt = Date.now();
  const { item, derived, gates, runId } = state.step;
  const { settled, refreshed, behind, parts } = progressOf(state);
  const unusable = Object.keys(settled).filter((view) => !isUpToDate(settled[view]));
  const progress = {
    settled: Object.keys(settled),
    unusable,
    refreshed: refreshed.map((view) => [view, behind[view] ?? ''] as [string, string]),
    parts,
  };
  try {
    const choice = await interruptible(cancelled, () =>
      activities('See which views are behind', READING).mlvchainChooseViews({ item, derived, gates, runId }, progress),
    );
    return afterChoice(state, choice, askedAt, moment());
  } catch (error) {
    if (!(error instanceof ActivityFailure)) throw error;
    if (cancelled() || ownership.recovering()) return { state };
    const message = `No worker could tell which views are behind (${error.cause?.message}). Check the worker's log, and its connection to Temporal.`;
    return { outcome: failedStep(state, { code: 'WorkerLost', message }) };
  }
}
