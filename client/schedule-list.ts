import { type Client, type ScheduleDescription, ScheduleNotFoundError } from '@temporalio/client';
import type { RunStatus } from '../engine/report/report.js';
import { Memo } from '../engine/wire-names.js';
import { describeRun, type ListedRun } from '../runs/listed-run.js';
import { countWaiting } from './schedule-pause.js';
import { ownerSchema } from './schedules.js';

export interface ScheduleState {
  scheduleId: string;
  chain: string;
  target?: string;
  paused: boolean;
  note?: string;
  nextStart?: string;
  lastRun?: { workflowId: string; status: RunStatus; startedAt: string };
  /** Starts that will run once the open run has ended and the schedule is not paused. */
  waiting: number;
  /** Starts that came while a run was open and another start was waiting, so that they made no run of their own. */
  folded: number;
  /** Starts that Temporal could not make within the catch-up window. */
  missed: number;
}

/** The schedules that `apply` made for this task queue. */
export async function listSchedules(client: Client, taskQueue: string): Promise<ScheduleState[]> {
  const states: ScheduleState[] = [];
  for await (const { scheduleId, memo } of client.schedule.list()) {
    const owner = ownerSchema.safeParse(memo?.[Memo.scheduleOwner]).data;
    if (owner?.taskQueue !== taskQueue) continue;
    // The list can still have one that was deleted.
    const described = await client.schedule
      .getHandle(scheduleId)
      .describe()
      .catch((error: unknown) => {
        if (!(error instanceof ScheduleNotFoundError)) throw error;
      });
    if (!described) continue;
    const { state, info, action } = described;
    const last = await lastRunOf(client, described);
    states.push({
      scheduleId,
      chain: String(action.memo?.[Memo.chain] ?? scheduleId),
      target: owner.target,
      paused: state.paused,
      note: state.note,
      nextStart: state.paused ? undefined : info.nextActionTimes[0]?.toISOString(),
      lastRun: last && { workflowId: last.workflowId, status: last.status, startedAt: last.startedAt.toISOString() },
      waiting: await countWaiting(client, described),
      folded: info.numActionsSkippedOverlap,
      missed: info.numActionsMissedCatchupWindow,
    });
  }
  return states.sort((a, b) => a.scheduleId.localeCompare(b.scheduleId));
}

async function lastRunOf(client: Client, { info }: ScheduleDescription): Promise<ListedRun | undefined> {
  for (const { action } of info.recentActions.toReversed()) {
    const run = await describeRun(client, action.workflow.workflowId);
    if (!run?.label?.repeatedStart) return run;
  }
  return undefined;
}
