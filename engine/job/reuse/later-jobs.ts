import type { StepKind } from '../../plan/chain.js';
import type { Job, JobList, JobQuery } from '../job.js';
import { finalStatusOf, wasDropped } from '../job.js';

/** Whether the item's whole job list has our job, and a later one that keeps it from being reused. */
export function jobsAfter(
  { after: jobId, unrelated = [] }: JobQuery,
  jobs: readonly Job[],
  kind: StepKind,
): NonNullable<JobList['after']> {
  const ours = jobs.find(({ id }) => id === jobId);
  if (!ours) return { listed: false };
  const later = jobs.filter(
    (job) =>
      job !== ours &&
      !unrelated.includes(job.id) &&
      !(Date.parse(job.startedAt ?? '') < Date.parse(ours.startedAt ?? '')),
  );
  // Any run of another kind of item may undo ours: it may have had other parameters, or cleared a model.
  const inTheWay = later.find(
    (job) => !wroteNothing(job, jobs, kind) && (kind !== 'lakehouse' || finalStatusOf(job) !== 'completed'),
  );
  return { listed: true, inTheWay: inTheWay?.id, lastEndedAt: lastJobEnd(jobs, kind) ?? undefined };
}

/** When the item's last job ended, whoever started it: undefined if that is not known, null if it has had none. */
export function lastJobEnd(jobs: readonly Job[], kind: StepKind): string | null | undefined {
  const ends = jobs.filter((job) => !job.stuck && !wroteNothing(job, jobs, kind)).map(({ endedAt }) => endedAt);
  if (ends.includes(undefined)) return undefined;
  return ends.sort((a, b) => Date.parse(b ?? '') - Date.parse(a ?? ''))[0] ?? null;
}

function wroteNothing(job: Job, jobs: readonly Job[], kind: StepKind): boolean {
  const status = finalStatusOf(job);
  return status === 'dropped' || (status === 'cancelled' && kind === 'lakehouse' && wasDropped(job, jobs));
}
