// Reaching a queue by its id, and starting it again where it has stopped.

import { WorkflowNotFoundError } from '@temporalio/common';
import { STAMP } from '../engine/format.js';
import type { Line, QueueAddress, QueueMessage } from '../engine/queue/line.js';
import { newLine, takeOver } from '../engine/queue/line.js';
import * as replay from '../engine/replay/queues.js';
import { jobQueueId, Query, Signal, WorkflowType } from '../engine/wire-names.js';
import { describeIfFound } from './listed-run.js';
import { unlessNeverRan } from './read-run.js';
import type { Records } from './records.js';
import { historyOf, inputOf, runBeforeResetIn } from './successive-runs.js';

export type QueueState = Line & { recovering?: { from?: string } };

export function jobQueueOf(taskQueue: string): QueueAddress {
  return { workflowId: jobQueueId(taskQueue), forJobs: true };
}

export async function sendToQueue(
  { client, taskQueue }: Records,
  address: QueueAddress,
  message: QueueMessage,
): Promise<void> {
  const { workflowId, forJobs } = address;
  try {
    return await client.workflow.getHandle(workflowId).signal(Signal.toQueue, message, STAMP);
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  }
  const last = await describeIfFound(client, workflowId);
  const recoverFrom = last && last.status.name !== 'COMPLETED' ? last.runId : undefined;
  if (!recoverFrom && 'release' in message) return;
  await client.workflow.signalWithStart(WorkflowType.queue, {
    workflowId,
    taskQueue,
    args: [{ address, line: newLine(address), recover: forJobs || recoverFrom !== undefined, recoverFrom }],
    signal: Signal.toQueue,
    signalArgs: [message, STAMP],
  });
}

/** The queue as it stands, or as it stood when it was terminated. It takes a worker. Undefined if there has been none. */
export async function readQueue(records: Records, workflowId: string, runId?: string): Promise<QueueState | undefined> {
  const { client } = records;
  const run = await describeIfFound(client, workflowId, runId);
  if (!run) return undefined;
  const answer = await client.workflow
    .getHandle(workflowId, run.runId)
    .query<QueueState>(Query.line)
    .catch(unlessNeverRan);
  const state = answer ?? (await stateAtStart(records, workflowId, run.runId));
  if (!state.recovering) return state;
  // It had not yet taken over, so the holders are still those of the run before it.
  const from =
    (await runBeforeResetIn(client, workflowId, await historyOf(client, workflowId, run.runId))) ??
    state.recovering.from;
  const earlier = from === undefined ? undefined : await readQueue(records, workflowId, from);
  if (earlier) takeOver(state, earlier);
  return state;
}

async function stateAtStart({ client }: Records, workflowId: string, runId: string): Promise<QueueState> {
  const { line, recoverFrom: from } = (await inputOf(client, workflowId, runId)) as {
    line: Line;
    recoverFrom?: string;
  };
  return { ...replay.upgradeLine(line), recovering: from === undefined ? undefined : { from } };
}
