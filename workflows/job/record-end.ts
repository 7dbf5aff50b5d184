// A job is written to its item's record, and only then is the queue told, so that whoever is next finds it there.

import { workflowInfo } from '@temporalio/workflow';
import type { JobEnding } from '../../activities/records.js';
import type { JobOutcome, JobState } from '../../engine/job/job-state.js';
import { jobFacts } from '../../engine/job/outcome.js';
import { lastMessage, locksForGate } from '../../engine/job/permits.js';
import { firstChangeIn } from '../../engine/job/reuse/decide.js';
import { ASKING_TEMPORAL, activities } from '../shared/calls.js';
import type { Permit } from '../shared/permit.js';

export async function recordEnd(job: JobState, outcome: JobOutcome, permit: Permit): Promise<JobOutcome> {
  if (!outcome.job && !outcome.unconfirmed) {
    await permit.release();
    return outcome;
  }
  const write = (): Promise<unknown> =>
    activities("Write the job to its item's record", ASKING_TEMPORAL)
      .mlvchainRecordJob(endingOf(job, outcome, permit))
      // A reset fails the activities that were running.
      .catch(write);
  if (!job.job?.recorded) await permit.sent().then(write);
  // The versions can be many, and only the record needs them.
  return { ...outcome, versions: undefined, locked: (permit.held && locksForGate(job, outcome)) || undefined };
}

/** For a poll to write if it finds the job completed. Not with versions, which would swell the history of every poll. */
export function endingIfCompleted(job: JobState, permit: Permit): JobEnding | undefined {
  if (job.evidence || job.stop || !permit.state?.queue.forJobs) return undefined;
  return endingOf(job, { ...jobFacts(job), result: 'completed' }, permit);
}

function endingOf(job: JobState, outcome: JobOutcome, { state }: Permit): JobEnding {
  const { item, scope, views, gates, runId, reuse, evidence, inputs, definitionId } = job;
  const stepId = workflowInfo().parent?.workflowId;
  const firstChanges = job.firstChanges ?? (evidence && firstChangeIn(evidence));
  return {
    work: {
      item,
      scope,
      views,
      gates,
      runId,
      reuse,
      inputs,
      firstChanges,
      definitionId,
      step: job.request?.name,
      hiddenViews: evidence?.missingViews,
    },
    outcome,
    toQueue: state?.ticketId
      ? { queue: state.queue, message: lastMessage(job, outcome, state.ticketId, stepId) }
      : undefined,
  };
}
