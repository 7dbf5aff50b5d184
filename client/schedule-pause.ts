import type { Client, ScheduleDescription } from '@temporalio/client';
import { isoTime } from '../engine/text/duration.js';
import { timesBetween } from '../planning/schedule-spec.js';
import { bufferedIn, makeUpDropped, waitingStarts, withRecord } from '../planning/waiting-starts.js';
import { losesNoDate } from './schedules.js';

/** Scheduled starts, with the times of the first and the last. */
export interface Starts {
  count: number;
  first: string;
  last: string;
}

export interface Resumed {
  /** They had been waiting behind a run, and now run. */
  madeUp?: Starts;
  /** They fell in the pause and have no run, though each has a date of its own to load. */
  skipped?: Starts;
}

/** A schedule that is paused already keeps the time of its pause. */
export async function pauseSchedule(client: Client, scheduleId: string, command: string): Promise<void> {
  const handle = client.schedule.getHandle(scheduleId);
  // First, so that no start joins those that wait while they are worked out.
  if (!(await handle.describe()).state.paused) await handle.pause(`Paused by "${command}".`);
  const now = Date.now();
  const { held, dropped, pausedAt = now } = await waitingStarts(client, await handle.describe());
  const state = { paused: true, note: `Paused by "${command}" at ${isoTime(pausedAt)}.` };
  await handle.update((current) =>
    withRecord({ ...current, state: { ...current.state, ...state } }, { starts: [...dropped, ...held], pausedAt }),
  );
}

export async function resumeSchedule(client: Client, scheduleId: string, command: string): Promise<Resumed> {
  const handle = client.schedule.getHandle(scheduleId);
  const schedule = await handle.describe();
  const { held, dropped, pausedAt } = await waitingStarts(client, schedule);
  const now = Date.now();
  const wasLosing = pausedAt !== undefined && losesNoDate(schedule);
  const skipped = wasLosing ? await timesBetween(client, scheduleId, pausedAt, now) : [];
  if (schedule.state.paused) {
    const state = { paused: false, note: `Resumed by "${command}"` };
    await handle.update((current) =>
      withRecord({ ...current, state: { ...current.state, ...state } }, { starts: [...dropped, ...held] }),
    );
  }
  // Only now can it be said which are dropped, since the open run may end at any moment.
  const madeUp = await makeUpDropped(client, await handle.describe());
  return { madeUp: startsAt(madeUp), skipped: startsAt(skipped) };
}

/** How many starts wait for the schedule's open run to end, or for its resume. */
export async function countWaiting(client: Client, schedule: ScheduleDescription): Promise<number> {
  return bufferedIn(schedule) + (await waitingStarts(client, schedule)).dropped.length;
}

function startsAt(times: number[]): Starts | undefined {
  const [first, last] = [times[0], times.at(-1)];
  return first && last ? { count: times.length, first: isoTime(first), last: isoTime(last) } : undefined;
}
