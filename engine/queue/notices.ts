// Each move of a line changes every place in it. Telling all at once would cost more than the jobs do.

import type { Waiter } from './granting.js';

/** What each waiter was last told, by ticket. */
export type Told = Record<string, { key: string; at: number }>;

const PAUSE_PER_PLACE_MS = 2000;
const MAX_AT_ONCE = 50;

/** The waiters to tell now, and when more will be due. The further back one stands, the less often it is told. */
export function noticesDue(
  waiters: readonly Waiter[],
  told: Told,
  now: number,
): { due: (Waiter & { key: string })[]; nextAt?: number } {
  const due = [];
  let nextAt = Number.POSITIVE_INFINITY;
  for (const { ticket, standing } of waiters) {
    const { place, holders, capacityFull, holderHolds, behind, windowSince } = standing;
    const last = told[ticket.id];
    const cause = behind ?? windowSince;
    const key = cause
      ? JSON.stringify(cause)
      : `${place}${JSON.stringify([holders, capacityFull])}${holderHolds ? '!' : ''}`;
    if (last?.key === key) continue;
    const at = last ? last.at + place * PAUSE_PER_PLACE_MS : now;
    if (at <= now && due.length < MAX_AT_ONCE) due.push({ ticket, standing, key });
    else nextAt = Math.min(nextAt, Math.max(at, now + PAUSE_PER_PLACE_MS));
  }
  return { due, nextAt: Number.isFinite(nextAt) ? nextAt : undefined };
}
