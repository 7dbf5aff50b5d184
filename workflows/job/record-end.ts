import { workflowInfo } from '@temporalio/workflow';
import type { JobOutcome, JobState } from '../../engine/job/job-state.js';
import { lastMessage, locksForGate } from '../../engine/job/permits.js';
import { ASKING_TEMPORAL, activities } from '../shared/calls.js';
import type { Permit } from '../shared/permit.js';

/** Writes the job to its item's record, and only then lets the queue go on, so that whoever is next finds it there. */
export async function recordEnd(job: JobState, outcome: JobOutcome, permit: Permit): Promise<JobOutcome> {
  const { ticketId, queue, held } = permit.state ?? {};
  if (!outcome.job && !outcome.unconfirmed) {
    await permit.release();
    return outcome;
  }
  await permit.sent();
  const message =
    ticketId && queue
      ? { queue, message: lastMessage(job, outcome, ticketId, workflowInfo().parent?.workflowId) }
      : undefined;
  const { item, scope, views, gates, runId, reuse } = job;
  const write = (): Promise<unknown> =>
    activities("Write the job to its item's record", ASKING_TEMPORAL)
      .mlvchainRecordJob(
        { item, scope, views, gates, runId, reuse, hiddenViews: job.evidence?.missingViews },
        outcome,
        message,
      )
      // A reset fails the activities that were running.
      .catch(write);
  await write();
  return { ...outcome, locked: (held && locksForGate(job, outcome)) || undefined };
}
