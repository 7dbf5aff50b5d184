import { readDuration } from '../../../chain/durations.js';
import { isRelative, readClock, readTime } from '../../../chain/times.js';
import { durationMs, isoTime } from '../../../engine/text/duration.js';
import { utcMs } from '../../../fabric/fields.js';
import { FabricError, type Schedule, type ScheduleInput } from '../../../fabric/index.js';
import { checkSchedule } from '../../../fabric/schedule-input.js';
import { CliError } from '../../exit.js';
import { WEEKDAYS } from '../../render/schedule-text.js';
import type { Flags } from './lakehouse.js';

export interface ScheduleFlags extends Flags {
  every?: string;
  daily?: boolean;
  weekly?: string[];
  monthly?: string;
  months?: string;
  at?: string[];
  timeZone?: string;
  start?: string;
  end?: string;
  definition?: string;
  allViews?: boolean;
  enable?: boolean;
  disable?: boolean;
}

type Configuration = Schedule['configuration'];

// Far enough ahead that a slow call or a clock that is a little off does not fire a run.
const START_DELAY_MS = 5 * 60_000;
const LIFETIME_MS = 5 * 365 * 86_400_000;
const EARLIEST_ZONE_MS = 14 * 3_600_000;
const WEEKS = ['First', 'Second', 'Third', 'Fourth', 'Fifth'];

/** The flags laid over the current schedule, or over the defaults, with Fabric's bounds checked. */
export function scheduleFrom(flags: ScheduleFlags, current?: Schedule): ScheduleInput {
  const old = current?.configuration;
  const startDateTime =
    timeFrom('start', flags.start) ?? old?.startDateTime ?? wholeSeconds(Date.now() + START_DELAY_MS);
  const defaultEnd = (): string => wholeSeconds((utcMs(startDateTime) || Date.now()) + LIFETIME_MS);
  const configuration = {
    ...timingFrom(flags, old),
    startDateTime,
    endDateTime: timeFrom('end', flags.end) ?? old?.endDateTime ?? defaultEnd(),
    localTimeZoneId: flags.timeZone ?? old?.localTimeZoneId ?? 'UTC',
  };
  try {
    return checkSchedule({ enabled: flags.enable ?? (!flags.disable && (current?.enabled ?? true)), configuration });
  } catch (error) {
    throw error instanceof FabricError ? new CliError(error.message) : error;
  }
}

/** Whether the start has passed. Fabric may read a time without a `Z` in the schedule's zone, whose offset we lack. */
export function startHasPassed({ configuration }: ScheduleInput): 'yes' | 'maybe' | 'no' {
  const { startDateTime, localTimeZoneId } = configuration;
  const doubtMs = startDateTime.endsWith('Z') || localTimeZoneId === 'UTC' ? 0 : EARLIEST_ZONE_MS;
  const aheadMs = utcMs(startDateTime) - Date.now();
  if (aheadMs > doubtMs) return 'no';
  return aheadMs <= -doubtMs ? 'yes' : 'maybe';
}

function timingFrom(flags: ScheduleFlags, old: Configuration): object {
  const type = typeFrom(flags, old);
  if (flags.months !== undefined && type !== 'Monthly') throw new CliError('--months goes with --monthly.');
  if (type === 'Cron') return { type, interval: flags.every === undefined ? old?.interval : minutesFrom(flags.every) };
  const times = flags.at?.map((time) => readClock(time) ?? time) ?? old?.times;
  if (!times) throw new CliError('Give the times of day with --at, such as --at 06:00,18:30.');
  if (type === 'Weekly') return { type, times, weekdays: flags.weekly ? weekdaysFrom(flags.weekly) : old?.weekdays };
  if (type !== 'Monthly') return { type, times };
  const occurrence = flags.monthly === undefined ? keptOccurrence(old) : occurrenceFrom(flags.monthly);
  return { type, times, occurrence, recurrence: Number(flags.months ?? old?.recurrence ?? 1) };
}

function typeFrom({ every, daily, weekly, monthly, at }: ScheduleFlags, old: Configuration): string {
  if (every !== undefined) return 'Cron';
  if (weekly) return 'Weekly';
  if (monthly !== undefined) return 'Monthly';
  if (daily || (at && !old?.times?.length)) return 'Daily';
  if (old) return old.type;
  throw new CliError('Say when to refresh: --every 30m, or --at 06:00, alone or with --weekly or --monthly.');
}

function minutesFrom(every: string): number {
  const duration = readDuration(every);
  if ('problem' in duration) throw new CliError(`--every: ${duration.problem}`);
  const minutes = durationMs(duration.value) / 60_000;
  if (Number.isInteger(minutes)) return minutes;
  throw new CliError(`--every takes whole minutes with a unit, such as 30m or 2h, not "${every}".`);
}

function weekdaysFrom(days: string[]): string[] {
  return [...new Set(days.map(weekdayFrom))];
}

function weekdayFrom(text: string): string {
  const day = text.length >= 2 && WEEKDAYS.find((name) => name.toLowerCase().startsWith(text.toLowerCase()));
  if (day) return day;
  throw new CliError(`"${text}" is not a day of the week. Write them as mon,tue or Monday,Tuesday.`);
}

function occurrenceFrom(monthly: string): object {
  if (/^\d+$/.test(monthly)) return { occurrenceType: 'DayOfMonth', dayOfMonth: Number(monthly) };
  const [, week, day] = /^(\w+)[\s-](\w+)$/.exec(monthly.toLowerCase()) ?? [];
  const weekIndex = WEEKS.find((name) => name.toLowerCase() === week);
  if (weekIndex && day) return { occurrenceType: 'OrdinalWeekday', weekIndex, weekday: weekdayFrom(day) };
  throw new CliError(`--monthly takes a day such as 15, or first-monday up to fifth-sunday, not "${monthly}".`);
}

// A reply may hold fields that a request must not.
function keptOccurrence(old: Configuration): object {
  const { occurrenceType, dayOfMonth, weekIndex, weekday } = old?.occurrence ?? {};
  return occurrenceType === 'DayOfMonth' ? { occurrenceType, dayOfMonth } : { occurrenceType, weekIndex, weekday };
}

/** Fills in what people leave out, and turns an offset into UTC. */
function timeFrom(flag: string, text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  // The schedule's zone has a Windows name, which says nothing here about when its day begins.
  const time = isRelative(text) ? { problem: 'Give a date, such as 2030-01-31.' } : readTime(text);
  if ('problem' in time) throw new CliError(`--${flag}: ${time.problem}`);
  const { day, clock = '00:00', offset = '' } = time;
  const full = `${day}T${clock.padEnd(8, ':00')}${offset}`;
  return offset.length > 1 ? wholeSeconds(utcMs(full)) : full;
}

function wholeSeconds(epochMs: number): string {
  return isoTime(epochMs).replace(/\.\d+Z$/, 'Z');
}
