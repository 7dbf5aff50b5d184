// One step, across its phases, as plain data that can pass through continue-as-new.

import { waitTimeoutProblem } from '../call/advice.js';
import type { Timing } from '../call/call-result.js';
import type { RetryState } from '../call/retrying.js';
import type { Job } from '../job/job.js';
import type { JobState } from '../job/job-state.js';
import type { HeldBack, ResolvedStep } from '../job/resolved-step.js';
import type { ViewRefresh } from '../plan/quality.js';
import type { TableCursor } from '../plan/table-version.js';
import type { Reason } from '../report/reasons.js';
import { reported } from '../report/reasons.js';
import type { Problem, StepReport, ViewReport } from '../report/report.js';
import { jobWorkflowId } from '../wire-names.js';

/** The completed job that a step stands on. With it, a retry goes on from the phase after the job. */
export interface Refreshed extends Pick<StepReport, 'adopted' | 'shared' | 'reused'> {
  job: Job;
  /** Why the step was reused, or was not. */
  why?: Reason;
  itemEndedAt?: string;
}

/** A completed job that did not pass its gates. */
export interface GateFailure {
  jobId: string;
  breachedAt?: string;
}

export interface ViewProgress {
  /** Those that need nothing more. */
  settled: Record<string, ViewReport>;
  /** Why each of the others is behind, as last seen. */
  behind: Record<string, string>;
  /** Those that a job of this step has refreshed, and whose gates' verdicts have yet to be read. */
  refreshed: string[];
  /** Parts of a job that failed, to be run apart, the first first. With `atFault`, the fault is known to lie in it. */
  parts: { views: string[]; atFault?: boolean }[];
  failedJobs: number;
  /** Readings in a row that a transient error spoiled. */
  failedReadings: number;
  /** Of the latest job, and of the first that failed for good. */
  last?: Pick<StepOutcome, 'jobId' | 'refreshedAt' | 'warnings'>;
  error?: Problem;
  quality: ViewRefresh[];
  gateFailure?: GateFailure;
}

export interface StepState {
  step: ResolvedStep;
  timing: Timing;
  /** The workflow id that whoever has a job on the item must hold. */
  jobOwnerId: string;
  /** A job counts only if it was started after this. */
  readyAt: number;
  /** When `waitTimeout` is used up. Time in which Fabric works for the step, and between attempts, moves it on. */
  waitDeadline: number;
  notBefore: number;
  attempts: number;
  /** Jobs in a row that Fabric dropped, or that failed for another step. */
  misses: number;
  /** Of a derived step: how its views stand. */
  progress?: ViewProgress;
  /** While a job for some of its views is under way, `step` is that job's, and this is the step itself. */
  whole?: { step: ResolvedStep; attempts: number };
  /** The sources of that job, as they were read when its views were chosen. */
  evidence?: JobState['evidence'];
  /** It is being retried or rerun, and has yet to see whether a breach calls for a full refresh. */
  mayNeedFull?: boolean;
  /** The ids of jobs above whose gates it has tried to judge, and those that it still has to. */
  judgedAbove?: string[];
  toJudge?: HeldBack['unjudged'];
  refreshed?: Refreshed;
  /** It took another step's job, which was not checked against what this one reads. */
  readsUnchecked?: boolean;
  /** It has the lock on its job's views. */
  locked?: boolean;
  /** From its latest job. */
  warnings?: string[];
  /** For the calls that the step makes itself, once its job has completed. */
  retry?: RetryState;
  sync?: {
    done?: boolean;
    failures?: number;
    operation?: { id: string; startedAt: number };
    unsynced?: string[];
    warning?: string;
  };
  table?: { cursor?: TableCursor; polls: number; giveUpAt: number; landed?: Reason };
  gate?: { passed?: ViewRefresh[]; emptyReads?: number; giveUpAt?: number };
}

export interface StepOutcome
  extends Pick<
    StepReport,
    | 'attempts'
    | 'jobId'
    | 'reason'
    | 'error'
    | 'adopted'
    | 'shared'
    | 'reused'
    | 'refreshedAt'
    | 'quality'
    | 'unconfirmed'
    | 'warnings'
    | 'views'
  > {
  status: 'succeeded' | 'failed' | 'cancelled' | 'blocked';
  gateFailure?: GateFailure;
  /** Its job ran, and failed in a way that no retry would mend. */
  failedInFabric?: boolean;
  /** The reason of a success, or of being blocked. */
  why?: Reason;
  /** For a reused step: when its item's last job ended, whoever started it. */
  itemEndedAt?: string;
  /** These two pass to an operator's retry. */
  refreshed?: Refreshed;
  notBefore?: number;
}

/** What one move of a phase comes to: the step's end, or its next state and any wait before it goes on. */
export type StepTransition = { outcome: StepOutcome } | { state: StepState; wait?: { ms: number; reason: Reason } };

export function newStep(
  step: ResolvedStep,
  { timing, taskQueue }: { timing: Timing; taskQueue: string },
  readyAt: number,
  now: number,
  { refreshed, notBefore = 0, failedBefore }: Pick<StepOutcome, 'refreshed' | 'notBefore'> & { failedBefore?: boolean },
): StepState {
  const waitDeadline = now + step.policy.waitTimeoutMs;
  const jobOwnerId = jobWorkflowId(taskQueue, step.item.itemId);
  const mayNeedFull = failedBefore && !refreshed && !step.derived && step.gates?.some(({ holds }) => holds);
  return { step, timing, jobOwnerId, readyAt, waitDeadline, notBefore, attempts: 0, misses: 0, refreshed, mayNeedFull };
}

export function waitedTooLong(state: StepState, reason: Reason | undefined, last?: Problem): StepOutcome {
  const { item, policy } = state.step;
  return failedStep(state, waitTimeoutProblem(policy.waitTimeoutMs, reported(reason, item).reason, last));
}

export function failedStep(state: StepState, error: Problem): StepOutcome {
  const job = state.step.gates?.some(({ holds }) => holds) ? state.refreshed?.job : undefined;
  return { ...factsOf(state), status: 'failed', error, gateFailure: job && { jobId: job.id } };
}

export function blockedStep(state: StepState, { message }: HeldBack): StepOutcome {
  const why = { code: 'heldBack', detail: message } as const;
  return { ...factsOf(state), status: 'blocked', why, error: { code: 'HeldBack', message } };
}

export function cancelledStep(state: StepState): StepOutcome {
  const job = state.refreshed?.job;
  return {
    ...factsOf(state),
    status: 'cancelled',
    reason: job ? `Job ${job.id} had completed.` : 'No job was running.',
  };
}

export function succeededStep(state: StepState): StepOutcome {
  const { job, itemEndedAt, why = state.table?.landed } = state.refreshed ?? {};
  return {
    ...factsOf(state),
    status: 'succeeded',
    refreshed: undefined,
    refreshedAt: job?.endedAt,
    itemEndedAt,
    why,
    quality: state.gate?.passed,
  };
}

/** A step that its run no longer waits for must not look as if it had repaired that run. */
export function afterOwnershipCheck(outcome: StepOutcome, disowned: boolean, strayJob: boolean): StepOutcome {
  const checked = strayJob && !outcome.jobId ? { ...outcome, unconfirmed: true } : outcome;
  if (!disowned) return checked;
  const cause =
    'Its run no longer waits for this workflow, so a reset of it repairs nothing: retry or rerun in the run.';
  const reason = [cause, outcome.reason].filter(Boolean).join(' ');
  return { ...checked, status: 'cancelled', error: undefined, reason };
}

function factsOf({ attempts, refreshed, notBefore, warnings = [], sync }: StepState): Omit<StepOutcome, 'status'> {
  const all = sync?.warning ? [...warnings, sync.warning] : warnings;
  return {
    attempts,
    warnings: all.length > 0 ? all : undefined,
    jobId: refreshed?.job.id,
    adopted: refreshed?.adopted,
    shared: refreshed?.shared,
    reused: refreshed?.reused,
    // A retry never stands on a reused job.
    refreshed: refreshed?.reused ? undefined : refreshed,
    notBefore,
  };
}
