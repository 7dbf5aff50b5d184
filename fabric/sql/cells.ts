import { z } from 'zod';
import type { ViewRefresh } from '../../engine/plan/quality.js';
import { parseJson } from '../fields.js';

// The metrics table has no published schema, so each cell is taken in every form that it could plausibly have.

const MAX_CONSTRAINTS = 5;
const MAX_CONSTRAINT_LENGTH = 128;
const TIMESTAMP = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.(\d+))? ?(Z|[+-]\d\d:\d\d)?$/i;

/** The driver gives `bigint` columns as text. Blank text and null are not zero. */
export const count = z
  .union([z.number(), z.bigint(), z.string().regex(/^\s*\d+(\.0*)?\s*$/)])
  .transform(Number)
  .pipe(z.int().nonnegative());

/** An ISO time in UTC. Text without a zone is UTC, where `Date` would take it for local time. */
export const instant = z
  .union([z.date(), z.string().transform(parseTimestamp).pipe(z.date())])
  .transform((date) => date.toISOString());

export const policy = z.unknown().transform((cell): ViewRefresh['policy'] => {
  const word = typeof cell === 'string' ? cell.toLowerCase().replace(/refresh|[^a-z]/g, '') : '';
  if (word === 'full' || word === 'incremental') return word;
  return word === 'no' || word === 'none' ? 'none' : 'unknown';
});

/** They explain a verdict and never decide one, so what cannot be read is left out. */
export const violations = z.unknown().transform((cell): Record<string, number> => {
  const cells = z
    .record(z.string(), count.nullable().catch(null))
    .catch({})
    .parse(typeof cell === 'string' ? parseJson(cell) : cell);
  const counts = Object.entries(cells).flatMap(([name, rows]) =>
    rows === null ? [] : [[name.slice(0, MAX_CONSTRAINT_LENGTH), rows] as const],
  );
  return Object.fromEntries(counts.sort((a, b) => b[1] - a[1]).slice(0, MAX_CONSTRAINTS));
});

function parseTimestamp(text: string): Date | undefined {
  const [, day, time, fraction = '', zone = 'Z'] = TIMESTAMP.exec(text.trim()) ?? [];
  return day ? new Date(`${day}T${time}.${fraction.padEnd(3, '0').slice(0, 3)}${zone.toUpperCase()}`) : undefined;
}
