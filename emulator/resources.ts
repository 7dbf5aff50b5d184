import { z } from 'zod';

// These schemas are strict where Fabric may not be: a misspelt key should fail a test, not be ignored.

const reference = z.strictObject({ referenceType: z.literal('ById'), itemId: z.guid(), workspaceId: z.guid() });
const everything = z.strictObject({ mode: z.literal('All') });

export const definitionRequest = z.strictObject({
  displayName: z.string().min(1),
  description: z.string().optional(),
  settings: z
    .strictObject({ refreshMode: z.enum(['Optimal', 'Full']).optional(), environment: reference.optional() })
    .optional(),
  currentLakehouseExecutionContext: z.discriminatedUnion('mode', [
    everything,
    z.strictObject({ mode: z.literal('Selected'), selectedMlvs: z.array(z.string().min(1)) }),
  ]),
  extendedLineageExecutionContext: z
    .discriminatedUnion('mode', [
      everything,
      z.strictObject({ mode: z.literal('Selected'), selectedLakehouses: z.array(reference) }),
    ])
    .optional(),
});

/** An execution definition, as Fabric sends it. */
export type EmulatedDefinition = z.output<typeof definitionRequest> & { id: string };

/** A schedule's time may come with or without a zone. Without one, it is read as UTC. */
export function scheduleTime(text: string): number {
  return Date.parse(/(Z|[+-]\d\d:\d\d)$/.test(text) ? text : `${text}Z`);
}

const dateTime = z.iso.datetime({ local: true, offset: true });
const window = { startDateTime: dateTime, endDateTime: dateTime, localTimeZoneId: z.string().min(1) };
const times = z
  .array(z.string().regex(/^([01]\d|2[0-3]):[0-5]\d$/, 'Expected hh:mm'))
  .min(1)
  .max(100);
const weekday = z.enum(['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday']);
const occurrence = z.discriminatedUnion('occurrenceType', [
  z.strictObject({ occurrenceType: z.literal('DayOfMonth'), dayOfMonth: z.int().min(1).max(31) }),
  z.strictObject({
    occurrenceType: z.literal('OrdinalWeekday'),
    weekIndex: z.enum(['First', 'Second', 'Third', 'Fourth', 'Fifth']),
    weekday,
  }),
]);

export const scheduleRequest = z.strictObject({
  enabled: z.boolean(),
  configuration: z
    .discriminatedUnion('type', [
      z.strictObject({ type: z.literal('Cron'), ...window, interval: z.int().min(1).max(5_270_400) }),
      z.strictObject({ type: z.literal('Daily'), ...window, times }),
      z.strictObject({ type: z.literal('Weekly'), ...window, times, weekdays: z.array(weekday).min(1).max(7) }),
      z.strictObject({ type: z.literal('Monthly'), ...window, times, recurrence: z.int().min(1).max(12), occurrence }),
    ])
    .refine(({ startDateTime, endDateTime }) => scheduleTime(endDateTime) > scheduleTime(startDateTime), {
      path: ['endDateTime'],
      error: 'The end must come after the start',
    }),
  executionData: z.strictObject({ mlvExecutionDefinitionId: z.guid().optional() }).optional(),
});

/** A schedule, as Fabric sends it. */
export type EmulatedSchedule = z.output<typeof scheduleRequest> & {
  id: string;
  createdDateTime: string;
  owner: { id: string; type: string };
};
