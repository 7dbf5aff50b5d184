// Which workflows a parent still waits for. A reset can part them without telling either.

import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import type { RunKey } from '../engine/report/run-label.js';
import { WorkflowType } from '../engine/wire-names.js';
import { describeIfFound, openIds } from './listed-run.js';

/** True if the workflow's parent is open and still waits for it. */
export async function isOwned(client: Client, child: WorkflowExecutionDescription): Promise<boolean> {
  const parentId = child.parentExecution?.workflowId;
  if (!parentId) return true;
  const parent = await describeIfFound(client, parentId);
  return parent !== undefined && !parent.closeTime && childrenOf(parent).some((pending) => isSame(child, pending));
}

export function childrenOf(parent: WorkflowExecutionDescription | undefined): RunKey[] {
  const pending = parent?.raw.pendingChildren ?? [];
  return pending.flatMap(({ workflowId, runId }) => (workflowId && runId ? [{ workflowId, runId }] : []));
}

// A parent knows its child by the first run id, which outlives a continue-as-new and a reset.
export function isSame({ workflowId, raw }: WorkflowExecutionDescription, child: RunKey): boolean {
  const firstRunId = raw.workflowExecutionInfo?.firstRunId;
  return workflowId === child.workflowId && (!firstRunId || firstRunId === child.runId);
}

/** The ids of open turn and job workflows whose run or step is gone. Each keeps others waiting. */
export async function locksWithoutOwner(client: Client, taskQueue: string): Promise<string[]> {
  const found: string[] = [];
  for (const workflowId of await openIds(client, taskQueue, WorkflowType.turn, WorkflowType.job)) {
    const lock = await describeIfFound(client, workflowId);
    if (!lock || lock.closeTime || (await isOwned(client, lock))) continue;
    // It may have ended, together with its owner, since it was described.
    if (!(await describeIfFound(client, workflowId, lock.runId))?.closeTime) found.push(workflowId);
  }
  return found;
}
