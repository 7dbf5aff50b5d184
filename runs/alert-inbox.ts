// Reaching the task queue's alerts, by id.

import { setTimeout as sleep } from 'node:timers/promises';
import { STAMP } from '../engine/format.js';
import { alertsWorkflowId, Query, Signal, WorkflowType } from '../engine/wire-names.js';
import type { Records } from './records.js';

const AWAIT_MS = 45_000;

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

/** For a worker that is about to stop, and may be the only one. Resolves with what has not been delivered. */
export async function awaitAlerts({ client, taskQueue }: Records, signal: AbortSignal): Promise<string[]> {
  const handle = client.workflow.getHandle(alertsWorkflowId(taskQueue));
  const deadline = Date.now() + AWAIT_MS;
  return client.withAbortSignal(signal, async () => {
    while ((await handle.query<number>(Query.alertsWaiting)) > 0) {
      if (Date.now() > deadline)
        return ['An alert is still waiting to be delivered, by the next command that runs a worker.'];
      await sleep(200, undefined, { signal });
    }
    return handle.query<string[]>(Query.undelivered);
  });
}
