// How a job ended, in words for its step.

import { explainCallFailure, explainFailure, waitTimeoutProblem } from '../call/advice.js';
import { notBeforeOf } from '../call/retrying.js';
import type { Item } from '../plan/item.js';
import { describeItem } from '../plan/item.js';
import { reported } from '../report/reasons.js';
import type { Problem } from '../report/report.js';
import { describeProblem } from '../report/report.js';
import { formatDuration } from '../text/duration.js';
import { someOf } from '../text/text.js';
import type { Job } from './job.js';
import { finalStatusOf } from './job.js';
import type { JobOutcome, JobState, StopCause } from './job-state.js';
import { scopeKey } from './resolved-step.js';
import { versionsRead } from './reuse/decide.js';

/** What every outcome says. */
export function jobFacts(state: JobState): Omit<JobOutcome, 'result'> {
  const { job, adopted, startedAt, warnings, queuedMs, why, evidence } = state;
  return {
    scopeKey: scopeKey(state.item, state.scope),
    job,
    adopted,
    startedAt,
    warnings,
    queuedMs,
    why,
    versions: evidence && versionsRead(evidence),
    notBefore: notBeforeOf(state),
  };
}

/** The outcome of a stop. `confirmed` says that no job of ours is still running. */
export function stoppedOutcome(state: JobState, confirmed: boolean): JobOutcome {
  const { stop, policy } = state;
  const note = describeJobEnd(state, confirmed);
  const unconfirmed = !confirmed || (!state.job && state.doubtful.length > 0) || undefined;
  if (!stop || stop.cause === 'cancel') return { ...jobFacts(state), result: 'stopped', note, unconfirmed };
  const item = describeItem(state.item);
  const last = stop.setback && explainCallFailure(`reach ${item}`, stop.setback);
  const problems: Record<Exclude<StopCause, 'cancel'>, Problem> = {
    timeout: {
      code: 'Timeout',
      message: `The job on ${item} passed its timeout of ${formatDuration(policy.timeoutMs)}. ${note} ${last?.message ?? 'Find out why it is slow, or raise timeout.'}`,
    },
    waitTimeout: waitTimeoutProblem(policy.waitTimeoutMs, reported(state.waitingFor, state.item).reason, last, note),
    lostTrack: { code: last?.code ?? 'LostTrack', message: `${last?.message} ${note}` },
  };
  const problem = { ...problems[stop.cause], requestId: last?.requestId };
  return { ...jobFacts(state), result: 'gaveUp', problem, unconfirmed };
}

function describeJobEnd({ item, job, doubtful, setback, baseline }: JobState, confirmed: boolean): string {
  if (job && confirmed && finalStatusOf(job) === 'completed') {
    return `Job ${job.id} shows as Completed, but the cancel may have cut it short, so it does not count as a success.`;
  }
  if (job && confirmed) return `Job ${job.id} ended ${job.status}.`;
  const cause = setback ? ` (${setback.problem.code})` : '';
  if (job && item.sharedCapacity) {
    return `Unconfirmed: refresh ${job.id} may still be running. On shared capacity, Power BI's API cannot cancel it.`;
  }
  if (job) return `Unconfirmed${cause}: job ${job.id} may still be running. Cancel it in Fabric.`;
  if (!confirmed && baseline?.accepted)
    return `Unconfirmed${cause}: Fabric accepted a start, but its job was not found. Check in Fabric.`;
  if (!confirmed) return `Unconfirmed${cause}: a start request had no reply, so a job may be running. Check in Fabric.`;
  if (doubtful.length === 0) return 'No job was started.';
  return `Unconfirmed: a start request had no reply, and ${someOf(doubtful)} may be ours, but was left alone. Check in Fabric.`;
}

export function stuckJobWarning({ id, ageMs }: Job, item: Item): string {
  return `Job ${id} has been listed as active on ${describeItem(item)} for ${formatDuration(ageMs ?? 0)}. A refresh is ended at 24 hours, so it is not waited for.`;
}

/** For the page of the job's workflow. */
export function describeOutcome(outcome: JobOutcome, item: Item): string {
  const job = `Job ${outcome.job?.id}`;
  switch (outcome.result) {
    case 'completed':
      return outcome.reused ? `${job} was reused.` : `${job} completed.`;
    case 'failed':
      return `${job} failed. ${describeProblem(explainFailure(item, outcome.job?.failure))}`;
    case 'dropped':
      if (outcome.gaveWay) return "It gave the item to a person's run, during a maintenance window.";
      return `${job} was dropped by Fabric in favour of another.`;
    case 'cancelledByPerson':
      return `${job} was cancelled in Fabric.`;
    case 'stopped':
      return `Cancelled. ${outcome.note}`;
    case 'gaveUp':
      return describeProblem(outcome.problem);
  }
}
