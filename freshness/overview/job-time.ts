// Where the time goes. It is the time for which jobs ran, since Fabric does not show us capacity units.

import { isoTime } from '../../engine/text/duration.js';
import type { ItemRecord } from '../record.js';
import { endOf, startOf } from '../standing.js';

/** A job with views of several owners counts for each, and its minutes are shared among them by their views. */
export interface JobTime {
  /** In UTC. */
  day: string;
  item: string;
  owner: string | null;
  jobs: number;
  minutes: number;
}

export interface OwnedItem {
  name: string;
  record: ItemRecord;
  /** By view, and under `*` for the item as a whole. */
  owners: ReadonlyMap<string, string | undefined>;
}

/** The latest day first. It has every chain's jobs on these items, as far back as their records go. */
export function jobTimeOf(items: Iterable<OwnedItem>, since: number): JobTime[] {
  const totals = new Map<string, JobTime>();
  for (const { name: item, record, owners } of items) {
    for (const job of (record.jobs ?? []).filter(({ at }) => at >= since)) {
      const shares = (job.views ?? (owners.has('*') ? ['*'] : [...owners.keys()])).map(
        (view) => owners.get(view) ?? owners.get('*') ?? null,
      );
      const day = isoTime(job.at).slice(0, 10);
      for (const owner of new Set(shares)) {
        const key = JSON.stringify([day, item, owner]);
        const total = totals.get(key) ?? { day, item, owner, jobs: 0, minutes: 0 };
        const share = shares.filter((one) => one === owner).length / shares.length;
        totals.set(key, {
          ...total,
          jobs: total.jobs + 1,
          minutes: total.minutes + ((endOf(job) - startOf(job)) / 60_000) * share,
        });
      }
    }
  }
  return [...totals.values()]
    .map((total) => ({ ...total, minutes: Math.round(total.minutes * 100) / 100 }))
    .sort((a, b) => b.day.localeCompare(a.day) || b.minutes - a.minutes);
}
