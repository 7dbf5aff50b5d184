import { z } from 'zod';
import { invalidInput } from './fabric-error.js';

/** A response field that reads as absent when it is null or of a shape we do not know. */
export function optional<T extends z.ZodType>(schema: T) {
  return schema.optional().catch(undefined);
}

/** A list from which unreadable entries are dropped, so that they cannot hide the others. */
export function readableEntries<T>(entry: z.ZodType<T>): z.ZodType<T[]> {
  return z.array(optional(entry)).transform((entries) => entries.filter((one) => one !== undefined));
}

export const id = z.string().min(1).toLowerCase();

/** Reads a time that has no zone as UTC. `Date` alone would take it for local time. */
export function utcMs(time: string): number {
  return Date.parse(/(Z|[+-]\d\d:\d\d)$/i.test(time) ? time : `${time}Z`);
}

// .NET writes the year 1 for a time that was never set.
export const timestamp = z
  .string()
  .regex(/^\d{4}-\d\d-\d\dT/)
  .transform(utcMs)
  .refine((ms) => ms > 0)
  .transform((ms) => new Date(ms).toISOString());

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Checks what a caller gave us, before anything is sent. */
export function checked<T>(schema: z.ZodType<T>, input: unknown, noun: string): T {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message));
  throw invalidInput(`The ${noun} is not valid. ${problems.join('; ')}.`);
}
