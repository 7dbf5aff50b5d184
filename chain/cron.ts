const FIELDS = [
  { name: 'minute', min: 0, max: 59 },
  { name: 'hour', min: 0, max: 23 },
  { name: 'day of the month', min: 1, max: 31 },
  { name: 'month', min: 1, max: 12, words: /jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec/gi },
  { name: 'day of the week', min: 0, max: 7, words: /sun|mon|tue|wed|thu|fri|sat/gi },
];

/** What is wrong with a cron expression, if anything. */
export function cronProblem(cron: string): string | undefined {
  if (/^@(hourly|daily|weekly|monthly|yearly)$/.test(cron)) return undefined;
  const written = cron.split(/\s+/);
  // Temporal reads a sixth field as the year, where Azure and Quartz put seconds first: it would run at another time.
  if (written.length !== FIELDS.length) {
    return 'A cron expression has five fields, from the minute to the day of the week, such as "0 2 * * *".';
  }
  for (const [index, { name, min, max, words }] of FIELDS.entries()) {
    const field = written[index] ?? '';
    const fits = (part: string): boolean => {
      const match = /^(?:\*|(\d+)(?:-(\d+))?)(?:\/[1-9]\d*)?$/.exec(part);
      return match?.slice(1).every((bound) => bound === undefined || (+bound >= min && +bound <= max)) ?? false;
    };
    if ((words ? field.replace(words, '1') : field).split(',').every(fits)) continue;
    return `"${field}" is no ${name}. Give * or ${min} to ${max}, with lists (1,2), ranges (1-5) or steps (*/2).`;
  }
  return undefined;
}
