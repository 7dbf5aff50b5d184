import { type CallResult, isThrottling } from '../engine/call/call-result.js';
import { median } from '../engine/call/pacing.js';
import {
  finalStatusOf,
  type Job,
  type JobList,
  type JobQuery,
  pastDurationsMs,
  wasOverlapped,
} from '../engine/job/job.js';
import type { HeldBack, WantedDefinition } from '../engine/job/resolved-step.js';
import { jobsAfter } from '../engine/job/reuse/later-jobs.js';
import type { Item } from '../engine/plan/item.js';
import type { ToQueue } from '../engine/queue/line.js';
import type { FabricClient } from '../fabric/index.js';
import { FabricError } from '../fabric/index.js';
import type { Reader } from '../freshness/holds.js';
import { toJobFailure } from '../freshness/job-failure.js';
import type { ItemRecord } from '../freshness/record.js';
import { readHolds } from '../runs/holds.js';
import { sendToQueue } from '../runs/queues.js';
import { readRecord } from '../runs/records.js';
import { ensureDefinition } from '../tenant/definitions.js';
import { jobsForHistory, listJobs, toJob } from '../tenant/job-list.js';
import { adapterFor, type Launch } from '../tenant/kinds.js';
import { callFabric } from './call-fabric.js';
import { context } from './context.js';
import { type JobEnding, recordEnding } from './records.js';
import { startDeadline } from './start-deadline.js';

export interface JobActivities {
  mlvchainEnsureDefinition(item: Item, wanted: WantedDefinition): Promise<CallResult<string>>;
  mlvchainListJobs(
    item: Item,
    priority: 'look' | 'urgent',
    query?: JobQuery,
    toQueue?: ToQueue,
  ): Promise<CallResult<JobList>>;
  /** Sends nothing later than `withinMs` after it was scheduled. The value is the job's id, or why it must not start. */
  mlvchainStartJob(
    item: Item,
    launch: Launch,
    withinMs: number,
    reader?: Reader,
  ): Promise<CallResult<string | HeldBack>>;
  mlvchainGetJob(item: Item, jobId: string, ifCompleted?: JobEnding, idleAt?: number): Promise<CallResult<Job>>;
  mlvchainCancelJob(item: Item, jobId: string): Promise<CallResult<null>>;
  /** Each item's usual duration: null if it has no past, or else how long to wait before asking again. */
  mlvchainRecallDurations(items: Item[]): Promise<({ usualMs: number | null } | { waitMs: number })[]>;
}

const READ_AGAIN_MS = 30_000;

export function jobActivities(fabric: FabricClient): JobActivities {
  return {
    mlvchainEnsureDefinition: (item, wanted) =>
      callFabric(async (call) => ({
        value: await ensureDefinition(fabric, item, wanted, () => definitionsUsedOn(item), call),
      })),

    mlvchainListJobs: (item, priority, query, toQueue) =>
      callFabric(async (call) => {
        // If this fails, the workflow asks again by itself.
        if (toQueue) await sendToQueue(context(), toQueue.queue, toQueue.message).catch(() => {});
        const list = await listJobs(fabric, item, { ...call, priority });
        const after = query?.after === undefined ? undefined : jobsAfter(query, list.jobs, item.kind);
        return { value: { ...jobsForHistory(list, query), after } };
      }),

    async mlvchainStartJob(item, launch, withinMs, reader) {
      const result = await callFabric<string | HeldBack>(async (call) => {
        // The job has its locks, so nothing of ours can change the answer before the start has left.
        const held = reader && (await readHolds(context(), reader).catch(throwUnsent));
        if (held) return { value: held };
        const signal = await startDeadline(withinMs, call.signal);
        const { jobId, retryAfterMs } = await adapterFor(item).start(fabric, item, launch, { signal });
        return { value: jobId, retryAfterMs };
      });
      return result.kind !== 'ok' && result.problem.code === 'MissingId' ? { ...result, accepted: true } : result;
    },

    mlvchainGetJob: (item, jobId, ending, idleAt) =>
      callFabric(async (call) => {
        const { api, completesOnCancel, skipsViewsInUse } = adapterFor(item);
        const { job: found, retryAfterMs } = await api(fabric).get(item, jobId, { ...call, priority: 'poll' });
        const job: Job = { ...toJob(found), failure: found.failure && toJobFailure(found.failure), completesOnCancel };
        // If this listing fails, so does the poll, and the workflow asks again.
        if (skipsViewsInUse && finalStatusOf(job) === 'completed')
          job.overlapped =
            wasOverlapped(job, (await listJobs(fabric, item, { ...call, priority: 'poll' })).jobs, idleAt) || undefined;
        if (ending && finalStatusOf(job) === 'completed')
          job.recorded = await recordEnding({ ...ending, outcome: { ...ending.outcome, job } }).then(
            () => true,
            () => false,
          );
        return { value: job, retryAfterMs };
      }),

    mlvchainCancelJob: (item, jobId) =>
      callFabric(async (call) => ({
        value: null,
        ...(await adapterFor(item).api(fabric).cancel(item, jobId, call)),
      })),

    mlvchainRecallDurations: (items) =>
      Promise.all(
        items.map(async (item) => {
          const record = await readRecord(context(), item.itemId).catch((): ItemRecord => ({}));
          const known = median(pastDurationsMs(record.jobs?.map(({ job }) => job) ?? []));
          if (known !== undefined) return { usualMs: known };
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

// Whatever failed, the start itself has not left.
function throwUnsent(error: unknown): never {
  const message = `Temporal did not give the records of what the step reads (${String(error)})`;
  throw new FabricError({ kind: 'unavailable', code: 'WorkerLost', message, sent: false });
}

async function definitionsUsedOn({ itemId }: Item): Promise<string[]> {
  const { jobs = [] } = await readRecord(context(), itemId);
  return jobs.flatMap(({ definitionId }) => definitionId ?? []);
}
