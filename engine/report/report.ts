import type { ViewRefresh } from '../plan/quality.js';
import { counted, cut, someOf } from '../text/text.js';
import { FailureType } from '../wire-names.js';
import type { ReasonCode } from './reasons.js';
import type { Trigger } from './trigger.js';

const OPEN_RUN_STATUSES = ['running', 'waiting', 'paused', 'holding'] as const;
export const RUN_STATUSES = [...OPEN_RUN_STATUSES, 'succeeded', 'degraded', 'failed', 'cancelled', 'skipped'] as const;
export const STEP_STATUSES = [
  'pending',
  'waiting',
  'running',
  'succeeded',
  'failed',
  'blocked',
  'skipped',
  'cancelled',
] as const;

export type RunStatus = (typeof RUN_STATUSES)[number];
export type StepStatus = (typeof STEP_STATUSES)[number];

/** Why something failed. `requestId` is Fabric's, for a support case. */
export interface Problem {
  code: string;
  message: string;
  requestId?: string;
}

/** The reason for programs. A code keeps its meaning, and a later release may add others. */
type ReportedReasonCode = ReasonCode | (string & {});

/** A run's result, and the answer to its `status` query. Times are ISO 8601, in UTC. */
export interface RunReport {
  chain: string;
  target?: string;
  status: RunStatus;
  /** Why the run waits, holds, was skipped, or failed before any step. */
  reason?: string;
  reasonCode?: ReportedReasonCode;
  /** No step will start until it is resumed, whatever else its status says. */
  paused?: boolean;
  /** The workflow id of the run whose turn it waits for. */
  behind?: string;
  /** Absent in a report that an earlier release stored. */
  trigger?: Trigger;
  dryRun?: boolean;
  /** The run's time: the `at` of its input, or when its schedule was to start it, or else its start. A rerun keeps it. */
  at?: string;
  /** When it has to have ended, by the chain's `dueBy`. */
  dueAt?: string;
  /** The variables that the run was given. */
  vars?: Record<string, string | number | boolean>;
  /** The run whose successes this one took over. */
  rerunOf?: { workflowId: string; runId: string };
  startedAt?: string;
  endedAt?: string;
  forecast?: Forecast;
  /** Why there is no forecast, or why it may be too early. */
  forecastNote?: string;
  /** Only in a report of 0.2.0: the alerts that were not delivered. */
  warnings?: string[];
  steps: Record<string, StepReport>;
}

export interface Forecast {
  endsAt: string;
  criticalPath: string[];
  /** Steps still to run whose past durations are not known. They count as typical ones. */
  guessedSteps: number;
}

export interface StepReport {
  status: StepStatus;
  /** Jobs that were started for the step, less those that Fabric dropped. */
  attempts: number;
  jobId?: string;
  startedAt?: string;
  endedAt?: string;
  /** How much of the time between the two it was `waiting`. */
  waitedMs?: number;
  /** For people. The wording can change. */
  reason?: string;
  reasonCode?: ReportedReasonCode;
  error?: Problem;
  optional?: boolean;
  /** The start had no reply, and the job was found in Fabric's list. */
  adopted?: boolean;
  /** Another step started the job, with the same scope. */
  shared?: boolean;
  /** When the job that a succeeded step stands on ended, by Fabric's clock. */
  refreshedAt?: string;
  /** In a dry run: what would become of a step that has `freshFor` or `sources`. */
  preview?: { reuse: boolean; reason: string; views?: Record<string, ViewReport> };
  /** No job was started: `jobId` is an earlier one that is recent enough, and `reason` says why. */
  reused?: boolean;
  /** A job that may be the step's was not seen to end. Someone must check in Fabric. */
  unconfirmed?: boolean;
  /** What did not stop the step but deserves a look, such as a stuck job or another table that did not sync. */
  warnings?: string[];
  /** The run in which this step succeeded, under `rerunFrom`. */
  carriedFrom?: { workflowId: string; runId: string };
  /** Of a step that follows from an export, once it has ended: each view, by `schema.view`. */
  views?: Record<string, ViewReport>;
  /** What the job wrote, for a step with a quality gate. */
  quality?: ViewRefresh[];
  /** In a dry run, what the step would do. For people. */
  resolvedTo?: string;
  /** The item in the Fabric portal. */
  url?: string;
  /** Changes when the step is edited in a way that bears on its result. */
  fingerprint?: string;
}

export const VIEW_STATUSES = ['refreshed', 'current', 'failed', 'blocked', 'behind'] as const;

export interface ViewReport {
  /** `behind` is only in a preview, and in a step that was cancelled. */
  status: (typeof VIEW_STATUSES)[number];
  reason: string;
}

/** The report in the error of a run that failed, whether it was awaited from a client, as a child workflow or through Nexus. */
export function reportOf(error: unknown): RunReport | undefined {
  for (let cause = error; cause instanceof Error; cause = cause.cause) {
    if (
      'type' in cause &&
      cause.type === FailureType.ChainFailed &&
      'details' in cause &&
      Array.isArray(cause.details)
    ) {
      return cause.details[0] as RunReport | undefined;
    }
  }
  return undefined;
}

export function isOpen({ status }: Pick<RunReport, 'status'>): boolean {
  return OPEN_RUN_STATUSES.some((open) => open === status);
}

/** It failed, or was itself held back from what it reads. A step that is blocked by one above it has no error. */
export function isFailure({ status, error }: Pick<StepReport, 'status' | 'error'>): boolean {
  return status === 'failed' || (status === 'blocked' && error !== undefined);
}

export function runName({ chain, target }: Pick<RunReport, 'chain' | 'target'>): string {
  return target === undefined ? chain : `${chain} (${target})`;
}

/** Such as "3 succeeded, 1 failed". */
export function tally({ steps }: RunReport): string {
  const all = Object.values(steps);
  const reused = all.filter((step) => step.reused && step.status === 'succeeded').length;
  return STEP_STATUSES.map((status) => ({ status, count: all.filter((step) => step.status === status).length }))
    .filter(({ count }) => count > 0)
    .map(
      ({ status, count }) => `${count} ${status}${status === 'succeeded' && reused > 0 ? ` (${reused} reused)` : ''}`,
    )
    .join(', ');
}

export function unconfirmedSteps({ steps }: RunReport): string[] {
  return Object.keys(steps).filter((name) => steps[name]?.unconfirmed);
}

/** True if the run has ended with something left for a rerun to do. */
export function needsRerun({ status, dryRun }: RunReport): boolean {
  return !dryRun && (status === 'failed' || status === 'cancelled' || status === 'degraded');
}

export function describeProblem({ code, message, requestId }: Problem): string {
  return `${code}: ${message}${requestId ? ` (request id ${requestId})` : ''}`;
}

/** One line that says how a run stands, and names its first failure in full. */
export function headline(report: RunReport): string {
  const [first, ...others] = Object.entries(report.steps)
    .filter(([, step]) => isFailure(step) || step.status === 'cancelled')
    .sort(([, a], [, b]) => Number(a.optional ?? 0) - Number(b.optional ?? 0) || Number(!a.error) - Number(!b.error));
  const state = `${runName(report)} ${isOpen(report) ? 'is ' : ''}${report.status}`;
  const parts = [report.reason ? `${state}: ${report.reason.replace(/\.$/, '')}.` : `${state}: ${tally(report)}.`];
  if (first) {
    const [name, { status, error, reason }] = first;
    parts.push(`Step "${name}" ${status}: ${error ? describeProblem(error) : reason}`);
  }
  const unconfirmed = unconfirmedSteps(report);
  if (unconfirmed.length > 0) parts.push(`A job may still be running for: ${someOf(unconfirmed)}.`);
  if (others.length > 0)
    parts.push(`See also ${counted(others.length, 'step')}: ${someOf(others.map(([name]) => name))}.`);
  return cut(parts.join(' '), 3000);
}
