// Judges what was seen of the trial's jobs, by the same rules that a run decides by.

import type { Timing } from '../../../../engine/call/call-result.js';
import { finalStatusOf, mayFollowListing, wasDropped } from '../../../../engine/job/job.js';
import { formatDuration } from '../../../../engine/text/duration.js';
import { counted } from '../../../../engine/text/text.js';
import type { JobInstance } from '../../../../fabric/index.js';
import { isRefresh } from '../../../../fabric/jobs.js';
import { toJob } from '../../../../tenant/job-list.js';
import { type Finding, finding, listLimitMs, notTested, offsetText } from './assumptions.js';
import { hasEnded, latest, type TrialJob } from './trial-jobs.js';

/** What every job shows, whatever it was started for. */
export function commonFindings(jobs: readonly TrialJob[], timing: Timing): Finding[] {
  return [jobId(jobs), listed(jobs, timing), label(jobs), startTime(jobs), statuses(jobs)].filter(
    (one) => one !== undefined,
  );
}

function jobId(jobs: readonly TrialJob[]): Finding | undefined {
  const answered = jobs.filter(({ named }) => named !== undefined);
  const named = answered.filter((job) => job.named).length;
  if (answered.length === 0) return undefined;
  return finding('job-id', named === answered.length, `${named} of ${counted(answered.length, 'start')} named a job.`);
}

function listed(jobs: readonly TrialJob[], timing: Timing): Finding | undefined {
  if (jobs.length === 0) return undefined;
  const limitMs = listLimitMs(timing);
  const limit = `A run looks for ${formatDuration(limitMs)}.`;
  const missingMs = Math.max(...jobs.map(({ missingAt = 0, sentAt }) => missingAt - sentAt));
  if (missingMs > limitMs)
    return finding('listed', false, `A job was still missing after ${formatDuration(missingMs)}. ${limit}`);
  const listedMs = Math.max(...jobs.map(({ listedAt = Number.POSITIVE_INFINITY, sentAt }) => listedAt - sentAt));
  if (listedMs > limitMs) return notTested('listed', `The list could not be read often enough to tell. ${limit}`);
  return finding('listed', true, `Each was listed within ${formatDuration(listedMs)}. ${limit}`);
}

function label(jobs: readonly TrialJob[]): Finding | undefined {
  const entries = jobs.flatMap(({ listedAs }) => listedAs ?? []);
  if (entries.length === 0) return undefined;
  const labels = new Set(
    entries.map(({ jobType = 'no type', invokeType = 'no trigger' }) => `${jobType}, ${invokeType}`),
  );
  const held = entries.every((entry) => isRefresh(entry) && entry.invokeType === 'Manual');
  return finding('label', held, `Listed as ${[...labels].join('; ')}.`);
}

function startTime(jobs: readonly TrialJob[]): Finding | undefined {
  const seen = jobs.filter((job) => job.seen.length > 0);
  if (seen.length === 0) return undefined;
  const times = seen.map((job) => job.seen.map(({ startedAt = '' }) => Date.parse(startedAt)));
  const delays = seen.flatMap(({ baseline }, index) =>
    (times[index] ?? []).map((time) => time - (baseline.listedAt ?? Number.NaN)),
  );
  if (delays.some(Number.isNaN))
    return finding('start-time', false, 'A job had no start time, or the list no Date header.');
  const movedMs = Math.max(...times.map((own) => Math.max(...own) - Math.min(...own)));
  const held = seen.every((job) => job.seen.every((state) => mayFollowListing(job.baseline, toJob(state))));
  const worst = Math.min(...delays) < 0 ? Math.min(...delays) : Math.max(...delays);
  return finding(
    'start-time',
    held,
    `It moved by up to ${formatDuration(movedMs)}, and lay up to ${offsetText(worst)} the listing that preceded the start.`,
  );
}

function statuses(jobs: readonly TrialJob[]): Finding | undefined {
  const states = jobs.flatMap(({ seen }) => seen);
  if (!jobs.some(hasEnded)) return undefined;
  const known = states.every((state) => /^(NotStarted|InProgress)$/i.test(state.status) || finalStatusOf(toJob(state)));
  const timed = states.every(
    (state) => finalStatusOf(toJob(state)) !== 'completed' || (state.startedAt && state.endedAt),
  );
  const names = [...new Set(states.map((state) => toJob(state).status))].join(', ');
  return finding('statuses', known && timed, `It showed ${names}.${timed ? '' : ' A completed job lacked a time.'}`);
}

/** `all` are the lakehouse's refreshes, as listed after the job ended. */
export function cancelFinding(job: TrialJob, all: readonly JobInstance[], { patienceMs }: Timing): Finding {
  const { cancel, endSeenAt } = job;
  const state = latest(job);
  if (!cancel?.accepted)
    return notTested('cancel', 'The job ended before it could be cancelled.', state?.failure?.message);
  if (endSeenAt === undefined || !state) {
    return finding('cancel', false, `It still ran ${formatDuration(patienceMs)} after the cancel.`);
  }
  const ended = `It ended ${endText(state)} within ${formatDuration(endSeenAt - cancel.at)} of the cancel.`;
  const status = finalStatusOf(toJob(state));
  if (status === 'dropped' || wasDropped(toJob(state), all.map(toJob))) {
    return notTested('cancel', `${ended} Another refresh overlapped it.`);
  }
  const caveat =
    status === 'cancelled' ? '' : ' It may have reached its own end first: try a lakehouse that takes longer.';
  return finding('cancel', status === 'cancelled', ended + caveat);
}

export function overlapFinding(first: TrialJob, second: TrialJob | undefined, all: readonly JobInstance[]): Finding {
  const [one, other] = [latest(first), second && latest(second)];
  const tooShort = 'The first refresh ended before a second could start. Try a lakehouse that takes longer.';
  if (!one || !second || !other) return notTested('overlap', tooShort);
  const ends = `The first ended ${endText(one)}, and the second ${endText(other)}.`;
  const isDropped = (state: JobInstance): boolean => {
    const status = finalStatusOf(toJob(state));
    return status === 'dropped' || (status === 'cancelled' && wasDropped(toJob(state), all.map(toJob)));
  };
  if (isDropped(other) || isDropped(one)) return finding('overlap', true, ends);
  // A second job that was queued starts only after the first, so the time of its start call counts too.
  const overlapped =
    Date.parse(one.endedAt ?? '') >
    Math.min(Date.parse(other.startedAt ?? '') || Number.POSITIVE_INFINITY, (second.baseline.listedAt ?? 0) + 5000);
  return overlapped ? finding('overlap', false, ends) : notTested('overlap', tooShort);
}

export function endText(state: JobInstance): string {
  const { status, failure } = toJob(state);
  return failure ? `${status} (${failure.code})` : status;
}
