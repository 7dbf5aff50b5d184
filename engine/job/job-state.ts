// One job, from the listing before its start to its end, as plain data that can pass through continue-as-new.

import type { CallFailure, Timing } from '../call/call-result.js';
import type { RetryState } from '../call/retrying.js';
import { newRetryState } from '../call/retrying.js';
import type { PermitState } from '../queue/line.js';
import type { Reason } from '../report/reasons.js';
import type { Problem } from '../report/report.js';
import type { Baseline, Job } from './job.js';
import type { HeldBack, ResolvedStep } from './resolved-step.js';
import type { Evidence, Versions } from './reuse/rules.js';

/**
 * The call that comes next, as drawn in docs/reference/architecture.md. `compare` reads the last job and the sources, `look` lists
 * the item's jobs, `search` looks for a job whose start had no reply, and `explain` finds out why one was cancelled.
 */
export type Stage = 'define' | 'compare' | 'look' | 'start' | 'search' | 'poll' | 'explain' | 'cancel';

export type StopCause = 'cancel' | 'timeout' | 'waitTimeout' | 'lostTrack';

export interface JobState
  extends RetryState,
    Omit<ResolvedStep, 'name' | 'alsoWrites' | 'writes' | 'derived' | 'syncSqlEndpoint' | 'table'> {
  timing: Timing;
  stage: Stage;
  /** When waiting to start must end. */
  waitDeadline: number;
  definitionId?: string;
  baseline?: Baseline;
  /** When the listing before the start showed the item idle, by Fabric's clock. */
  idleAt?: number;
  pastMs: number[];
  /** Workflow time just before the start call was scheduled. */
  startedAt?: number;
  /** The list has already been read once since the start or the cancel that it is to explain. */
  listedOnce?: boolean;
  job?: Job;
  adopted?: boolean;
  /** Jobs that may be ours, and so are neither counted nor cancelled. */
  doubtful: string[];
  /** `sent` says that a cancel may have reached Fabric, though no reply confirmed it. */
  stop?: { cause: StopCause; at: number; acceptedAt?: number; sent?: boolean; setback?: CallFailure };
  warnings?: string[];
  evidence?: Evidence & { readAt: number };
  /** Why no earlier job is reused, once that has been decided. */
  why?: Reason;
  /** Time spent in the queue. */
  queuedMs?: number;
  outcome?: JobOutcome;
}

export type JobOutcome = (
  | { result: 'completed' | 'failed' | 'dropped' | 'cancelledByPerson' }
  /** The owner's run was cancelled. */
  | { result: 'stopped'; note: string }
  | { result: 'gaveUp'; problem: Problem }
) & {
  scopeKey: string;
  job?: Job;
  adopted?: boolean;
  startedAt?: number;
  /** The step makes no call before this. */
  notBefore: number;
  /** A job of ours may still be running. */
  unconfirmed?: boolean;
  warnings?: string[];
  queuedMs?: number;
  /** `job` is an earlier one. */
  reused?: boolean;
  itemEndedAt?: string;
  why?: Reason;
  /** With `job` and `startedAt`, this is what a later step reuses. */
  versions?: Versions;
  /** No job was started, because of what the step reads. */
  heldBack?: HeldBack;
  /** No job was started, so that a person's could have the item during a maintenance window. */
  gaveWay?: boolean;
  /** Its views stay locked until the step has judged their gates. */
  locked?: boolean;
};

export function newJob(
  { name, alsoWrites, writes, derived, syncSqlEndpoint, table, ...step }: ResolvedStep,
  timing: Timing,
  { waitDeadline, notBefore, evidence }: Pick<JobState, 'waitDeadline' | 'evidence'> & { notBefore: number },
  now: number,
): JobState {
  return {
    ...newRetryState(notBefore, now),
    ...step,
    timing,
    waitDeadline,
    evidence,
    why: evidence && { code: 'sourceChanged' },
    stage: step.scope.wanted ? 'define' : step.reuse ? 'compare' : 'look',
    definitionId: step.scope.definitionId,
    pastMs: [],
    doubtful: [],
  };
}

export function mayHaveJob({ stage }: JobState): boolean {
  return stage !== 'define' && stage !== 'compare' && stage !== 'look' && stage !== 'start';
}

/** A job workflow as another workflow sees it. `startAskedAt` is set while the start call is in flight. */
export interface JobSnapshot {
  job: JobState;
  startAskedAt?: number;
  permit?: PermitState;
}
