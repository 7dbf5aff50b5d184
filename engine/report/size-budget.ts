// A report must fit one payload of 2 MiB even if every step fails, in any script.

import { cutToBytes, jsonBytes } from '../text/text.js';
import type { RunReport, StepReport } from './report.js';

const TEXT_BYTES = 400_000;
const MAX_STEP_TEXT_BYTES = 4000;
const QUALITY_BYTES = 250_000;
const VIEW_REASONS_BYTES = 300_000;
const MAX_VIEW_REASON_BYTES = 1000;
const MAX_VARS = 100;

/** A step's report, cut to its share of the whole. */
export function withinBudget(report: StepReport, steps: number): StepReport {
  const limit = Math.min(Math.floor(TEXT_BYTES / steps), MAX_STEP_TEXT_BYTES);
  const { reason, error, warnings, quality } = report;
  let room = QUALITY_BYTES / steps;
  return {
    ...report,
    reason: reason && cutToBytes(reason, error ? limit / 4 : limit),
    error: error && {
      code: cutToBytes(error.code, 80),
      message: cutToBytes(error.message, limit),
      requestId: error.requestId && cutToBytes(error.requestId, 40),
    },
    warnings: warnings?.slice(0, 2).map((warning) => cutToBytes(warning, limit / 4)),
    quality: quality?.filter((view) => {
      room -= jsonBytes(view);
      return room >= 0;
    }),
  };
}

/** `all` is the number of views in the run. Where a reason's share is too small to say anything, the step's workflow has it. */
export function viewsWithinBudget(views: StepReport['views'], all: number): StepReport['views'] {
  const limit = Math.min(VIEW_REASONS_BYTES / all, MAX_VIEW_REASON_BYTES);
  return (
    views &&
    Object.fromEntries(
      Object.entries(views).map(([name, view]) => [name, { ...view, reason: cutToBytes(view.reason, limit) }]),
    )
  );
}

export function varsWithinBudget(vars: NonNullable<RunReport['vars']>): RunReport['vars'] {
  const entries = Object.entries(vars).slice(0, MAX_VARS);
  return Object.fromEntries(
    entries.map(([name, value]) => [cutToBytes(name, 100), typeof value === 'string' ? cutToBytes(value, 400) : value]),
  );
}
