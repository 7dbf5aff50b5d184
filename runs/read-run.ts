import { type Client, QueryNotRegisteredError, WorkflowFailedError } from '@temporalio/client';
import { reportSchema } from '../chain/report-schema.js';
import type { RunReport } from '../engine/report/report.js';
import { reportOf } from '../engine/report/report.js';
import type { RunKey } from '../engine/report/run-label.js';
import { Query } from '../engine/wire-names.js';
import type { ListedRun } from './listed-run.js';

/** The last report of a closed run, if it left one. */
export async function finalReport(client: Client, { workflowId, runId }: RunKey): Promise<RunReport | undefined> {
  const handle = client.workflow.getHandle(workflowId, runId);
  const report = await handle.result().catch((error: unknown) => {
    if (!(error instanceof WorkflowFailedError)) throw error;
    // A cancelled or terminated run has no result, but it still answers the query.
    return reportOf(error) ?? handle.query(Query.status).catch(unlessNeverRan);
  });
  return reportSchema.safeParse(report).data;
}

/** What a run was asked to do. It takes a worker. */
export function requestOf(client: Client, { workflowId, runId }: RunKey): Promise<unknown> {
  return client.workflow.getHandle(workflowId, runId).query(Query.request).catch(unlessNeverRan);
}

export async function hasStartedStep(client: Client, run: ListedRun): Promise<boolean> {
  if (run.label || run.open) return run.label?.startedStep ?? true;
  return Object.values((await finalReport(client, run))?.steps ?? {}).some(({ startedAt }) => startedAt);
}

// Temporal cannot query a run that was terminated before any worker had taken it up.
export function unlessNeverRan(error: unknown): undefined {
  const causes = [error, error instanceof Error && error.cause];
  if (!causes.some((cause) => cause instanceof Error && /closed before WorkflowTaskStarted/.test(cause.message)))
    throw error;
}

/** A workflow is often terminated because no worker can replay it, and then it answers no query, however often asked. */
export function unlessWedged(error: unknown): undefined {
  const cause = error instanceof Error && error.cause;
  const hasFailedTask = cause instanceof Error && /Workflow Task in failed state/.test(cause.message);
  if (!(error instanceof QueryNotRegisteredError || hasFailedTask)) unlessNeverRan(error);
}
