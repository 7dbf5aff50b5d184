// Temporal drops the starts that wait behind a schedule's open run if that run ends while the schedule is paused, and says
// neither which wait nor which it dropped. Those since the schedule's last update are worked out from its runs. So every
// update of ours records the earlier ones, in the memo of the schedule's action: its own memo cannot be changed.

import type { Client, ScheduleDescription, ScheduleUpdateOptions } from '@temporalio/client';
import pMap from 'p-map';
import { z } from 'zod';
import { timeText } from '../chain/zones.js';
import { Memo } from '../engine/wire-names.js';
import { describeRun, TEMPORAL_CALLS } from '../runs/listed-run.js';
import { pauseIn } from './replay/pause-note.js';
import { onceAt, timesBetween } from './schedule-spec.js';

// Temporal takes this many into its buffer at a time. It would match the rest later, against a spec that may have changed.
const BACKFILLS_AT_ONCE = 10;

const recordSchema = z.object({ starts: z.array(z.number()), pausedAt: z.number().optional() });

export type WaitingRecord = z.infer<typeof recordSchema>;

/** The times of the starts that are owed a run, oldest first. */
export interface WaitingStarts {
  /** Temporal still holds these. */
  held: number[];
  dropped: number[];
  /** When mlvchain paused the schedule, if it did. */
  pausedAt?: number;
}

export async function waitingStarts(client: Client, schedule: ScheduleDescription): Promise<WaitingStarts> {
  const { starts, pausedAt } = await recordOf(client, schedule);
  const { policies, info } = schedule;
  const since = await startsBehindRuns(client, schedule, pausedAt ?? Date.now());
  const all = [...new Set([...starts, ...since])].sort((a, b) => a - b);
  // Folded starts are owed one run between them, and any run that began after them is that one.
  const lastBegan = Number(info.recentActions.at(-1)?.takenAt ?? 0);
  const owed = policies.overlap === 'BUFFER_ONE' ? all.filter((at) => at > lastBegan).slice(-1) : all;
  const latest = Math.max(...info.recentActions.map(({ scheduledAt }) => Number(scheduledAt)));
  const isHeld = (at: number): boolean => bufferedIn(schedule) > 0 && at > latest;
  const others = owed.filter((at) => !isHeld(at));
  const ran = await pMap(others, (at) => hasRunFor(client, schedule, at), TEMPORAL_CALLS);
  return { held: owed.filter(isHeld), dropped: others.filter((_, index) => !ran[index]), pausedAt };
}

export function bufferedIn({ raw }: ScheduleDescription): number {
  return Number(raw.info?.bufferSize ?? 0);
}

export async function hasRunFor(client: Client, { action }: ScheduleDescription, at: number): Promise<boolean> {
  return (await describeRun(client, `${action.workflowId}-${timeText(at)}`)) !== undefined;
}

/** The schedule with this record in place of any earlier one. */
export function withRecord(schedule: ScheduleUpdateOptions, record: WaitingRecord): ScheduleUpdateOptions {
  const { [Memo.waitingStarts]: _earlier, ...memo } = schedule.action.memo ?? {};
  if (record.starts.length > 0 || record.pausedAt !== undefined) memo[Memo.waitingStarts] = record;
  return { ...schedule, action: { ...schedule.action, memo } };
}

/** Has a schedule that is not paused start what it dropped, and resolves with those times. */
export async function makeUpDropped(client: Client, schedule: ScheduleDescription): Promise<number[]> {
  const { scheduleId, action, policies } = schedule;
  const handle = client.schedule.getHandle(scheduleId);
  const { held, dropped } = await waitingStarts(client, schedule);
  const [first, last] = [dropped[0], dropped.at(-1)];
  if (first !== undefined && last !== undefined) {
    // A backfill starts only times that the spec names. One in the past never fires by itself.
    const named = new Set(await timesBetween(client, scheduleId, first - 1, last));
    const added = dropped.filter((at) => !named.has(at)).map(onceAt);
    await handle.update((current) => {
      const spec = { ...current.spec, intervals: [...(current.spec.intervals ?? []), ...added] };
      return withRecord({ ...current, spec }, { starts: [...dropped, ...held] });
    });
  }
  // Servers differ on whether a range includes its start.
  const ranges = dropped.map((at) => ({ start: new Date(at - 1), end: new Date(at), overlap: policies.overlap }));
  while (ranges.length > 0) {
    // Of two requests that reach Temporal together it keeps one. It answers this only after acting on the last.
    await handle.describe();
    await handle.backfill(ranges.splice(0, BACKFILLS_AT_ONCE));
  }
  if (dropped.length > 0 || action.memo?.[Memo.waitingStarts] !== undefined)
    await handle.update((current) => withRecord(current, { starts: held }));
  return dropped;
}

async function recordOf(client: Client, { scheduleId, action, state }: ScheduleDescription): Promise<WaitingRecord> {
  const record = recordSchema.safeParse(action.memo?.[Memo.waitingStarts]).data;
  // Whoever pauses or resumes it from elsewhere replaces the note, and leaves the record.
  const noted = state.paused ? pauseIn(state.note) : undefined;
  if (record) return { starts: record.starts, pausedAt: noted && record.pausedAt };
  const starts = noted?.waiting
    ? [...noted.waiting, ...(await timesBetween(client, scheduleId, ...noted.waiting))]
    : [];
  return { starts, pausedAt: noted?.at };
}

// The times since the last update that came while one of the schedule's runs was open, and that it is not known to have started.
async function startsBehindRuns(client: Client, schedule: ScheduleDescription, until: number): Promise<number[]> {
  const { recentActions, createdAt, lastUpdatedAt = createdAt, nextActionTimes } = schedule.info;
  if (schedule.policies.overlap === 'ALLOW_ALL' || recentActions.length === 0) return [];
  const started = recentActions.map(({ scheduledAt }) => Number(scheduledAt));
  const after = Math.max(Number(lastUpdatedAt), Math.min(...started));
  // Temporal may not have come to a time that has only just passed.
  const reached = Math.min(until, Number(nextActionTimes[0] ?? Number.POSITIVE_INFINITY) - 1);
  const times = (await timesBetween(client, schedule.scheduleId, after, reached)).filter((at) => !started.includes(at));
  if (times.length === 0) return [];
  const open = await pMap(recentActions, async ({ scheduledAt, takenAt, action }) => {
    const run = await describeRun(client, action.workflow.workflowId, action.workflow.firstExecutionRunId);
    // The times since that of a backfill's run did not wait for it.
    return { from: Number(run?.label?.backfill ? takenAt : scheduledAt), to: run ? Number(run.endedAt ?? until) : 0 };
  });
  return times.filter((at) => open.some(({ from, to }) => at > from && at <= to));
}
