// An item's job list in the engine's terms, and the part of it that a workflow needs.

import {
  isActive,
  type Job,
  type JobList,
  type JobQuery,
  jobOfRequest,
  latestCompleted,
  mayFollowListing,
  newJobsSince,
  wasDropped,
} from '../engine/job/job.js';
import type { Item } from '../engine/plan/item.js';
import { cut } from '../engine/text/text.js';
import type { CallOptions, FabricClient, JobInstance } from '../fabric/index.js';
import { adapterFor } from './kinds.js';

// The limit of 24 hours, and time for a status that trails the job's end.
const STUCK_AFTER_MS = 26 * 3_600_000;
const MAX_JOBS = 20;
// A job that began this long before a listing cannot have come of a start that followed the listing.
const RECENT_MS = 10 * 60_000;
const MAX_RECENT_JOBS = 200;

/** Every run of the item, newest first, those without a time before all others. */
export async function listJobs(fabric: FabricClient, item: Item, call?: CallOptions): Promise<JobList> {
  const { api, isRun, endsWithinADay } = adapterFor(item);
  const { jobs, listedAt } = await api(fabric).list(item, call);
  const runs = jobs.filter(isRun).map((instance): Job => {
    const job: Job = { ...toJob(instance), startRequestId: instance.rootActivityId };
    if (/^PipelineRunNotebook$/i.test(instance.jobType ?? '')) job.byPipeline = true;
    if (!isActive(job)) return job;
    const ageMs = listedAt && job.startedAt ? Math.max(listedAt - Date.parse(job.startedAt), 0) : null;
    return { ...job, ageMs, ...(endsWithinADay && (ageMs ?? 0) > STUCK_AFTER_MS && { stuck: true }) };
  });
  return { jobs: runs.sort((a, b) => startOf(b) - startOf(a)), listedAt };
}

/** The few jobs from which the workflow decides just as it would from all of them. Fabric's list has no bound. */
export function jobsForHistory({ jobs, listedAt }: JobList, { since, overlapping }: JobQuery = {}): JobList {
  if (overlapping) return { jobs: jobs.filter((job) => wasDropped(overlapping, [job])).slice(0, 1), listedAt };
  if (since) {
    const fresh = newJobsSince(since, jobs);
    const likely = fresh.filter((job) => mayFollowListing(since, job));
    const named = jobOfRequest(since, jobs);
    return { jobs: [...new Set([...(named ? [named] : []), ...likely, ...fresh])].slice(0, MAX_JOBS), listedAt };
  }

  const recentSince = (listedAt ?? Number.POSITIVE_INFINITY) - RECENT_MS;
  const recent = jobs.filter((job, index) => index === 0 || startOf(job) >= recentSince).slice(0, MAX_RECENT_JOBS);
  const kept = new Set([
    ...jobs.filter(isActive).slice(0, MAX_JOBS),
    ...jobs.filter(({ stuck }) => stuck).slice(0, 1),
    ...recent,
    ...latestCompleted(jobs),
  ]);
  // Without this, a search would take the jobs that were left out for new ones. It must not rule out a job of ours.
  const newestLeftOut = jobs.find((job) => job.startedAt && !kept.has(job));
  const completeSince = newestLeftOut && Math.min(startOf(newestLeftOut) + 1, listedAt ?? Number.POSITIVE_INFINITY);
  return { jobs: [...kept].map(({ startRequestId, ...job }) => job), listedAt, completeSince };
}

/** A job with its failure's code, but not its message. */
export function toJob({ id, status, invokeType, startedAt, endedAt, failure }: JobInstance): Job {
  const brief = failure && { code: cut(failure.code, 80), message: '' };
  return {
    id,
    status: cut(status, 40),
    invokeType: invokeType && cut(invokeType, 40),
    startedAt,
    endedAt,
    failure: brief,
  };
}

function startOf({ startedAt }: Job): number {
  return startedAt ? Date.parse(startedAt) : Number.MAX_SAFE_INTEGER;
}
