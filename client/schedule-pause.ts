// Temporal drops the starts that wait behind a schedule's open run if that run ends while the schedule is paused, and
// counts them nowhere. So a pause writes them into the schedule's note, and the resume makes them up.

import type { Client, ScheduleDescription } from '@temporalio/client';
import { msToTs, tsToDate } from '@temporalio/common';
import { isoTime } from '../engine/text/duration.js';
import { describeRun } from '../runs/listed-run.js';
import { losesNoDate } from './schedules.js';

/** Scheduled starts, with the times of the first and the last. */
export interface Starts {
  count: number;
  first: string;
  last: string;
}

export interface Pause {
  command: string;
  at: string;
  waiting?: Starts;
}

export interface Resumed {
  /** They were due before the pause, and now run. */
  madeUp?: Starts;
  /** They fell in the pause and have no run, though each has a date of its own to load. */
  skipped?: Starts;
}

const TIME = String.raw`(\d{4}-\d\d-\d\dT[\d:.]+Z)`;
const NOTE = new RegExp(`^Paused by "(.+)" at ${TIME}\\.(?: Waiting starts: (\\d+), from ${TIME} to ${TIME}\\.)?`);

/** What a schedule's note says of its pause, if mlvchain wrote it. */
export function pauseIn(note = ''): Pause | undefined {
  const [, command, at, count, first, last] = NOTE.exec(note) ?? [];
  if (!command || !at) return undefined;
  return { command, at, waiting: first && last ? { count: Number(count), first, last } : undefined };
}

/** A schedule that is paused already keeps what its note says, but now belongs to this command. */
export async function pauseSchedule(client: Client, scheduleId: string, command: string): Promise<void> {
  const handle = client.schedule.getHandle(scheduleId);
  const before = await handle.describe();
  const earlier = before.state.paused ? pauseIn(before.state.note) : undefined;
  if (earlier) return handle.pause(noteOf({ ...earlier, command }));
  await handle.pause(noteOf({ command, at: isoTime(Date.now()) }));
  const at = isoTime(Date.now());
  // In between, a start may have joined those that wait, or the run may have ended and dropped them.
  const after = await handle.describe();
  const waiting = await waitingStarts(client, after, Math.max(bufferedIn(before), bufferedIn(after)), at);
  if (waiting) await handle.pause(noteOf({ command, at, waiting }));
}

export async function resumeSchedule(client: Client, scheduleId: string, command: string): Promise<Resumed> {
  const handle = client.schedule.getHandle(scheduleId);
  const { state } = await handle.describe();
  const pause = state.paused ? pauseIn(state.note) : undefined;
  const now = Date.now();
  await handle.unpause(`Resumed by "${command}"`);
  if (!pause) return {};
  const schedule = await handle.describe();
  const dropped = droppedStarts(schedule, pause);
  const madeUp = dropped && startsAt(await timesBetween(client, scheduleId, dropped.after, dropped.until));
  if (madeUp) {
    // Servers differ on whether a range includes its start.
    const [start, end] = [new Date(Date.parse(madeUp.first) - 1), new Date(madeUp.last)];
    await handle.backfill({ start, end, overlap: schedule.policies.overlap });
  }
  const skipped = losesNoDate(schedule) ? await timesBetween(client, scheduleId, Date.parse(pause.at), now) : [];
  return { madeUp, skipped: startsAt(skipped) };
}

/** How many starts wait for the schedule's open run to end, or for its resume. */
export function countWaiting(schedule: ScheduleDescription): number {
  const pause = schedule.state.paused ? pauseIn(schedule.state.note) : undefined;
  return (pause && droppedStarts(schedule, pause)?.count) ?? bufferedIn(schedule);
}

function noteOf({ command, at, waiting }: Pause): string {
  const note = `Paused by "${command}" at ${at}.`;
  if (!waiting) return note;
  return `${note} Waiting starts: ${waiting.count}, from ${waiting.first} to ${waiting.last}. Resume it with mlvchain, or they may be lost.`;
}

function bufferedIn({ raw }: ScheduleDescription): number {
  return Number(raw.info?.bufferSize ?? 0);
}

// Temporal says only how many wait. They are the times since that of the last start that it made.
async function waitingStarts(
  client: Client,
  { scheduleId, info, policies }: ScheduleDescription,
  buffered: number,
  until: string,
): Promise<Starts | undefined> {
  const lastId = info.recentActions.at(-1)?.action.workflow.workflowId;
  if (buffered === 0 || lastId === undefined) return undefined;
  const since = Math.max(...info.recentActions.map(({ scheduledAt }) => scheduledAt.getTime()));
  const times = await timesBetween(client, scheduleId, since, Date.parse(until));
  // Folded starts are owed one run. And the times since that of a backfill's run have mostly had theirs.
  const allWait = policies.overlap === 'BUFFER_ALL' && !(await describeRun(client, lastId))?.label?.backfill;
  return startsAt(allWait ? times : times.slice(-buffered));
}

// A start that was triggered or made up is not dropped, so the first few may have run.
function droppedStarts(
  schedule: ScheduleDescription,
  { waiting }: Pause,
): { count: number; after: number; until: number } | undefined {
  if (!waiting || bufferedIn(schedule) > 0) return undefined;
  const [first, until] = [Date.parse(waiting.first), Date.parse(waiting.last)];
  const started = schedule.info.recentActions
    .map(({ scheduledAt }) => scheduledAt.getTime())
    .filter((time) => time >= first && time <= until);
  const after = Math.max(first - 1, ...started);
  return after < until ? { count: waiting.count - started.length, after, until } : undefined;
}

async function timesBetween(client: Client, scheduleId: string, after: number, until: number): Promise<string[]> {
  const times: number[] = [];
  // One reply has at most 1,000.
  for (let from: number | undefined = after; from !== undefined && from < until; ) {
    const { startTime } = await client.workflowService.listScheduleMatchingTimes({
      namespace: client.options.namespace,
      scheduleId,
      startTime: msToTs(from),
      endTime: msToTs(until),
    });
    const known = times.at(-1) ?? after;
    const page: number[] = startTime.map((time) => tsToDate(time).getTime()).filter((time) => time > known);
    times.push(...page);
    from = page.at(-1);
  }
  return times.map(isoTime);
}

function startsAt(times: string[]): Starts | undefined {
  const [first, last] = [times[0], times.at(-1)];
  return first && last ? { count: times.length, first, last } : undefined;
}
