import { ChildWorkflowFailure, getExternalWorkflowHandle, workflowInfo } from '@temporalio/workflow';
import type { JobSnapshot } from '../../engine/job/job-state.js';
import { newJob } from '../../engine/job/job-state.js';
import { describeReason } from '../../engine/report/reasons.js';
import { afterOthersJob, afterOwnJob, timeNotWaiting } from '../../engine/step/job-phase.js';
import type { StepState, StepTransition } from '../../engine/step/step-state.js';
import { failedStep, waitedTooLong } from '../../engine/step/step-state.js';
import { InternalFailureType, Memo, WorkflowType } from '../../engine/wire-names.js';
import type { fabricRefreshJob, JobResult } from '../job/job.js';
import * as replay from '../replay/index.js';
import { activities } from '../shared/calls.js';
import { moment } from '../shared/cancellation.js';
import { ChildLostError, failureDetail, tryChild } from '../shared/children.js';
import { awaitRelease } from '../shared/id-lock.js';
import { recheckSignal } from '../shared/messages.js';
import { reportProgress } from '../shared/progress.js';
import type { StepContext } from './context.js';

const MAX_RECHECK_MS = 5 * 60_000;
const RECHECK_HOLDER_MS = 60_000;

/** Runs a job or, if another step has the item's lock, waits for that step's job. */
export async function getJob(state: StepState, context: StepContext): Promise<StepTransition> {
  return (await runOwnJob(state, context)) ?? (await awaitOthersJob(state, context));
}

async function runOwnJob(state: StepState, context: StepContext): Promise<StepTransition | undefined> {
  const { reporting, cancelled, ownership } = context;
  const workflowId = state.jobOwnerId;
  const job = newJob(state.step, state.timing, state, Date.now());
  const summary = `${state.step.item.name}, attempt ${state.attempts + 1}`;
  const options = { workflowId, summary, isLock: true, stopWhen: cancelled, ownership, memo: { [Memo.queued]: true } };
  const input = { job, reporting, waiters: [], version: 3 };
  const child = await tryChild<typeof fabricRefreshJob>(WorkflowType.job, input, options);
  if (!child) return undefined;
  let result: JobResult | undefined;
  try {
    result = await child.result;
  } catch (error) {
    if (!(error instanceof ChildWorkflowFailure || error instanceof ChildLostError)) throw error;
    result = failureDetail<JobResult>(error, InternalFailureType.JobFailed);
  }
  if (!result) {
    if (!replay.isStepOf02(state.step)) await askQueueToCheck(state);
    const message = `Workflow ${workflowId} was ended from outside, so its job may still be running. Check in Fabric.`;
    return { outcome: { ...failedStep(state, { code: 'JobWorkflowEnded', message }), unconfirmed: true } };
  }
  Object.assign(reporting, result.reporting);
  // A cancel that came from elsewhere, such as the UI, also ends this step as cancelled.
  return afterOwnJob(state, result.outcome, moment());
}

async function awaitOthersJob(from: StepState, { reporting, cancelled }: StepContext): Promise<StepTransition> {
  const reason = { code: 'otherStep' } as const;
  const since = Date.now();
  let freeTime = { ms: 0, goesOn: false, at: since };
  reportProgress(reporting, from.step.item, reason);
  const release = await awaitRelease(from.jobOwnerId, {
    why: describeReason(reason, from.step.item),
    maxRecheckMs: MAX_RECHECK_MS,
    deadline: from.waitDeadline,
    request: from.step.request,
    until: () => cancelled() || workflowInfo().continueAsNewSuggested,
    async extend() {
      const holder = replay.timesOutBehindSharedJob() ? undefined : await readHolder(from);
      if (holder) freeTime = { ...timeNotWaiting(from, holder, since, Date.now()), at: Date.now() };
      return freeTime.goesOn ? Date.now() + RECHECK_HOLDER_MS : from.waitDeadline + freeTime.ms;
    },
  });
  const queuedMs = Math.min(release?.outcome?.queuedMs ?? 0, Date.now() - since);
  const freeMs = freeTime.ms + (freeTime.goesOn ? Date.now() - freeTime.at : 0);
  const state = { ...from, waitDeadline: from.waitDeadline + Math.max(freeMs, queuedMs) };
  if (release?.outcome) return afterOthersJob(state, release.outcome, moment());
  const overdue = Date.now() >= state.waitDeadline && !cancelled() && !freeTime.goesOn;
  return overdue ? { outcome: waitedTooLong(state, reason) } : { state };
}

function readHolder({ jobOwnerId }: StepState): Promise<JobSnapshot | undefined> {
  const asking = { startToCloseTimeout: '30s', retry: { maximumAttempts: 3 } } as const;
  return activities("See how the other step's job stands", asking)
    .mlvchainReadJobState(jobOwnerId)
    .catch(() => undefined);
}

// It would otherwise learn only at its next check that the job's workflow has gone.
function askQueueToCheck({ step }: StepState): Promise<unknown> {
  return Promise.allSettled([
    step.request && getExternalWorkflowHandle(step.request.queue.workflowId).signal(recheckSignal),
  ]);
}
