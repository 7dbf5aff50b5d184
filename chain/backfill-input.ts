import { z } from 'zod';
import { BACKFILL_RUN_STATUSES, BACKFILL_STATUSES, type BackfillReport } from '../engine/backfill/backfill.js';
import type { Chain } from '../engine/plan/chain.js';
import { invalid } from '../engine/plan/invalid-chain.js';
import { flag, mapping, parseFields, text } from './fields.js';
import { isMapping } from './parse-chain.js';
import { chainField, type RunRequest, runOptionsShape } from './run-input.js';
import { scheduledTimes } from './schedule-times.js';
import { instantOf, pinDay, timeField } from './times.js';
import { dateText, startOfDay, zoneOf } from './zones.js';

const MAX_RUNS = 1000;
const DATE = /^[\d-]+$/;

const { at: _at, rerunFrom: _rerunFrom, queue: _queue, ...sharedOptions } = runOptionsShape;

const backfillSchema = mapping(
  {
    chain: chainField,
    from: timeField,
    to: timeField,
    stopOnFailure: flag.optional(),
    file: text("the chain file's path", 1000).optional(),
    ...sharedOptions,
  },
  'a backfill, such as { "chain": "NAME", "from": "2026-11-01", "to": "2026-11-30" }',
);

/** The input of `fabricRefreshBackfill`. */
export interface BackfillInput extends Omit<RunRequest, 'at' | 'rerunFrom' | 'queue'> {
  /** The first and the last day, or time, such as 2026-11-26, `yesterday` or 2026-11-26T06:00, in the schedule's time zone. */
  from: string;
  to: string;
  stopOnFailure?: boolean;
  /** Where `chain` was read from. It is only quoted, in the command that repeats the backfill. */
  file?: string;
}

export type ParsedBackfill = z.output<typeof backfillSchema>;

export function parseBackfillInput(input: unknown): ParsedBackfill {
  // Other languages send an option that is not set as null.
  const given = isMapping(input)
    ? Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null))
    : input;
  const request = parseFields(backfillSchema, given);
  // The order of anything else depends on the chain's zone.
  if (DATE.test(request.from) && DATE.test(request.to) && request.to < request.from) throw backwards(request.to);
  return request;
}

function backwards(to: string): Error {
  return invalid(`The last day or time, ${to}, is before the first. Swap them.`, ['to']);
}

/** The time and date of each run, oldest first. What is still to come today is left to the schedule. */
export function backfillTimes(
  { schedule }: Pick<Chain, 'schedule'>,
  { from, to }: Pick<BackfillInput, 'from' | 'to'>,
  now: number,
): { at: number; date: string }[] {
  const zone = zoneOf(schedule?.timeZone);
  const today = dateText(zone.localAt(now));
  const first = instantOf(from, schedule?.timeZone, now);
  const end = instantOf(to, schedule?.timeZone, now);
  const [firstDay, lastDay] = [dateText(zone.localAt(first)), dateText(zone.localAt(end))];
  const last = DATE.test(pinDay(to, schedule?.timeZone, now)) ? Number.POSITIVE_INFINITY : end;
  if (lastDay < firstDay || last < first) throw backwards(to);
  if (lastDay > today)
    throw invalid(`${lastDay} has not begun in ${schedule?.timeZone ?? 'UTC'}. Give ${today} or earlier.`, ['to']);
  if (!schedule && first !== startOfDay(first))
    throw invalid('The chain has no schedule, so it runs once for each day. Give a day without a time.', ['from']);
  const times: { at: number; date: string }[] = [];
  for (const at of scheduledTimes(schedule, firstDay, lastDay)) {
    if (at < first) continue;
    if (at > Math.min(now, last)) break;
    const date = dateText(zone.localAt(at));
    if (times.push({ at, date }) > MAX_RUNS)
      throw invalid(`A backfill makes at most ${MAX_RUNS} runs, and this one passes that on ${date}. Split it.`);
  }
  if (times.length > 0) return times;
  throw invalid(`The schedule "${schedule?.cron}" had no start from ${from} to ${to}. For one run, use "run --at".`);
}

/** Open to new fields, since a worker may be newer than its reader. */
export const backfillReportSchema: z.ZodType<BackfillReport> = z.looseObject({
  chain: z.string(),
  target: z.string().optional(),
  status: z.enum(BACKFILL_STATUSES),
  dryRun: z.boolean().optional(),
  paused: z.boolean().optional(),
  command: z.string().optional(),
  warnings: z.array(z.string()).optional(),
  runs: z.array(
    z.looseObject({
      at: z.iso.datetime(),
      date: z.iso.date(),
      status: z.enum(BACKFILL_RUN_STATUSES),
      workflowId: z.string(),
      runId: z.string().optional(),
      earlier: z.boolean().optional(),
      reason: z.string().optional(),
    }),
  ),
});
