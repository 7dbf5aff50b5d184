// All that a decision on reuse rests on, bar the item's own job list. It needs no activity, so `plan` reads it too.

import type { Client } from '@temporalio/client';
import type { ResolvedStep } from '../engine/job/resolved-step.js';
import { scopeKey } from '../engine/job/resolved-step.js';
import type { ReuseDecision } from '../engine/job/reuse/decide.js';
import { decideReuse } from '../engine/job/reuse/decide.js';
import { jobsAfter, lastJobEnd } from '../engine/job/reuse/later-jobs.js';
import type { Evidence, JobEnd, JobsAbove } from '../engine/job/reuse/rules.js';
import { laterEnd } from '../engine/job/reuse/rules.js';
import { jobWorkflowId } from '../engine/wire-names.js';
import { FabricError } from '../fabric/fabric-error.js';
import type { FabricClient } from '../fabric/index.js';
import type { CallOptions } from '../fabric/service.js';
import { lastRecord } from '../runs/job-records.js';
import { listJobs } from '../tenant/job-list.js';
import { readSources } from '../tenant/table-versions.js';

export interface ReuseAccess {
  fabric: FabricClient;
  client: Client;
  taskQueue: string;
}

export type ReusingStep = Pick<ResolvedStep, 'item' | 'scope' | 'reuse'>;

export async function readEvidence(
  access: ReuseAccess,
  { item, scope, reuse }: ReusingStep,
  call: CallOptions = {},
): Promise<Evidence> {
  const wanted = scopeKey(item, scope);
  const workflowId = jobWorkflowId(access.taskQueue, item.itemId);
  const record = await lastRecord(access.client, workflowId, (outcome) => outcome.scopeKey === wanted);
  const { sources = [], off, above, unlisted } = reuse ?? {};
  const read = await readSources(
    access.fabric,
    sources.map((source) => ({ source, since: record.last?.versions?.[source.key] ?? undefined })),
    call,
  );
  const waits = read.flatMap((reading) =>
    'unknown' in reading && reading.transient ? [reading.retryAfterMs ?? 0] : [],
  );

  async function endOf({ latest, toList }: JobsAbove = { toList: [] }): Promise<JobEnd | undefined> {
    let end = latest;
    for (const { step, item: other } of off || !record.last ? [] : toList) {
      const list =
        waits.length > 0
          ? undefined
          : await listJobs(access.fabric, other, call).catch((error: unknown) => {
              if (!(error instanceof FabricError)) throw error;
              if (error.kind !== 'refused') waits.push(error.retryAfterMs ?? 0);
            });
      // A step above it may be on the same item.
      const endedAt = !list
        ? undefined
        : lastJobEnd(
            list.jobs.filter(({ id }) => id !== record.last?.job.id),
            other.kind,
          );
      if (endedAt !== null) end = laterEnd(end, { step, endedAt });
    }
    return end;
  }

  return {
    ...record,
    readings: Object.fromEntries(read.map((reading, index) => [sources[index]?.key, reading])),
    above: await endOf(above),
    unlisted: await endOf(unlisted),
    retryAfterMs: waits.length > 0 ? Math.max(...waits) : undefined,
  };
}

/** What a step that started now would decide. */
export async function decideNow(
  access: ReuseAccess,
  step: ReusingStep,
  call: CallOptions = {},
): Promise<ReuseDecision> {
  const evidence = await readEvidence(access, step, call);
  const jobId = evidence.last?.job.id;
  const after =
    jobId === undefined
      ? undefined
      : jobsAfter(jobId, (await listJobs(access.fabric, step.item, call)).jobs, step.item.kind);
  return decideReuse(step.reuse ?? { maxAgeMs: 0 }, evidence, { after }, Date.now());
}
