// What Fabric's jobs mean. Every time compared here is Fabric's own: its clock never meets ours.
import type { Timing } from '../call/call-result.js';
import type { Problem } from '../report/report.js';

export interface Job {
  id: string;
  status: string;
  invokeType?: string;
  startedAt?: string;
  endedAt?: string;
  failure?: JobFailure;
  // An activity adds the rest where they apply. Histories of the first release have none of them.
  /** How long an active job has been listed, or null if it has no start time. */
  ageMs?: number | null;
  /** It is listed as active, long after Fabric would have ended it. */
  stuck?: boolean;
  /** A pipeline's run of a notebook. It is a real run, and never ours. */
  byPipeline?: boolean;
  /** The request id of the reply to its start. */
  startRequestId?: string;
  /** Jobs of its kind can end `Completed` when a cancel cut them short. */
  completesOnCancel?: boolean;
  /** It completed beside another refresh, so Fabric may have skipped some of its views. */
  overlapped?: boolean;
  /** The poll that saw it complete has written it to the record, and told the queue. */
  recorded?: boolean;
}

export interface JobFailure extends Problem {
  isRetriable?: boolean;
  /** The message in lower case and not shortened, for `retry.on`. */
  searchText?: string;
}

export interface JobList {
  jobs: Job[];
  /** The listing's `Date` header. */
  listedAt?: number;
  /** Jobs that began before this may have been left out. */
  completeSince?: number;
  /** The answer to `JobQuery.after`. `inTheWay` is a later job that keeps that one from being reused. */
  after?: { listed: boolean; inTheWay?: string; lastEndedAt?: string };
}

/** The job list just before a start. */
export interface Baseline {
  ids: string[];
  listedAt?: number;
  completeSince?: number;
  /** Set if Fabric accepted the start without naming its job, with the request id of that reply. */
  accepted?: { requestId?: string };
}

/** What a listing is for, since only the jobs that bear on it go into history. Without `since` or `overlapping`, it precedes a start. */
export interface JobQuery {
  since?: Baseline;
  overlapping?: Job;
  /** The id of a job that may be reused. */
  after?: string;
  /** Later jobs of ours that were for other views. */
  unrelated?: string[];
}

export type FinalStatus = 'completed' | 'failed' | 'cancelled' | 'dropped';

const ADOPTION_WINDOW_MS = 5 * 60_000;
const PAST_DURATIONS = 20;

// Fabric marks some of these `isRetriable: false`, yet a later run succeeds.
const TRANSIENT_CODES = [
  'MLV_SPARK_JOB_CAPACITY_THROTTLING',
  'MLV_ARTIFACT_NOT_FOUND',
  'MLV_NOT_FOUND',
  'MLV_LINEAGE_NOT_FOUND',
  'MLV_TOO_MANY_REQUESTS',
  'RequestBlocked',
  'TooManyRequestsForCapacity',
  'CapacityLimitExceeded',
];

/** How a job ended, or undefined while it runs or shows a status that we do not know. */
export function finalStatusOf({ status, failure, overlapped }: Job): FinalStatus | undefined {
  switch (status.toLowerCase()) {
    case 'completed':
      return overlapped ? 'dropped' : 'completed';
    case 'failed':
      return failure?.code === 'MLV_REFRESH_CONFLICT' ? 'dropped' : 'failed';
    case 'cancelled':
    case 'canceled':
      return 'cancelled';
    case 'deduped':
      return 'dropped';
    default:
      return undefined;
  }
}

/** Just after a start, Fabric can answer for a job that it does not know yet with a failed one. */
export function isPlaceholder(job: Job): boolean {
  return finalStatusOf(job) === 'failed' && job.failure?.code === 'NotFound';
}

export function isActive(job: Job): boolean {
  return finalStatusOf(job) === undefined && job.endedAt === undefined && !job.stuck;
}

/** An entry of `retryOn` is a whole code, or a piece of the message. */
export function isTransient(failure: Job['failure'], retryOn: readonly string[]): boolean {
  const code = failure?.code.toLowerCase();
  return (
    failure?.isRetriable === true ||
    [...TRANSIENT_CODES, ...retryOn].some((known) => known.toLowerCase() === code) ||
    retryOn.some((piece) => failure?.searchText?.includes(piece.toLowerCase()))
  );
}

/** The jobs that have appeared since the baseline, and that a start call may have made. */
export function newJobsSince({ ids, completeSince = Number.NaN }: Baseline, jobs: readonly Job[]): Job[] {
  const known = new Set(ids);
  return jobs.filter(
    ({ id, invokeType, byPipeline, startedAt }) =>
      !known.has(id) && invokeType !== 'Scheduled' && !byPipeline && !(timeOf(startedAt) < completeSince),
  );
}

/** A job without a time is not ruled out, and not proven either. */
export function mayFollowListing({ listedAt = Number.NaN }: Baseline, job: Job): boolean {
  const delay = timeOf(job.startedAt) - listedAt;
  return !(delay < 0 || delay > ADOPTION_WINDOW_MS);
}

export function jobOfRequest({ accepted }: Baseline, jobs: readonly Job[]): Job | undefined {
  const requestId = accepted?.requestId?.toLowerCase();
  return requestId ? jobs.find(({ id, startRequestId = id }) => startRequestId === requestId) : undefined;
}

/** After a start with no reply: the job that is ours beyond reasonable doubt, or else those that might be. */
export function findLostJob(baseline: Baseline, jobs: readonly Job[]): { ours?: Job; doubtful: Job[] } {
  const fresh = newJobsSince(baseline, jobs);
  const [only, other] = fresh.filter((job) => mayFollowListing(baseline, job));
  const dated = timeOf(only?.startedAt) >= (baseline.listedAt ?? Number.NaN);
  const proven = only && !other && only.invokeType === 'Manual' && dated;
  return proven ? { ours: only, doubtful: [] } : { doubtful: fresh };
}

/** Fabric shows a run that it dropped as `Cancelled`, just like one that a person cancelled. Only overlap tells. */
export function wasDropped(ours: Job, jobs: readonly Job[]): boolean {
  const began = timeOf(ours.startedAt ?? ours.endedAt);
  const ended = timeOf(ours.endedAt ?? ours.startedAt);
  return jobs.some((other) => {
    const status = finalStatusOf(other);
    if (other.id === ours.id || other.byPipeline || status === 'dropped') return false;
    // One that began during ours and shows as cancelled was dropped in our favour.
    if (status === 'cancelled' && !(timeOf(other.startedAt) < began)) return false;
    return !(timeOf(other.startedAt) > ended) && (isActive(other) || timeOf(other.endedAt) >= began);
  });
}

/** The time of a listing that shows no active job. Its `Date` has whole seconds, so a job may have ended after that. */
export function idleAtOf({ jobs, listedAt }: JobList): number | undefined {
  const times = [listedAt ?? Number.NaN, ...jobs.map(({ endedAt }) => timeOf(endedAt))].filter(Number.isFinite);
  return times.length > 0 ? Math.max(...times) : undefined;
}

/**
 * Fabric skips a view that another run is refreshing, and lets the job complete all the same.
 * A job's start time moves when it leaves Fabric's queue, so a run that ended after `idleAt` may have met it there.
 */
export function wasOverlapped(ours: Job, jobs: readonly Job[], idleAt = Number.POSITIVE_INFINITY): boolean {
  return jobs.some((other) => {
    const [status, end] = [finalStatusOf(other), timeOf(other.endedAt)];
    if (other.id === ours.id || timeOf(other.startedAt) >= timeOf(ours.endedAt)) return false;
    // One that shows as cancelled there was dropped in our favour.
    if (end <= timeOf(ours.startedAt)) return end > idleAt && (status === 'completed' || status === 'failed');
    return wasDropped(ours, [other]);
  });
}

/** How long the latest completed jobs took. */
export function pastDurationsMs(jobs: readonly Job[]): number[] {
  return latestCompleted(jobs).map((job) => timeOf(job.endedAt) - timeOf(job.startedAt));
}

export function latestCompleted(jobs: readonly Job[]): Job[] {
  return jobs
    .filter((job) => finalStatusOf(job) === 'completed' && timeOf(job.endedAt) >= timeOf(job.startedAt))
    .sort((a, b) => timeOf(b.startedAt) - timeOf(a.startedAt))
    .slice(0, PAST_DURATIONS);
}

function timeOf(iso: string | undefined): number {
  return Date.parse(iso ?? '');
}

/** True if no job can be running that was started `sinceMs` ago or earlier. A new one takes time to show in the list. */
export function showsNoJob(jobs: Job[], jobId: string | undefined, sinceMs: number, timing: Timing): boolean {
  const listIsComplete = sinceMs >= timing.pickUpMs + timing.startMs + timing.catchUpMs;
  return !jobs.some(isActive) && (listIsComplete || jobs.some(({ id }) => id === jobId));
}
