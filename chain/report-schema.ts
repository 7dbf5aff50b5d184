import { z } from 'zod';
import { REASON_CODES } from '../engine/report/reasons.js';
import { RUN_STATUSES, type RunReport, STEP_STATUSES, VIEW_STATUSES } from '../engine/report/report.js';
import type { RunLabel } from '../engine/report/run-label.js';
import { TRIGGERS } from '../engine/report/trigger.js';

const time = z.iso.datetime();
const reasonCode = z.string().meta({ examples: REASON_CODES }).optional();
const runKey = z.looseObject({ workflowId: z.string(), runId: z.string() });

const viewRefresh = z.looseObject({
  view: z.string(),
  policy: z.enum(['full', 'incremental', 'none', 'unknown']),
  refreshedAt: time,
  rowsProcessed: z.number().nullable(),
  rowsDropped: z.number().nullable(),
  violations: z.record(z.string(), z.number()),
});

const views = z.record(z.string(), z.looseObject({ status: z.enum(VIEW_STATUSES), reason: z.string() })).optional();

const stepReport = z.looseObject({
  status: z.enum(STEP_STATUSES),
  attempts: z.int().nonnegative(),
  jobId: z.string().optional(),
  startedAt: time.optional(),
  endedAt: time.optional(),
  waitedMs: z.number().optional(),
  reason: z.string().optional(),
  reasonCode,
  error: z.looseObject({ code: z.string(), message: z.string(), requestId: z.string().optional() }).optional(),
  optional: z.boolean().optional(),
  adopted: z.boolean().optional(),
  shared: z.boolean().optional(),
  refreshedAt: z.string().optional(),
  preview: z.looseObject({ reuse: z.boolean(), reason: z.string(), views }).optional(),
  views,
  reused: z.boolean().optional(),
  unconfirmed: z.boolean().optional(),
  warnings: z.array(z.string()).optional(),
  carriedFrom: runKey.optional(),
  quality: z.array(viewRefresh).optional(),
  resolvedTo: z.string().optional(),
  url: z.string().optional(),
  fingerprint: z.string().optional(),
});

/** Open to new fields, since a worker may be newer than its reader. */
export const reportSchema: z.ZodType<RunReport> = z.looseObject({
  chain: z.string(),
  target: z.string().optional(),
  status: z.enum(RUN_STATUSES),
  reason: z.string().optional(),
  reasonCode,
  paused: z.boolean().optional(),
  behind: z.string().optional(),
  trigger: z.enum(TRIGGERS).optional(),
  dryRun: z.boolean().optional(),
  at: time.optional(),
  dueAt: time.optional(),
  vars: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).optional(),
  rerunOf: runKey.optional(),
  startedAt: time.optional(),
  endedAt: time.optional(),
  forecast: z.looseObject({ endsAt: time, criticalPath: z.array(z.string()), guessedSteps: z.int() }).optional(),
  forecastNote: z.string().optional(),
  warnings: z.array(z.string()).optional(),
  steps: z.record(z.string(), stepReport),
});

const mark = z.boolean().optional();

export const runLabelSchema: z.ZodType<RunLabel> = z.object({
  chain: z.string(),
  target: z.string().optional(),
  at: time,
  status: z.enum(RUN_STATUSES),
  dryRun: mark,
  partial: mark,
  inlineChain: mark,
  refused: mark,
  repeatedStart: mark,
  rerun: mark,
  rerunOf: runKey.optional(),
  startedStep: mark,
  dueAt: time.optional(),
  backfill: mark,
  alert: z.enum(['sent', 'recovered']).optional(),
});
