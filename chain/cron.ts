interface Field {
  name: string;
  min: number;
  max: number;
  words?: string[];
  more?: string;
}

const MINUTE: Field = { name: 'minute', min: 0, max: 59 };
const HOUR: Field = { name: 'hour', min: 0, max: 23 };
const DAY: Field = { name: 'day of the month', min: 1, max: 31, more: " L is the month's last day." };
const MONTH: Field = {
  name: 'month',
  min: 1,
  max: 12,
  words: 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' '),
};
const WEEKDAY: Field = {
  name: 'day of the week',
  min: 0,
  max: 7,
  words: 'sun mon tue wed thu fri sat'.split(' '),
  more: " MON#1 is the month's first Monday, and MON#L its last.",
};

const SHORTHANDS = new Map([
  ['@hourly', '0 * * * *'],
  ['@daily', '0 0 * * *'],
  ['@weekly', '0 0 * * 0'],
  ['@monthly', '0 0 1 * *'],
  ['@yearly', '0 0 1 1 *'],
]);

export const WEEKDAYS = [0, 1, 2, 3, 4, 5, 6];

export interface Cron {
  /** In ascending order, like the hours and the months. */
  minutes: number[];
  hours: number[];
  months: number[];
  /** The days that it names in a month of this length, should they fall on this day of the week. Sunday is 0. */
  days(monthLength: number, weekday: number): number[];
}

class CronError extends Error {}

/** Throws unless `cronProblem` finds nothing wrong. */
export function parseCron(cron: string): Cron {
  const fields = (SHORTHANDS.get(cron) ?? cron).split(/\s+/);
  // Temporal reads a sixth field as the year, where Azure and Quartz put seconds first: it would run at another time.
  if (fields.length !== 5)
    throw new CronError(
      'A cron expression has five fields, from the minute to the day of the week, such as "0 2 * * *".',
    );
  const [minute = '', hour = '', day = '', month = '', weekday = ''] = fields;
  const [minutes, hours, months] = [valuesOf(minute, MINUTE), valuesOf(hour, HOUR), valuesOf(month, MONTH)];
  const [ofMonth, ofWeek] = [day.split(',').map(dayRule), weekday.split(',').map(weekdayRule)];
  const days: Cron['days'] = (length, onWeekday) =>
    Array.from({ length }, (_, index) => index + 1).filter((some) =>
      [ofMonth, ofWeek].every((rules) => rules.some((names) => names(some, length, onWeekday))),
    );
  if (!months.flatMap(lengthsOf).some((length) => WEEKDAYS.some((some) => days(length, some).length > 0))) {
    const cause = /#/.test(weekday)
      ? `no day is both "${day}" and "${weekday}" in the months that it names. Both day fields must match, so write * for one`
      : `no month that it names has the day ${day}. Write L for a month's last day`;
    throw new CronError(`"${cron}" never fires, since ${cause}, or remove the schedule.`);
  }
  return { minutes, hours, months, days };
}

/** What is wrong with a cron expression, if anything. */
export function cronProblem(cron: string): string | undefined {
  try {
    parseCron(cron);
    return undefined;
  } catch (error) {
    if (error instanceof CronError) return error.message;
    throw error;
  }
}

/** How many days a month can have. */
export function lengthsOf(month: number): number[] {
  return month === 2 ? [28, 29] : [[4, 6, 9, 11].includes(month) ? 30 : 31];
}

type DayRule = (day: number, monthLength: number, weekday: number) => boolean;

function dayRule(part: string): DayRule {
  if (/^L$/i.test(part)) return (day, length) => day === length;
  const days = valuesOf(part, DAY);
  return (day) => days.includes(day);
}

function weekdayRule(part: string): DayRule {
  const [, named = part, nth] = /^(\w+)#([1-5L])$/i.exec(part) ?? [];
  const weekdays = valuesOf(named, WEEKDAY).map((value) => value % 7);
  const isLast = nth?.toUpperCase() === 'L';
  return (day, length, weekday) =>
    weekdays.includes(weekday) && (!nth || (isLast ? day > length - 7 : Math.ceil(day / 7) === Number(nth)));
}

function valuesOf(written: string, field: Field): number[] {
  const { name, min, max, words = [], more = '' } = field;
  const numberOf = (bound: string): number =>
    /^\d+$/.test(bound) ? Number(bound) : words.indexOf(bound.toLowerCase()) + min;
  const values = new Set<number>();
  for (const part of written.split(',')) {
    const [whole, first, last, step] = /^(?:\*|(\w+)(?:-(\w+))?)(?:\/([1-9]\d*))?$/.exec(part) ?? [];
    const from = first === undefined ? min : numberOf(first);
    const to = last !== undefined ? numberOf(last) : first === undefined || step ? max : from;
    if (!whole || Math.min(from, to) < min || Math.max(from, to) > max) {
      throw new CronError(
        `"${part}" is no ${name}. Give * or ${min} to ${max}, with lists (1,2), ranges (1-5) or steps (*/2).${more}`,
      );
    }
    // A range such as 22-2 wraps around. Sunday has two numbers, but a week has seven days.
    const cycle = field === WEEKDAY ? 7 : max - min + 1;
    for (let value = from; value <= (to < from ? to + cycle : to); value += Number(step ?? 1))
      values.add(value > max ? value - cycle : value);
  }
  return [...values].sort((a, b) => a - b);
}
