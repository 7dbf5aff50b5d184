// What follows from how a run was started: whether it fills in the past, and when it is due.

import type { Client } from '@temporalio/client';
import { dueAfter } from '../chain/run-time.js';
import type { Chain } from '../engine/plan/chain.js';
import type { RunLabel } from '../engine/report/run-label.js';
import type { RunOrigin } from '../engine/run/run-plan.js';
import { isoTime } from '../engine/text/duration.js';

const ASK_TEMPORAL_MS = 5000;
const ON_TIME_MS = 60_000;

/**
 * Temporal does not mark the runs of its own `schedule backfill`. A start that was only held up is for a time since the
 * schedule was made, and for a later one than any before it. In doubt, it was held up.
 */
export async function isScheduleBackfill(client: Client, at: string, origin: RunOrigin): Promise<boolean> {
  const { scheduleId, startedAt = at } = origin;
  if (scheduleId === undefined || Date.parse(startedAt) - Date.parse(at) < ON_TIME_MS) return false;
  const overtaken = [
    `TemporalScheduledById = ${JSON.stringify(scheduleId)}`,
    `TemporalScheduledStartTime >= "${at}"`,
    `StartTime < "${startedAt}"`,
  ];
  return client
    .withDeadline(Date.now() + ASK_TEMPORAL_MS, async () => {
      const { info } = await client.schedule.getHandle(scheduleId).describe();
      return info.createdAt > new Date(at) || (await client.workflow.count(overtaken.join(' AND '))).count > 0;
    })
    .catch(() => false);
}

export function dueAtOf(chain: Chain, label: Pick<RunLabel, 'at' | 'backfill' | 'dryRun'>): string | undefined {
  if (chain.dueBy === undefined || label.backfill || label.dryRun) return undefined;
  return isoTime(dueAfter(Date.parse(label.at), chain.dueBy, chain.schedule?.timeZone));
}

/** A backfill's run must neither lose its day to another run, nor keep tonight's out while it waits for an operator. */
export function forBackfill(chain: Chain): Chain {
  return {
    ...chain,
    overlap: chain.overlap === 'skip' ? 'wait' : chain.overlap,
    onFailure: chain.onFailure === 'hold' ? 'continue' : chain.onFailure,
  };
}
