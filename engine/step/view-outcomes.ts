// What the end of one job means for a derived step, and how that step ends. Fabric does not say which view failed.

import { capacityWasFull } from '../job/permits.js';
import type { ViewReport } from '../report/report.js';
import { describeProblem } from '../report/report.js';
import { counted, cut, someOf } from '../text/text.js';
import type { StepOutcome, StepState, StepTransition, ViewProgress } from './step-state.js';
import { progressOf } from './views-phase.js';

// Each costs a Spark session, and a fault that is in no view would fail every one of them.
const MAX_FAILED_JOBS = 24;
const NO_SESSION = 'MLV_SPARK_SESSION_REQUEST_SUBMISSION_FAILED';
const MAX_REASON = 400;
const MAX_QUALITY_ROWS = 25;

/** `state` is that of the job for some views, as it was before `outcome`. */
export function afterJobForViews(state: StepState, outcome: StepOutcome): StepTransition {
  const { whole, step, refreshed } = state;
  if (!whole) return { outcome };
  const views = step.views ?? [];
  const before = progressOf(state);
  const { jobId, refreshedAt, warnings, quality = [] } = outcome;
  const progress = {
    ...before,
    last: jobId ? { jobId, refreshedAt: refreshedAt ?? before.last?.refreshedAt, warnings } : before.last,
    quality: [...before.quality, ...quality].slice(0, MAX_QUALITY_ROWS),
  };
  const next = (changes: Partial<ViewProgress> = {}): StepState => ({
    ...state,
    ...{
      whole: undefined,
      evidence: undefined,
      refreshed: undefined,
      sync: undefined,
      gate: undefined,
      retry: undefined,
    },
    step: whole.step,
    attempts: whole.attempts + outcome.attempts,
    notBefore: outcome.notBefore ?? state.notBefore,
    // Its own gates have just had their try.
    judgedAbove: [...(state.judgedAbove ?? []), ...(refreshed ? [refreshed.job.id] : [])],
    progress: { ...progress, ...changes },
  });

  if (outcome.status === 'blocked') return { state: next() };
  if (outcome.status === 'cancelled' || outcome.unconfirmed) return { outcome: derivedOutcome(next(), outcome) };
  if (refreshed) {
    // Only the record tells which of its views a gate holds back.
    const left = progress.parts.flatMap(({ views: some, atFault }) => {
      const rest = some.filter((view) => !views.includes(view));
      return rest.length > 0 ? [{ views: rest, atFault }] : [];
    });
    const [first, ...others] = left;
    const parts = first?.atFault ? [...halves(first.views), ...others] : left;
    if (step.gates) return { state: next({ parts, refreshed: views, error: progress.error ?? outcome.error }) };
    const done = views.map((view): [string, ViewReport] => [
      view,
      { status: 'refreshed', reason: progress.behind[view] ?? '' },
    ]);
    return { state: next({ parts, settled: { ...progress.settled, ...Object.fromEntries(done) } }) };
  }

  const { error } = outcome;
  const failedJobs = progress.failedJobs + 1;
  if (
    !error ||
    !outcome.failedInFabric ||
    error.code === NO_SESSION ||
    capacityWasFull(error.code) ||
    failedJobs > MAX_FAILED_JOBS
  )
    return { outcome: derivedOutcome(next(), outcome, views) };
  // This part had a fault, so that no longer says anything of the next.
  const others = progress.parts
    .map((part) => ({ views: part.views.filter((view) => !views.includes(view)) }))
    .filter((part) => part.views.length > 0);
  const [only, another] = views;
  if (!only || another) return { state: next({ failedJobs, parts: [...halves(views), ...others] }) };
  const settled = {
    ...progress.settled,
    [only]: { status: 'failed', reason: cut(describeProblem(error), MAX_REASON) } as const,
  };
  return { state: next({ failedJobs, parts: others, settled, error: progress.error ?? error }) };
}

/** `ending` is how the step itself ended, and `failed` the views of a job whose fault could not be narrowed down. */
export function derivedOutcome(state: StepState, ending: StepOutcome, failed: readonly string[] = []): StepOutcome {
  const { settled, behind, last, error, quality, gateFailure } = progressOf(state);
  const unsettled = (view: string): ViewReport =>
    failed.includes(view)
      ? {
          status: 'failed',
          reason: `its job failed with ${ending.error?.code}, and which view is at fault is not known`,
        }
      : { status: 'behind', reason: behind[view] ?? 'the step ended before it was looked at' };
  const names = Object.keys(state.step.derived?.views ?? {});
  const views = Object.fromEntries(names.map((view) => [view, settled[view] ?? unsettled(view)]));
  const having = (status: ViewReport['status']): string[] => names.filter((view) => views[view]?.status === status);
  const outcome: StepOutcome = {
    ...ending,
    jobId: last?.jobId,
    refreshedAt: last?.refreshedAt,
    warnings: ending.warnings ?? last?.warnings,
    ...{ views, gateFailure, attempts: state.attempts, refreshed: undefined, why: undefined },
    quality: quality.length > 0 ? quality : undefined,
  };
  const [atFault, blocked] = [having('failed'), having('blocked')];
  // The endpoint is then not synced, which concerns those who read through it, whichever views they read.
  if (ending.status !== 'succeeded') return state.step.syncSqlEndpoint ? { ...outcome, views: undefined } : outcome;
  if (atFault.length > 0) {
    const subject = `${counted(atFault.length, 'view')} failed: ${someOf(
      atFault.map((view) => `${state.step.item.name}.${view}`),
      10,
    )}.`;
    return {
      ...outcome,
      status: 'failed',
      error: { code: 'ViewFailed', ...error, message: `${subject} ${error?.message ?? ''}`.trim() },
    };
  }
  if (blocked.length === 0) return { ...outcome, reused: state.attempts === 0 || undefined };
  if (error) return { ...outcome, status: 'blocked', error, why: { code: 'heldBack', detail: error.message } };
  return {
    ...outcome,
    status: 'blocked',
    why: { code: 'upstreamFailed', step: Object.values(state.step.derived?.unavailable ?? {})[0] },
  };
}

// The views are in order, so the first half reads nothing of the second. If it completes, the fault lies in the second.
function halves(views: string[]): ViewProgress['parts'] {
  const half = Math.ceil(views.length / 2);
  return [{ views: views.slice(0, half) }, { views: views.slice(half), atFault: true }].filter(
    (part) => part.views.length > 0,
  );
}
