// A job that began on an earlier release is in its capacity's queue, or in none, until today's queue calls it over.

import { defineSignal, setHandler, uuid4, workflowInfo } from '@temporalio/workflow';
import type { JobState } from '../../engine/job/job-state.js';
import { mayHaveJob } from '../../engine/job/job-state.js';
import type { JobAction } from '../../engine/job/transitions/next-action.js';
import type { PermitState } from '../../engine/queue/line.js';
import { upgradeRequest, type WorkOf02 } from '../../engine/replay/queues.js';
import { upgradeJob } from '../../engine/replay/reasons.js';
import { Signal } from '../../engine/wire-names.js';
import { INTERNAL } from '../shared/messages.js';
import type { Permit } from '../shared/permit.js';

interface Input {
  job: JobState & WorkOf02;
  version?: number;
  permit?: PermitState;
}

export function upgradeJobInput({ job, version = 1, permit }: Input): { job: JobState; permit?: PermitState } {
  const upgraded = upgradeRequest(upgradeJob(job), workflowInfo().workflowId);
  const request = version < 3 ? job.line : upgraded.request;
  return { job: upgraded, permit: permit ?? (request && { ...request }) };
}

export function joinQueueWhenAsked(permit: Permit, current: () => { job: JobState; startAskedAt?: number }): void {
  const join = (): void => {
    const { job, startAskedAt } = current();
    const { ticketId, askedAt = Date.now(), waitingSince, queue } = permit.state ?? {};
    if (queue?.forJobs || !job.request) return;
    const held = mayHaveJob(job) || startAskedAt !== undefined || permit.held;
    void permit.release();
    // In place, since a wait in line holds on to this object.
    permit.state = Object.assign(permit.state ?? {}, job.request, { askedAt, waitingSince, held });
    if (held || ticketId) permit.state.ticketId = uuid4();
  };
  setHandler(defineSignal(Signal.joinQueue), join, INTERNAL);
}

/** In its capacity's queue, a job gave its permit back as soon as Fabric had ended it, or was in doubt. */
export function releasesAtEnd({ state }: Permit, job: JobState, action: JobAction): boolean {
  const waitsInDoubt = action.do === 'wait' && !mayHaveJob(job);
  return !state?.queue.forJobs && (action.do === 'finish' || job.stage === 'explain' || waitsInDoubt);
}
