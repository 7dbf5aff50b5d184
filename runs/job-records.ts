// Our memory of past jobs is Temporal's: the results of the item's last job workflows.

import { type Client, WorkflowContinuedAsNewError, WorkflowFailedError } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import { z } from 'zod';
import type { Evidence } from '../engine/job/reuse/rules.js';
import type { ListedRun } from './listed-run.js';
import { describeRun, listedRun, unlessNotFound } from './listed-run.js';
import { latestFirst } from './which-run.js';

// A reuse ends a job workflow too, so a job that is still in use stays among these.
const MOST_RESULTS_READ = 50;

const cursor = z.object({ path: z.string(), version: z.number(), etag: z.string(), dataAt: z.number().optional() });
const jobResult = z.object({
  outcome: z.object({
    result: z.string(),
    scopeKey: z.string(),
    job: z
      .object({ id: z.string(), status: z.string(), startedAt: z.string().optional(), endedAt: z.string().optional() })
      .optional(),
    startedAt: z.number().optional(),
    unconfirmed: z.boolean().optional(),
    versions: z.record(z.string(), cursor.nullable()).optional(),
  }),
});

/** The last completed job that `isWanted`, and whether one after it did not complete. */
export async function lastRecord(
  client: Client,
  workflowId: string,
  isWanted: (outcome: { scopeKey: string; jobId: string }) => boolean,
): Promise<Pick<Evidence, 'last' | 'laterFailure'>> {
  const listed: ListedRun[] = [];
  for await (const info of client.workflow.list({
    query: `WorkflowId = ${JSON.stringify(workflowId)}`,
    pageSize: MOST_RESULTS_READ,
  })) {
    if (listed.push(listedRun(info)) >= MOST_RESULTS_READ) break;
  }
  let laterFailure = false;
  for (const { runId, open } of latestFirst(listed)) {
    // The list can lag. One that is really open is the asker, or has a job that Fabric's list shows.
    if (open && (await describeRun(client, workflowId, runId))?.open) continue;
    const result = await resultOf(client, workflowId, runId);
    if (result === 'continued') continue;
    const outcome = jobResult.safeParse(result).data?.outcome;
    const { job, startedAt, versions } = outcome ?? {};
    if (outcome?.result !== 'completed')
      laterFailure ||= !outcome || outcome.unconfirmed || (job !== undefined && outcome.result !== 'dropped');
    else if (job && startedAt !== undefined && isWanted({ scopeKey: outcome.scopeKey, jobId: job.id })) {
      return { last: { job, startedAt, versions }, laterFailure };
    }
  }
  return {};
}

function resultOf(client: Client, workflowId: string, runId: string): Promise<unknown> {
  return client.workflow
    .getHandle(workflowId, runId, { followRuns: false })
    .result()
    .catch((error: unknown) => {
      if (error instanceof WorkflowContinuedAsNewError) return 'continued';
      if (!(error instanceof WorkflowFailedError)) return unlessNotFound(error);
      return error.cause instanceof ApplicationFailure ? error.cause.details?.[0] : undefined;
    });
}
