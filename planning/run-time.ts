// What follows from how a run was started: whether it is to run, whether it fills in the past, and when it is due.

import type { Client, ScheduleDescription } from '@temporalio/client';
import { dueAfter } from '../chain/run-time.js';
import type { Chain } from '../engine/plan/chain.js';
import type { RunLabel } from '../engine/report/run-label.js';
import type { RunOrigin } from '../engine/run/run-plan.js';
import { isoTime } from '../engine/text/duration.js';
import { Memo } from '../engine/wire-names.js';
import { isRepeatedStart } from './repeated-start.js';
import { makeUpDropped } from './waiting-starts.js';

const ASK_TEMPORAL_MS = 5000;
const MAKE_UP_MS = 10_000;
const ON_TIME_MS = 60_000;

/**
 * What kind of start a schedule made, if it is not an ordinary one. In doubt, it is. It also has the schedule make up the
 * starts that it dropped, since no other code of ours runs after a resume in the Temporal UI.
 */
export async function scheduledStart(
  client: Client,
  at: string,
  { scheduleId, startedAt = at }: RunOrigin,
): Promise<'repeated' | 'backfill' | undefined> {
  if (scheduleId === undefined) return undefined;
  const within = <Result>(ms: number, ask: () => Promise<Result>): Promise<Result | undefined> =>
    client.withDeadline(Date.now() + ms, ask).catch(() => undefined);
  const schedule = await within(ASK_TEMPORAL_MS, () => client.schedule.getHandle(scheduleId).describe());
  if (!schedule) return undefined;
  const isOurs = schedule.memo?.[Memo.scheduleOwner] !== undefined;
  // A run that was itself made up would ask again for those behind it. What fails here is still owed at the next start.
  const isLatest = schedule.info.recentActions.every(({ scheduledAt }) => +scheduledAt < Date.parse(at) + 1000);
  if (isOurs && isLatest && !schedule.state.paused) await within(MAKE_UP_MS, () => makeUpDropped(client, schedule));
  return within(ASK_TEMPORAL_MS, async () => {
    if (await isRepeatedStart(client, schedule, Date.parse(at), Date.parse(startedAt))) return 'repeated';
    return (await isBackfill(client, schedule, at, startedAt)) ? 'backfill' : undefined;
  });
}

// Temporal does not mark the runs of its own `schedule backfill`. A start that was only held up is for a time since the
// schedule was made, and for a later one than any before it.
async function isBackfill(
  client: Client,
  { scheduleId, info }: ScheduleDescription,
  at: string,
  startedAt: string,
): Promise<boolean> {
  if (Date.parse(startedAt) - Date.parse(at) < ON_TIME_MS) return false;
  const overtaken = [
    `TemporalScheduledById = ${JSON.stringify(scheduleId)}`,
    `TemporalScheduledStartTime >= "${at}"`,
    `StartTime < "${startedAt}"`,
  ];
  return info.createdAt > new Date(at) || (await client.workflow.count(overtaken.join(' AND '))).count > 0;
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
