import type { Client, WorkflowHandle } from '@temporalio/client';
import { WorkflowNotFoundError } from '@temporalio/common';
import { invalid } from '../chain/invalid-chain.js';
import { type RunReport, reportOf } from '../chain/report.js';
import { reportSchema } from '../chain/report-schema.js';
import { CHAIN_WORKFLOW } from '../chain/run-names.js';

/** The report of the closed run that `rerunFrom` names. `asker` is the run that wants it. */
export async function readEarlierRun(
  client: Client,
  workflowId: string,
  asker: { workflowId: string; runId: string } | undefined,
): Promise<RunReport> {
  const refuse = (why: string): Error => invalid(why, ['rerunFrom']);
  const missing = refuse(`No earlier run has the id "${workflowId}". See "mlvchain runs", or run without rerunFrom.`);
  // A rerun under the same id has itself become the latest run of that id.
  const runId = workflowId === asker?.workflowId ? await previousRunId(client, asker) : undefined;
  if (runId === null) throw missing;
  const handle = client.workflow.getHandle(workflowId, runId);
  const { status, type } = await handle.describe().catch((error: unknown) => {
    throw error instanceof WorkflowNotFoundError ? missing : error;
  });
  if (type !== CHAIN_WORKFLOW) throw refuse(`"${workflowId}" is not a run of a chain. See "mlvchain runs".`);
  if (status.name === 'RUNNING')
    throw refuse(`"${workflowId}" is still open. Repair it with retryStep, or let it end.`);
  const report = reportSchema.safeParse(await finalReport(handle));
  if (!report.success) throw refuse(`"${workflowId}" left no report. Run without rerunFrom.`);
  return report.data;
}

// A cancelled or terminated run has no result, but it still answers the query.
function finalReport(handle: WorkflowHandle): Promise<unknown> {
  return handle.result().catch((error: unknown) => reportOf(error) ?? handle.query('status'));
}

async function previousRunId(client: Client, own: { workflowId: string; runId: string }): Promise<string | null> {
  let latest: { runId: string; startTime: Date } | undefined;
  for await (const run of client.workflow.list({ query: `WorkflowId = ${JSON.stringify(own.workflowId)}` })) {
    if (run.runId !== own.runId && (!latest || run.startTime > latest.startTime)) latest = run;
  }
  return latest?.runId ?? null;
}
