// A maintenance window. Each thing that it pauses remembers that, so that its resume leaves other pauses alone.

import { type Client, WorkflowUpdateFailedError } from '@temporalio/client';
import { Control, Memo, WorkflowType } from '../engine/wire-names.js';
import { openIds, openOn, unlessNotFound } from '../runs/listed-run.js';
import { listSchedules } from './schedule-list.js';
import { pauseIn, pauseSchedule, type Resumed, resumeSchedule } from './schedule-pause.js';

const PAUSE_ALL = 'mlvchain pause --all';

/** A schedule or a workflow that was paused or resumed. */
export interface Changed extends Resumed {
  id: string;
}

/** Pauses or resumes the task queue's schedules, watches, backfills and open runs. Resolves with those that changed. */
export async function setAllPaused(client: Client, taskQueue: string, paused: boolean): Promise<Changed[]> {
  const changed: Changed[] = [];
  for (const { scheduleId, paused: isPaused, note } of await listSchedules(client, taskQueue)) {
    if (paused ? isPaused : !isPaused || pauseIn(note)?.command !== PAUSE_ALL) continue;
    if (paused) await pauseSchedule(client, scheduleId, PAUSE_ALL);
    const starts = paused ? {} : await resumeSchedule(client, scheduleId, 'mlvchain resume --all');
    changed.push({ id: scheduleId, ...starts });
  }
  // Whatever starts runs comes first, or a run could start behind our back.
  for (const types of [
    [WorkflowType.watch, WorkflowType.backfill],
    [WorkflowType.chain, WorkflowType.lakehouse],
  ]) {
    for (const workflowId of await openIds(client, taskQueue, ...types)) {
      const update = client.workflow
        .getHandle(workflowId)
        .executeUpdate(paused ? Control.pause : Control.resume, { args: [{ all: true }] });
      const refused = (error: unknown): undefined =>
        error instanceof WorkflowUpdateFailedError ? undefined : unlessNotFound(error);
      await update.then(() => changed.push({ id: workflowId }), refused);
    }
  }
  return changed;
}

/** The steps and jobs that are under way. Until there is none, a job is running or may yet start. */
export async function openSteps(client: Client, taskQueue: string): Promise<string[]> {
  const ids: string[] = [];
  for await (const { workflowId, memo } of client.workflow.list({
    query: openOn(taskQueue, WorkflowType.step, WorkflowType.job),
  })) {
    if (!memo?.[Memo.startsNoJob]) ids.push(workflowId);
  }
  return ids;
}
