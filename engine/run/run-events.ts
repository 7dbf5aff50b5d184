// What happens to a run's steps, written into its state.

import { union } from '../plan/view-sets.js';
import type { ReasonCode } from '../report/reasons.js';
import { reported } from '../report/reasons.js';
import type { StepReport } from '../report/report.js';
import { viewsWithinBudget, withinBudget } from '../report/size-budget.js';
import type { StepProgress } from '../step/progress.js';
import type { StepOutcome } from '../step/step-state.js';
import { isoTime } from '../text/duration.js';
import type { RunStep } from './run-state.js';
import { blocksDependents, dropIndex, type RunState, stepOf, stepsBelow } from './run-state.js';
import { activeSteps, haltReason } from './scheduling.js';
import { indexEnd, indexStart } from './step-index.js';

/** Marks the open steps for cancelling if the run, or its `onFailure`, calls for that. */
export function spreadCancel(run: RunState): void {
  const reason = run.cancelled || run.onFailure === 'cancel' ? haltReason(run) : undefined;
  if (reason) for (const name of activeSteps(run)) stepOf(run, name).cancel ??= { byRun: true, reason };
}

export function markStarted(run: RunState, name: string, now: number): void {
  const step = stepOf(run, name);
  step.active = true;
  indexStart(run, name);
  step.report = { ...step.report, status: 'running', startedAt: isoTime(now) };
}

export function markProgress(run: RunState, name: string, progress: StepProgress): void {
  const step = run.steps.get(name);
  if (!step?.active) return;
  const { status, reason, reasonCode, jobId = step.report.jobId, attempts } = progress;
  step.expectedEndAt = progress.expectedEndAt;
  step.report = { ...step.report, status, reason, reasonCode, jobId };
  if (attempts !== undefined) step.report.attempts = step.earlierAttempts + attempts;
}

export function markEnded(
  run: RunState,
  name: string,
  { refreshed, notBefore, why, itemEndedAt, gateFailure, failedInFabric, ...outcome }: StepOutcome,
  now: number,
): void {
  const step = stepOf(run, name);
  const cancel = reported(outcome.status === 'cancelled' ? step.cancel?.reason : undefined);
  const reason = outcome.status === 'cancelled' ? [cancel.reason, outcome.reason].filter(Boolean).join(' ') : '';
  // A job of this try can only have started once the last try's had ended.
  const unconfirmed = outcome.unconfirmed || (step.report.unconfirmed && !outcome.jobId) || undefined;
  Object.assign(step, { active: false, changedAt: now, refreshed, notBefore, gateFailure });
  markJobEnd(step, outcome.refreshedAt, itemEndedAt);
  // Runs of the first release, which have no `item`, went on at once.
  const holdsBack = unconfirmed && step.item && outcome.status !== 'succeeded' && hasPendingBelow(run, name);
  step.unconfirmed = holdsBack ? {} : undefined;
  if (outcome.status !== 'cancelled') step.cancel = undefined;
  const ended: StepReport = {
    ...step.report,
    ...outcome,
    attempts: step.earlierAttempts + outcome.attempts,
    endedAt: isoTime(now),
    ...(why ? reported(why) : { reason: reason || undefined, reasonCode: cancel.reasonCode }),
    unconfirmed,
    views: viewsWithinBudget(outcome.views, run.viewCount),
  };
  step.report = withinBudget(ended, run.steps.size);
  if (outcome.status === 'succeeded' || outcome.views) markRefreshed(run, step);
  indexEnd(run, name);
  revokeAcceptance(run, name);
}

function markRefreshed(run: RunState, { output, report }: RunStep): void {
  if (!output?.item || output.table) return;
  const refreshed =
    report.views && Object.keys(report.views).filter((view) => report.views?.[view]?.status === 'refreshed');
  const own = { views: refreshed ?? output.views, since: Date.parse(report.startedAt ?? '') };
  const known = run.refreshed.get(output.item.itemId) ?? own;
  run.refreshed.set(output.item.itemId, {
    views: union([known.views, own.views]),
    since: Math.min(known.since, own.since),
  });
}

/** Where several steps of the run have one item, its last job may be another's, and says nothing of this step's views. */
export function markJobEnd(step: RunStep, ownEnd: string | undefined, itemEnd: string | undefined): void {
  step.jobEndedAt = step.sharesItem ? ownEnd : (itemEnd ?? ownEnd);
}

function hasPendingBelow(run: RunState, name: string): boolean {
  const isPending = (below: string): boolean => stepOf(run, below).report.status === 'pending';
  return (run.downstream.get(name) ?? []).some(isPending) || [...stepsBelow(run, name)].some(isPending);
}

/** The item of an unconfirmed step was seen to have no job running. */
export function markConfirmed(run: RunState, name: string, now: number): void {
  const step = stepOf(run, name);
  const warnings = [...(step.report.warnings ?? []), 'Its job has since been seen to end.'];
  Object.assign(step, { unconfirmed: undefined, changedAt: now });
  step.report = { ...step.report, unconfirmed: undefined, warnings };
  dropIndex(run);
}

export function markOverdue(run: RunState, name: string): void {
  stepOf(run, name).unconfirmed = { overdue: true };
  dropIndex(run);
}

export function markCarried(run: RunState, name: string, earlier: StepReport): void {
  const step = stepOf(run, name);
  if (step.report.status === 'pending') step.report = earlier;
  dropIndex(run);
}

/** Skipping a blocked step accepts the failures that the operator could see, and no later one. */
export function revokeAcceptance(run: RunState, name: string): void {
  if (!run.anyAccepted || !blocksDependents(stepOf(run, name))) return;
  for (const below of stepsBelow(run, name)) stepOf(run, below).acceptsFailure = undefined;
  dropIndex(run);
}

export function markSkipped(run: RunState, name: string, code: ReasonCode): void {
  const step = stepOf(run, name);
  step.report = { ...step.report, status: 'skipped', ...reported({ code }) };
  dropIndex(run);
}

export function skipPending(run: RunState, code: ReasonCode): void {
  for (const [name, { report }] of run.steps) if (report.status === 'pending') markSkipped(run, name, code);
}

export function markReadyFrom(run: RunState, now: number): void {
  for (const step of run.steps.values()) step.changedAt = now;
  dropIndex(run);
}
