import type { Client, WorkflowExecutionDescription, WorkflowExecutionInfo } from '@temporalio/client';
import { defineSearchAttributeKey, WorkflowNotFoundError } from '@temporalio/common';
import { z } from 'zod';
import { runLabelSchema } from '../chain/report-schema.js';
import type { RunStatus } from '../engine/report/report.js';
import { isOpen } from '../engine/report/report.js';
import type { RunKey, RunLabel } from '../engine/report/run-label.js';
import { type Trigger, triggerOf } from '../engine/report/trigger.js';
import { Memo, WorkflowType } from '../engine/wire-names.js';

/** Enough calls in flight to hide the round trips to Temporal, and too few to run into its rate limits. */
export const TEMPORAL_CALLS = { concurrency: 16 };

/** A run as Temporal lists it, without a worker's help. */
export interface ListedRun extends RunKey {
  type: string;
  taskQueue: string;
  open: boolean;
  /** Temporal's word, such as `COMPLETED`. */
  temporalStatus: WorkflowExecutionInfo['status']['name'];
  status: RunStatus;
  trigger: Trigger;
  /** The workflow id of the backfill that started it. */
  backfillId?: string;
  startedAt: Date;
  endedAt?: Date;
  /** Absent in a run of the first release, and until a run has read its input. */
  label?: RunLabel;
  /** The chain that its starter named. */
  memoChain?: string;
}

const BY_TEMPORAL_STATUS: Partial<Record<ListedRun['temporalStatus'], RunStatus>> = {
  COMPLETED: 'succeeded',
  FAILED: 'failed',
};

export function listedRun(info: Omit<WorkflowExecutionInfo, 'raw'>): ListedRun {
  const { workflowId, runId, type, taskQueue, memo, startTime: startedAt, closeTime: endedAt } = info;
  const label = runLabelSchema.safeParse(memo?.[Memo.run]).data;
  const open = endedAt === undefined;
  const temporalStatus = info.status.name;
  // A terminated run never wrote its last status.
  const labelled = open || (label && !isOpen(label)) ? label?.status : undefined;
  const status = labelled ?? (open ? 'running' : (BY_TEMPORAL_STATUS[temporalStatus] ?? 'cancelled'));
  const memoChain = z.string().safeParse(memo?.[Memo.chain]).data;
  const scheduleId = info.typedSearchAttributes.get(defineSearchAttributeKey('TemporalScheduledById', 'KEYWORD'));
  const trigger = triggerOf({ workflowId, memo, parentId: info.parentExecution?.workflowId ?? undefined, scheduleId });
  const start = { trigger, backfillId: z.string().safeParse(memo?.[Memo.backfill]).data, startedAt, memoChain };
  return { workflowId, runId, type, taskQueue, open, temporalStatus, status, ...start, endedAt, label };
}

/** The open runs, then the closed ones from the last to close. The list can lag by a moment. */
export async function* listRuns(client: Client, ...conditions: string[]): AsyncGenerator<ListedRun> {
  for await (const info of client.workflow.list({ query: conditions.join(' AND ') })) {
    const run = listedRun(info);
    if (!run.label?.repeatedStart) yield run;
  }
}

export function chainRunsOn(taskQueue: string): string {
  return `WorkflowType = "${WorkflowType.chain}" AND TaskQueue = ${JSON.stringify(taskQueue)}`;
}

export async function describeRun(client: Client, workflowId: string, runId?: string): Promise<ListedRun | undefined> {
  const description = await describeIfFound(client, workflowId, runId);
  return description && listedRun(description);
}

export async function describeIfFound(
  client: Client,
  workflowId: string,
  runId?: string,
): Promise<WorkflowExecutionDescription | undefined> {
  return client.workflow.getHandle(workflowId, runId).describe().catch(unlessNotFound);
}

export function unlessNotFound(error: unknown): undefined {
  if (!(error instanceof WorkflowNotFoundError)) throw error;
}

export function isRunType(type: string): boolean {
  return type === WorkflowType.chain || type === WorkflowType.lakehouse;
}

/** The query for a task queue's open workflows of these types. */
export function openOn(taskQueue: string, ...types: string[]): string {
  const quoted = types.map((type) => `"${type}"`).join(', ');
  return `WorkflowType IN (${quoted}) AND TaskQueue = ${JSON.stringify(taskQueue)} AND ExecutionStatus = "Running"`;
}

export async function openIds(client: Client, taskQueue: string, ...types: string[]): Promise<string[]> {
  const ids = new Set<string>();
  for await (const { workflowId } of client.workflow.list({ query: openOn(taskQueue, ...types) })) ids.add(workflowId);
  return [...ids];
}
