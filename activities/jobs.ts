import { type CallResult, isThrottling } from '../engine/call/call-result.js';
import { median } from '../engine/call/pacing.js';
import { type Job, type JobList, type JobQuery, pastDurationsMs } from '../engine/job/job.js';
import type { WantedDefinition } from '../engine/job/resolved-step.js';
import { jobsAfter } from '../engine/job/reuse/later-jobs.js';
import type { Item } from '../engine/plan/item.js';
import type { FabricClient } from '../fabric/index.js';
import { toJobFailure } from '../freshness/job-failure.js';
import { ensureDefinition } from '../tenant/definitions.js';
import { jobsForHistory, listJobs, toJob } from '../tenant/job-list.js';
import { adapterFor, type Launch } from '../tenant/kinds.js';
import { callFabric } from './call-fabric.js';
import { startDeadline } from './start-deadline.js';

export interface JobActivities {
  mlvchainEnsureDefinition(item: Item, wanted: WantedDefinition): Promise<CallResult<string>>;
  mlvchainListJobs(item: Item, priority: 'look' | 'urgent', query?: JobQuery): Promise<CallResult<JobList>>;
  /** Sends nothing later than `withinMs` after it was scheduled. The value is the job's id. */
  mlvchainStartJob(item: Item, launch: Launch, withinMs: number): Promise<CallResult<string>>;
  mlvchainGetJob(item: Item, jobId: string): Promise<CallResult<Job>>;
  mlvchainCancelJob(item: Item, jobId: string): Promise<CallResult<null>>;
  /** Each item's usual duration: null if it has no past, or else how long to wait before asking again. */
  mlvchainRecallDurations(items: Item[]): Promise<({ usualMs: number | null } | { waitMs: number })[]>;
}

const READ_AGAIN_MS = 30_000;

export function jobActivities(fabric: FabricClient): JobActivities {
  return {
    mlvchainEnsureDefinition: (item, wanted) =>
      callFabric(async (call) => ({ value: await ensureDefinition(fabric, item, wanted, call) })),

    mlvchainListJobs: (item, priority, query) =>
      callFabric(async (call) => {
        const list = await listJobs(fabric, item, { ...call, priority });
        const after = query?.after === undefined ? undefined : jobsAfter(query.after, list.jobs, item.kind);
        return { value: { ...jobsForHistory(list, query), after } };
      }),

    async mlvchainStartJob(item, launch, withinMs) {
      const result = await callFabric(async (call) => {
        const signal = await startDeadline(withinMs, call.signal);
        const { jobId, retryAfterMs } = await adapterFor(item).start(fabric, item, launch, { signal });
        return { value: jobId, retryAfterMs };
      });
      return result.kind !== 'ok' && result.problem.code === 'MissingId' ? { ...result, accepted: true } : result;
    },

    mlvchainGetJob: (item, jobId) =>
      callFabric(async (call) => {
        const { api, completesOnCancel } = adapterFor(item);
        const { job, retryAfterMs } = await api(fabric).get(item, jobId, { ...call, priority: 'poll' });
        const failure = job.failure && toJobFailure(job.failure);
        return { value: { ...toJob(job), failure, completesOnCancel }, retryAfterMs };
      }),

    mlvchainCancelJob: (item, jobId) =>
      callFabric(async (call) => ({
        value: null,
        ...(await adapterFor(item).api(fabric).cancel(item, jobId, call)),
      })),

    mlvchainRecallDurations: (items) =>
      Promise.all(
        items.map(async (item) => {
          const result = await callFabric(async (call) => {
            const { jobs } = await listJobs(fabric, item, { ...call, priority: 'background' });
            return { value: median(pastDurationsMs(jobs)) ?? null };
          });
          if (result.kind === 'ok') return { usualMs: result.value };
          return isThrottling(result) ? { waitMs: result.retryAfterMs || READ_AGAIN_MS } : { usualMs: null };
        }),
      ),
  };
}
