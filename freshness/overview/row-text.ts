// A row in words, for the terminal and the page alike.

import { formatDuration } from '../../engine/text/duration.js';
import type { RecordedJob } from '../record.js';
import { endOf, startOf } from '../standing.js';
import { type Entry, FRESHNESS_STATES, type FreshnessRow } from './overview.js';

/** Such as "12 min of 30 min". */
export function lagText({ lagSeconds, targetLagSeconds }: FreshnessRow): string {
  const lag = lagSeconds === null ? '?' : lagSeconds === 0 ? '0' : formatDuration(lagSeconds * 1000);
  return targetLagSeconds === null ? lag : `${lag} of ${formatDuration(targetLagSeconds * 1000)}`;
}

/** The worst first, and only the states that occur. */
export function countsByState(entries: readonly Entry[]): { state: FreshnessRow['state']; count: number }[] {
  return FRESHNESS_STATES.map((state) => ({
    state,
    count: entries.filter(({ row }) => row.state === state).length,
  })).filter(({ count }) => count > 0);
}

export function jobLength(job: RecordedJob): string {
  return job.job.endedAt ? formatDuration(endOf(job) - startOf(job)) : '?';
}
