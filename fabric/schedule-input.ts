import { z } from 'zod';
import { checked, utcMs } from './fields.js';

function between(least: number, most: number) {
  const message = `must be a whole number from ${least} to ${most}`;
  return z.int(message).min(least, message).max(most, message);
}

function listOf<T extends z.ZodType>(entry: T, most: number) {
  const message = `must be a list of 1 to ${most}`;
  return z.array(entry, message).min(1, message).max(most, message);
}

const dateTime = z.iso.datetime({ local: true, error: 'must be a time such as 2030-01-31T06:00:00Z' });
const times = listOf(z.string().regex(/^([01]\d|2[0-3]):[0-5]\d$/, 'must be a time of day such as 06:30'), 100);
const weekday = z.enum(['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday']);

const occurrence = z.discriminatedUnion('occurrenceType', [
  z.strictObject({ occurrenceType: z.literal('DayOfMonth'), dayOfMonth: between(1, 31) }),
  z.strictObject({
    occurrenceType: z.literal('OrdinalWeekday'),
    weekIndex: z.enum(['First', 'Second', 'Third', 'Fourth', 'Fifth']),
    weekday,
  }),
]);

const period = z.strictObject({
  startDateTime: dateTime,
  endDateTime: dateTime,
  localTimeZoneId: z.string().regex(/\S/, 'must be a Windows time zone id such as UTC'),
});

const configuration = z
  .discriminatedUnion('type', [
    period.extend({ type: z.literal('Cron'), interval: between(1, 5_270_400) }),
    period.extend({ type: z.literal('Daily'), times }),
    period.extend({ type: z.literal('Weekly'), times, weekdays: listOf(weekday, 7) }),
    period.extend({ type: z.literal('Monthly'), times, recurrence: between(1, 12), occurrence }),
  ])
  // Written so that an unreadable time, which has its own message, passes here.
  .refine(({ startDateTime, endDateTime }) => !(utcMs(endDateTime) <= utcMs(startDateTime)), {
    path: ['endDateTime'],
    message: 'must be later than startDateTime',
  });

const scheduleInput = z.strictObject({
  enabled: z.boolean(),
  configuration,
  executionData: z.strictObject({ mlvExecutionDefinitionId: z.guid().optional() }).optional(),
});

/** A `Cron` schedule is a plain `interval` in minutes. `localTimeZoneId` is a Windows id. */
export type ScheduleInput = z.input<typeof scheduleInput>;

export function checkSchedule(input: unknown): ScheduleInput {
  return checked(scheduleInput, input, 'schedule');
}
