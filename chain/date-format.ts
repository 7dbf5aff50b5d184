// Patterns such as yyyyMMdd. Spark takes Java's and Fabric's pipelines take .NET's, so only the letters that both read
// alike are known. A formatting library would give a value for each of the slips that are refused here.

import { withPlainDashes } from './fields.js';

const padded = (value: number): string => String(value).padStart(2, '0');
const numeric = (letter: string, of: (time: Date) => number): [string, (time: Date) => string][] => [
  [letter, (time) => String(of(time))],
  [letter + letter, (time) => padded(of(time))],
];
const FIELDS = new Map<string, (time: Date) => string>([
  ['yyyy', (time) => String(time.getUTCFullYear())],
  ['yy', (time) => padded(time.getUTCFullYear() % 100)],
  ['MMM', (time) => time.toLocaleString('en-US', { month: 'short', timeZone: 'UTC' })],
  ['MMMM', (time) => time.toLocaleString('en-US', { month: 'long', timeZone: 'UTC' })],
  ...numeric('M', (time) => time.getUTCMonth() + 1),
  ...numeric('d', (time) => time.getUTCDate()),
  ...numeric('H', (time) => time.getUTCHours()),
  ...numeric('m', (time) => time.getUTCMinutes()),
  ...numeric('s', (time) => time.getUTCSeconds()),
]);

const SLIPS: Record<string, string> = {
  Y: 'is not the calendar year. Write yyyy',
  D: 'is not the day of the month. Write dd',
  h: 'is the hour from 1 to 12. Write HH',
  S: 'is not the seconds. Write ss',
  Z: "is an offset in Spark and a plain letter in a pipeline. For the letter, write 'Z'",
  '%': "belongs to Python's formats. Write one such as yyyy-MM-dd",
};
const KNOWN = "is not known. Use yyyy, yy, M to MMMM, d, dd, H, HH, m, mm, s or ss, and put other text in 'quotes'";

/** `local` is a clock's reading, as if it were UTC. */
export function formatDate(local: number, pattern: string, hasClock: boolean): { value: string } | { problem: string } {
  if (pattern.length < 2) return { problem: 'A format has two letters or more, such as dd or yyyyMMdd.' };
  const parts = [...pattern.matchAll(/'[^']+'|([A-Za-z])\1*|./gs)].map(([token]) => token);
  const letters = parts.flatMap((token) => (FIELDS.has(token) ? token.charAt(0) : [])).join('');
  let value = '';
  for (const token of parts) {
    const field = FIELDS.get(token);
    if (field) value += field(new Date(local));
    else if (/^'.+'$/s.test(token)) value += token.slice(1, -1);
    else if (withPlainDashes(token) !== token) return { problem: `"${token}" is a typographic dash. Type - instead.` };
    else if (/^[^A-Za-z'"\\%#[\]]$|^T$/.test(token)) value += token;
    else return { problem: `"${token}" ${SLIPS[token.charAt(0)] ?? KNOWN}.` };
  }
  if (/[yMd]m|^m[yd]/.test(letters) || (!hasClock && letters === 'm'))
    return { problem: 'mm is the minutes. For the month, write MM.' };
  if (/HM(?!d)/.test(letters)) return { problem: 'MM is the month. For the minutes, write mm.' };
  if (!hasClock && /[Hms]/.test(letters)) return { problem: 'A date has no time of day. Use run.time.' };
  return { value };
}
