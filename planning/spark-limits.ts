import { isId } from '../engine/plan/names.js';

/** Spark jobs at once on each capacity: a number, or a text such as `3,CAPACITY-ID=8`. */
export type MaxSparkJobs = number | string;

export const SPARK_LIMITS_FORMAT = 'a whole number of 1 or more, or a list such as 3,CAPACITY-ID=8';

/** By capacity id, or under an empty one for all others. */
export type SparkLimits = Record<string, number>;

// For a capacity that the setting does not cover.
const NO_LIMIT = 999_999;

/** Undefined if the setting cannot be read. */
export function parseSparkLimits(setting: MaxSparkJobs): SparkLimits | undefined {
  const limits = new Map<string, number>();
  for (const entry of String(setting).split(',')) {
    const [, name = '', count] = /^\s*(?:(\S+?)\s*=\s*)?([1-9]\d{0,5})\s*$/.exec(entry) ?? [];
    const capacityId = name.toLowerCase();
    if (!count || (capacityId && !isId(capacityId)) || limits.has(capacityId)) return undefined;
    limits.set(capacityId, Number(count));
  }
  return { '': NO_LIMIT, ...Object.fromEntries(limits) };
}

export function sparkLimitsOf(setting: MaxSparkJobs | undefined): SparkLimits | undefined {
  const limits = setting === undefined ? undefined : parseSparkLimits(setting);
  if (setting !== undefined && !limits) throw new TypeError(`maxSparkJobs must be ${SPARK_LIMITS_FORMAT}.`);
  return limits;
}

export function limitOf(limits: SparkLimits | undefined, capacityId: string): number {
  return limits?.[capacityId] ?? limits?.[''] ?? NO_LIMIT;
}
