// Release 0.2.0 kept no record. What its jobs saw is in the results of their workflows, for as long as retention.

import { type Client, WorkflowFailedError } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import pMap from 'p-map';
import { z } from 'zod';
import { viewName } from '../../engine/plan/view-sets.js';
import { jobWorkflowId } from '../../engine/wire-names.js';
import type { ItemRecord, RecordedJob } from '../../freshness/record.js';
import { mergeRecords } from '../../freshness/record.js';
import { shortKey } from '../job-work.js';
import { TEMPORAL_CALLS, unlessNotFound } from '../listed-run.js';
import { jobSchema, versionsSchema } from '../record-format.js';
import { addToRecord, type Records } from '../records.js';

const MOST_RESULTS_READ = 50;

const jobResult = z.object({
  outcome: z.object({
    result: z.string(),
    scopeKey: z.string(),
    job: jobSchema,
    startedAt: z.number(),
    versions: versionsSchema.optional(),
  }),
});
const scopeKey = z.tuple(
  [z.string(), z.unknown(), z.tuple([z.unknown(), z.array(z.string()).nullish()], z.unknown()).nullish()],
  z.unknown(),
);

/** Once for each item. While Temporal's list fails it adds nothing, which at worst means a refresh. */
export async function withJobResults(records: Records, itemId: string, record: ItemRecord): Promise<ItemRecord> {
  const jobs = record.imported
    ? undefined
    : await jobsOf(records.client, jobWorkflowId(records.taskQueue, itemId)).catch(() => undefined);
  if (!jobs) return record;
  const known = new Set(record.jobs?.map(({ job }) => job.id));
  const entry = { jobs: jobs.filter(({ job }) => !known.has(job.id)), imported: true };
  await addToRecord(records, itemId, entry);
  return mergeRecords([record, entry]);
}

async function jobsOf(client: Client, workflowId: string): Promise<RecordedJob[]> {
  const runs: { runId: string; startTime: Date }[] = [];
  const query = `WorkflowId = ${JSON.stringify(workflowId)} AND ExecutionStatus IN ("Completed", "Failed")`;
  for await (const run of client.workflow.list({ query, pageSize: MOST_RESULTS_READ }))
    if (runs.push(run) >= MOST_RESULTS_READ) break;
  const results = await pMap(runs, ({ runId }) => resultOf(client, workflowId, runId), TEMPORAL_CALLS);
  return results.flatMap((result, index): RecordedJob[] => {
    const outcome = jobResult.safeParse(result).data?.outcome;
    if (!outcome || outcome.result === 'dropped') return [];
    const { job, startedAt: at, versions } = outcome;
    return [
      {
        job,
        at,
        result: outcome.result === 'completed' ? 'completed' : 'failed',
        scope: shortKey(outcome.scopeKey),
        views: scopeKey.safeParse(JSON.parse(outcome.scopeKey)).data?.[2]?.[1]?.map(viewName),
        sources: versions && shortKey(Object.keys(versions).sort()),
        versions,
        revisedAt: runs[index]?.startTime.getTime(),
      },
    ];
  });
}

function resultOf(client: Client, workflowId: string, runId: string): Promise<unknown> {
  return client.workflow
    .getHandle(workflowId, runId, { followRuns: false })
    .result()
    .catch((error: unknown) => {
      if (!(error instanceof WorkflowFailedError)) return unlessNotFound(error);
      return error.cause instanceof ApplicationFailure ? error.cause.details?.[0] : undefined;
    });
}
