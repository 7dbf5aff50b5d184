import { isId } from '../engine/plan/names.js';

/** Spark jobs at once on each capacity: a number, or a text such as `3,CAPACITY-ID=8`. */
export type MaxSparkJobs = number | string;

export const SPARK_LIMITS_FORMAT = 'a whole number of 1 or more, or a list such as 3,CAPACITY-ID=8';

// For a capacity that the setting does not cover.
const NO_LIMIT = 999_999;

/** The limit for a capacity's id, or undefined if the setting cannot be read. */
export function parseSparkLimits(setting: MaxSparkJobs): ((capacityId: string) => number) | undefined {
  const limits = new Map<string, number>();
  for (const entry of String(setting).split(',')) {
    const [, name = '', count] = /^\s*(?:(\S+?)\s*=\s*)?([1-9]\d{0,5})\s*$/.exec(entry) ?? [];
    const capacityId = name.toLowerCase();
    if (!count || (capacityId && !isId(capacityId)) || limits.has(capacityId)) return undefined;
    limits.set(capacityId, Number(count));
  }
  return (capacityId) => limits.get(capacityId) ?? limits.get('') ?? NO_LIMIT;
}

export function sparkLimitsOf(setting: MaxSparkJobs = NO_LIMIT): (capacityId: string) => number {
  const limits = parseSparkLimits(setting);
  if (!limits) throw new TypeError(`maxSparkJobs must be ${SPARK_LIMITS_FORMAT}.`);
  return limits;
}
