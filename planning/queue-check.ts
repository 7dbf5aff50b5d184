// Whether a queue's tickets still stand. Time alone never frees a lock: a job that nobody follows may still be writing.

import { QueryNotRegisteredError } from '@temporalio/client';
import { showsNoJob } from '../engine/job/job.js';
import type { JobSnapshot } from '../engine/job/job-state.js';
import { mayHaveJob } from '../engine/job/job-state.js';
import { jobFacts } from '../engine/job/outcome.js';
import type { PermitState, QueueAddress, Ticket } from '../engine/queue/line.js';
import { Query } from '../engine/wire-names.js';
import { FabricError } from '../fabric/index.js';
import { recordJob } from '../runs/job-work.js';
import { describeIfFound } from '../runs/listed-run.js';
import { unlessWedged } from '../runs/read-run.js';
import type { Records } from '../runs/records.js';
import { inputOf, lastRunFrom } from '../runs/successive-runs.js';
import { listJobs } from '../tenant/job-list.js';
import type { ReuseAccess } from './evidence.js';

export interface TicketAnswer {
  permit?: PermitState;
  judging?: boolean;
  unsure?: boolean;
}

export interface TicketCheck {
  /** `notTold` holds a permit without having heard so. */
  finding?: 'gone' | 'abandoned' | 'notTold';
  retryAfterMs?: number;
}

const QUERY_MS = 20_000;

export async function checkTicket(
  access: ReuseAccess,
  queue: QueueAddress,
  ticket: Ticket,
  isHolder: boolean,
): Promise<TicketCheck> {
  if (ticket.judging && (await hasYetToHearOfJob(access, ticket))) return {};
  const { permit, judging, unsure } = await ticketsOf(access, ticket.workflowId);
  if (unsure || (ticket.judging && judging)) return {};
  if (permit?.ticketId === ticket.id) return isHolder && !permit.held ? { finding: 'notTold' } : {};
  return isHolder && queue.forJobs && ticket.writes && !ticket.judging
    ? checkAbandoned(access, ticket)
    : { finding: 'gone' };
}

export async function ticketsOf({ client }: Records, workflowId: string): Promise<TicketAnswer> {
  const current = await describeIfFound(client, workflowId);
  if (!current || current.closeTime) return {};
  const handle = client.workflow.getHandle(workflowId);
  return client
    .withDeadline(Date.now() + QUERY_MS, () => handle.query<TicketAnswer>(Query.tickets))
    .catch((error: unknown) => ({ unsure: !(error instanceof QueryNotRegisteredError) }));
}

// A job passes its ticket to its step a moment before the step has its result.
async function hasYetToHearOfJob({ client }: Records, { workflowId, runId }: Ticket): Promise<boolean> {
  const step = await describeIfFound(client, workflowId);
  return !step?.closeTime && (step?.raw.pendingChildren ?? []).some((child) => child.runId === runId);
}

async function checkAbandoned(access: ReuseAccess, { id, workflowId, runId }: Ticket): Promise<TicketCheck> {
  const { client, fabric } = access;
  const last = runId === undefined ? undefined : await lastRunFrom(client, workflowId, runId);
  if (!last) return { finding: 'gone' };
  const handle = client.workflow.getHandle(workflowId, last.runId);
  const snapshot = await handle.query<JobSnapshot>(Query.jobState).catch(unlessWedged);
  const {
    job: state,
    permit,
    startAskedAt,
  } = snapshot ?? ((await inputOf(client, workflowId, last.runId)) as JobSnapshot);
  const wasTerminated = last.status.name === 'TERMINATED';
  // After a reset, its state may be from before the request, and say nothing of the job.
  if (!wasTerminated && (permit?.ticketId !== id || !ticketIsAbandoned(state))) return { finding: 'gone' };
  const endedAt = last.closeTime?.getTime() ?? Date.now();
  if (wasTerminated && (mayHaveJob(state) || startAskedAt !== undefined || permit?.ticketId !== id)) {
    const unseen = {
      ...jobFacts(state),
      startedAt: state.startedAt ?? startAskedAt ?? endedAt,
      result: 'failed',
    } as const;
    await recordJob(access, state, state.outcome ?? unseen);
  }
  try {
    const { jobs } = await listJobs(fabric, state.item, { priority: 'look' });
    return { finding: showsNoJob(jobs, state.job?.id, Date.now() - endedAt, state.timing) ? 'gone' : 'abandoned' };
  } catch (error) {
    if (!(error instanceof FabricError)) throw error;
    // An item that was deleted, or that this identity may not read, would keep its lock for ever.
    return error.kind === 'refused' ? { finding: 'gone' } : { finding: 'abandoned', retryAfterMs: error.retryAfterMs };
  }
}

// A stop that is given up leaves no outcome in the state, so any job that was not seen to end counts.
function ticketIsAbandoned(state: JobSnapshot['job']): boolean {
  return state.outcome ? state.outcome.unconfirmed === true : mayHaveJob(state) || state.doubtful.length > 0;
}
