// In release 0.2.0 a maintenance window paused each schedule and workflow by itself. One may still be open.

import { type Client, WorkflowUpdateFailedError } from '@temporalio/client';
import { Control, WorkflowType } from '../../engine/wire-names.js';
import { pauseIn } from '../../planning/replay/pause-note.js';
import { openIds, unlessNotFound } from '../../runs/listed-run.js';
import { listSchedules } from '../schedule-list.js';
import { type Resumed, resumeSchedule } from '../schedule-pause.js';

const PAUSE_ALL = 'mlvchain pause --all';

/** A schedule or a workflow that was resumed. */
export interface Changed extends Resumed {
  id: string;
}

export async function resumeAll(client: Client, taskQueue: string): Promise<Changed[]> {
  const changed: Changed[] = [];
  for (const { scheduleId, paused: isPaused, note } of await listSchedules(client, taskQueue)) {
    if (!isPaused || pauseIn(note)?.command !== PAUSE_ALL) continue;
    const starts = await resumeSchedule(client, scheduleId, 'mlvchain resume --all');
    changed.push({ id: scheduleId, ...starts });
  }
  const types = [WorkflowType.watch, WorkflowType.backfill, WorkflowType.chain, WorkflowType.lakehouse];
  for (const workflowId of await openIds(client, taskQueue, ...types)) {
    const update = client.workflow.getHandle(workflowId).executeUpdate(Control.resume, { args: [{ all: true }] });
    const refused = (error: unknown): undefined =>
      error instanceof WorkflowUpdateFailedError ? undefined : unlessNotFound(error);
    await update.then(() => changed.push({ id: workflowId }), refused);
  }
  return changed;
}
