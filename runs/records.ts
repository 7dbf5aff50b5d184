// Reading and writing records, by id. A record is its workflow's input and signals, so reading it takes no worker.

import type { Client } from '@temporalio/client';
import { WorkflowNotFoundError } from '@temporalio/common';
import { z } from 'zod';
import { Query, recordId, Signal, WorkflowType } from '../engine/wire-names.js';
import { type ItemRecord, mergeRecords } from '../freshness/record.js';
import { pack, unpack } from './record-format.js';
import { argumentOf, type HistoryEvent, historyOf, runBeforeResetIn } from './successive-runs.js';

export interface Records {
  client: Client;
  taskQueue: string;
}

const QUERY_MS = 15_000;
const entriesSchema = z.array(z.unknown()).catch([]);

/** Without an item, the task queue's own record. One that was terminated is started again, or retention would end it. */
export async function readRecord(records: Records, itemId?: string): Promise<ItemRecord> {
  const workflowId = recordId(records.taskQueue, itemId);
  const { record, closed } = await readRun(records.client, workflowId);
  if (closed) await start(records, workflowId, record, {});
  return record;
}

export async function addToRecord(records: Records, itemId: string | undefined, entry: ItemRecord): Promise<void> {
  const { client, taskQueue } = records;
  const workflowId = recordId(taskQueue, itemId);
  try {
    await client.workflow.getHandle(workflowId).signal(Signal.toRecord, pack(entry));
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
    await start(records, workflowId, (await readRun(client, workflowId)).record, entry);
  }
}

/** Everything that one run of a record holds, with what a reset made it forget. */
export async function readRun(
  client: Client,
  workflowId: string,
  runId?: string,
): Promise<{ record: ItemRecord; closed: boolean }> {
  const events = await historyOf(client, workflowId, runId);
  const last = events?.at(-1);
  if (!events || !last) return { record: {}, closed: false };
  // While a task is in flight, Temporal keeps new signals out of history. A query waits for them.
  const entries = mayHideSignals(last)
    ? await client.withDeadline(Date.now() + QUERY_MS, () =>
        client.workflow.getHandle(workflowId, runId).query(Query.record),
      )
    : await entriesIn(client, workflowId, events);
  const record = mergeRecords([
    ...entriesSchema.parse(entries).map(unpack),
    await lostInReset(client, workflowId, events),
  ]);
  return {
    record,
    closed: Boolean(last.workflowExecutionTerminatedEventAttributes ?? last.workflowExecutionFailedEventAttributes),
  };
}

function mayHideSignals(last: HistoryEvent): boolean {
  return Boolean(
    last.workflowTaskStartedEventAttributes ??
      last.workflowTaskFailedEventAttributes ??
      last.workflowTaskTimedOutEventAttributes,
  );
}

async function entriesIn(client: Client, workflowId: string, [first, ...rest]: HistoryEvent[]): Promise<unknown[]> {
  const signals = rest.filter(
    (event) => event.workflowExecutionSignaledEventAttributes?.signalName === Signal.toRecord,
  );
  const [input, ...sent] = await Promise.all(
    [first ?? {}, ...signals].map((event) => argumentOf(client, workflowId, event)),
  );
  return [...entriesSchema.parse(Object(input).entries), ...sent];
}

async function lostInReset(client: Client, workflowId: string, events: HistoryEvent[]): Promise<ItemRecord> {
  const before = await runBeforeResetIn(client, workflowId, events);
  return before ? (await readRun(client, workflowId, before)).record : {};
}

async function start(
  { client, taskQueue }: Records,
  workflowId: string,
  known: ItemRecord,
  entry: ItemRecord,
): Promise<void> {
  await client.workflow.signalWithStart(WorkflowType.record, {
    workflowId,
    taskQueue,
    args: [{ entries: [pack(known)] }],
    signal: Signal.toRecord,
    signalArgs: [pack(entry)],
  });
}
