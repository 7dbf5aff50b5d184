// Lengths of time as people write them. They are turned into the short form, which is all that replayed code reads.

import { DURATION_PATTERN } from '../engine/text/duration.js';

// Each unit's spellings, and how many of which short unit it is. `mo` is a calendar month.
const UNITS: [spellings: string, unit: string, times: number][] = [
  ['ms|msecs?|millis|milliseconds?', 'ms', 1],
  ['s|secs?|seconds?', 's', 1],
  ['m|mins?|minutes?', 'm', 1],
  ['h|hrs?|hours?', 'h', 1],
  ['d|days?', 'd', 1],
  ['w|wks?|weeks?', 'd', 7],
  ['mos?|months?', 'mo', 1],
  ['y|yrs?|years?', 'mo', 12],
];
const NUMBER = '\\d+(?:\\.\\d+)?';
const IN_WORDS = `(?:${NUMBER}\\s*(?:${UNITS.map(([spellings]) => spellings).join('|')})(?:,|\\s+and)?\\s*)+`;
const ISO_8601 = `p(?=t?\\d)(?:${NUMBER}(?:y|m|w|d))*(?:t(?:${NUMBER}(?:h|m|s))+)?`;

/** In lower case, though any letter case is read. */
export const SPAN_PATTERN = `${IN_WORDS}|${ISO_8601}`;

const SPAN = new RegExp(`^(?:${SPAN_PATTERN})$`, 'i');
const MAX_LENGTH = 60;

export const A_DURATION = 'a duration with a unit, such as 90s, 1h30m or 30 minutes';

export interface Span {
  months: number;
  /** The rest, in the short form. It is empty if there is none. */
  fixed: string;
}

/** A lone capital M is a month only where minutes would make no sense. Elsewhere it is refused. */
export function readSpan(text: string, capitalM?: 'month'): Span | { problem: string } {
  const written = text.trim();
  if (written.length > MAX_LENGTH || !SPAN.test(written))
    return { problem: `Expected ${A_DURATION}, not ${JSON.stringify(written.slice(0, MAX_LENGTH))}.` };
  if (DURATION_PATTERN.test(written)) return { months: 0, fixed: written };
  const [, isoDays, isoClock = ''] = /^p([^t]*)t?(.*)$/.exec(written.toLowerCase()) ?? [];
  const words = isoDays === undefined ? written : isoDays.replaceAll('m', 'mo') + isoClock;
  const span: Span = { months: 0, fixed: '' };
  for (const [, amount, word = ''] of words.matchAll(/([\d.]+)\s*([a-z]+)/gi)) {
    if (word === 'M' && !capitalM)
      return { problem: `"${amount}M" is ambiguous: it could be minutes or months. For minutes, write ${amount}m.` };
    const spelling = word === 'M' ? 'mo' : word.toLowerCase();
    const [, unit, times = 1] = UNITS.find(([spellings]) => new RegExp(`^(${spellings})$`).test(spelling)) ?? [];
    if (unit === 'mo') span.months += Number(amount) * times;
    else span.fixed += `${times === 1 ? amount : Number((Number(amount) * times).toFixed(6))}${unit}`;
  }
  return span;
}

/** The short form, such as 30m for "30 minutes". */
export function readDuration(written: string): { value: string } | { problem: string } {
  const span = readSpan(written);
  if ('problem' in span) return span;
  if (span.months === 0 && span.fixed) return { value: span.fixed };
  return { problem: 'Months and years have no fixed length. Give days, such as 30d.' };
}
