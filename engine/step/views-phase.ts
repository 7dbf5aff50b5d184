// A derived step asks which of its views are behind, runs a job for some of those, and asks again until none is left.

import type { Moment } from '../call/call-result.js';
import { backoffMs } from '../call/pacing.js';
import { withReads } from '../job/permits.js';
import type { HeldBack, Read, ResolvedStep } from '../job/resolved-step.js';
import { versionsRead } from '../job/reuse/decide.js';
import type { Evidence } from '../job/reuse/rules.js';
import { meet } from '../plan/view-sets.js';
import type { Problem, ViewReport } from '../report/report.js';
import type { GateFailure, StepState, StepTransition, ViewProgress } from './step-state.js';

/** What an activity has found out about the views that are not settled. */
export interface ViewChoice {
  settled: Record<string, ViewReport>;
  behind: Record<string, string>;
  /** The views for the next job. */
  next?: {
    views: string[];
    full: boolean;
    inputs: Record<string, string>;
    firstChanges?: Record<string, number>;
    reads: Read[];
    readings: Evidence['readings'];
  };
  unjudged: HeldBack['unjudged'];
  /** Why the first view that a gate holds back is so. */
  problem?: Problem;
  gateFailure?: GateFailure;
  /** Something could not be read, and may be after this wait. */
  retryAfterMs?: number;
}

export const NOTHING_SO_FAR = { settled: [], unusable: [], refreshed: [], parts: [] };

const READING_TRIES = 3;

export function progressOf({ progress }: StepState): ViewProgress {
  return (
    progress ?? { settled: {}, behind: {}, refreshed: [], parts: [], failedJobs: 0, failedReadings: 0, quality: [] }
  );
}

/** What stays unreadable after a few tries counts as changed. */
export function afterChoice(state: StepState, choice: ViewChoice, askedAt: number, at: Moment): StepTransition {
  const before = progressOf(state);
  const { pollMinMs, pollMaxMs } = state.step.policy;
  const failedReadings = before.failedReadings + 1;
  if (choice.retryAfterMs !== undefined && failedReadings < READING_TRIES) {
    const ms = Math.max(choice.retryAfterMs, backoffMs(pollMinMs, pollMaxMs, failedReadings, at.jitter));
    return {
      state: { ...state, progress: { ...before, failedReadings } },
      wait: { ms, reason: { code: 'readingSources' } },
    };
  }
  const toJudge = choice.unjudged.filter(({ job }) => !state.judgedAbove?.includes(job.id));
  if (toJudge.length > 0) return { state: { ...state, toJudge } };

  const progress: ViewProgress = {
    ...before,
    settled: { ...before.settled, ...choice.settled },
    behind: choice.behind,
    refreshed: [],
    failedReadings: 0,
    error: before.error ?? choice.problem,
    gateFailure: choice.gateFailure ?? before.gateFailure,
  };
  const { step, attempts } = state;
  const { next } = choice;
  if (!next) return { state: { ...state, progress } };
  // Time spent reading is no wait for Fabric.
  const waitDeadline = state.waitDeadline + at.now - askedAt;
  const evidence = { readings: next.readings, readAt: at.now };
  return {
    state: {
      ...state,
      progress,
      waitDeadline,
      step: jobFor(step, next),
      whole: { step, attempts },
      attempts: 0,
      misses: 0,
      evidence,
    },
  };
}

function jobFor(
  { derived, ...step }: ResolvedStep,
  { views, full, inputs, firstChanges, reads, readings }: NonNullable<ViewChoice['next']>,
): ResolvedStep {
  const own = step.gates?.filter((gate) => meet(gate.views, views)) ?? [];
  const gates = own.length > 0 ? own : undefined;
  const sources = derived?.sources.filter(({ key }) => key in readings).map(({ item, target, ...source }) => source);
  const job: ResolvedStep = {
    ...step,
    ...{ views, inputs, firstChanges, gates },
    scope: { wanted: { ...step.scope.wanted, views, full: full || step.scope.wanted?.full === true } },
    syncSqlEndpoint: gates !== undefined,
    reuse: { sources, maxAgeMs: 0, off: 'forced', since: versionsRead({ readings }) },
  };
  return withReads(job, reads);
}
