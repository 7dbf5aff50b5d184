// Reaching the task queue's alerts, by id.

import { STAMP } from '../engine/format.js';
import { alertsWorkflowId, Signal, WorkflowType } from '../engine/wire-names.js';
import type { Records } from './records.js';

/** With nothing to hand over, it checks the deadlines of the worker's chains again. */
export async function wakeAlerts({ client, taskQueue }: Records, news: object | null = null): Promise<void> {
  await client.workflow.signalWithStart(WorkflowType.alerts, {
    workflowId: alertsWorkflowId(taskQueue),
    taskQueue,
    args: [{ inbox: [] }],
    signal: Signal.toAlerts,
    signalArgs: [news, STAMP],
  });
}
