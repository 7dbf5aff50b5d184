import { ApplicationFailure, setHandler, workflowInfo } from '@temporalio/workflow';
import { median } from '../../engine/call/pacing.js';
import { afterWait } from '../../engine/call/retrying.js';
import { STAMP } from '../../engine/format.js';
import type { JobOutcome, JobState } from '../../engine/job/job-state.js';
import { describeOutcome } from '../../engine/job/outcome.js';
import { afterLine, capacityFullForMs, gaveWay, keepsPermit } from '../../engine/job/permits.js';
import { requestStop } from '../../engine/job/transitions/following.js';
import { nextJobAction } from '../../engine/job/transitions/next-action.js';
import { afterTakeOver } from '../../engine/job/transitions/starting.js';
import type { PermitState } from '../../engine/queue/line.js';
import { reasonInLine } from '../../engine/report/reasons.js';
import type { StepProgress } from '../../engine/step/progress.js';
import { InternalFailureType } from '../../engine/wire-names.js';
import * as replay from '../replay/moves.js';
import { ASKING_TEMPORAL, activities } from '../shared/calls.js';
import { moment, wait, withCancelFlag } from '../shared/cancellation.js';
import { cancelledOrStopped } from '../shared/children.js';
import { continueWith } from '../shared/format.js';
import { acceptWaiters } from '../shared/id-lock.js';
import { INTERNAL, jobStateQuery } from '../shared/messages.js';
import { Ownership, SLOW_CHECK_MS } from '../shared/ownership.js';
import { Permit } from '../shared/permit.js';
import type { Reporting } from '../shared/progress.js';
import { reportProgress, showDetails } from '../shared/progress.js';
import { recordEnd } from './record-end.js';
import { makeCall } from './stage-calls.js';

const MAX_REMINDER_MS = 5 * 60_000;

interface JobInput {
  job: JobState;
  reporting: Reporting;
  waiters: string[];
  version?: number;
  permit?: PermitState;
  /** When the latest of its waiters that a person started was started. */
  personWaitsAt?: number;
}

export interface JobResult {
  outcome: JobOutcome;
  reporting: Reporting;
}

/** Internal. Sees one Fabric job from before its start to its end. Its workflow id is the item's lock. */
export function fabricRefreshJob(input: JobInput): Promise<JobResult> {
  return withCancelFlag(async (cancelRequested) => {
    const { reporting, waiters } = input;
    const ownership = new Ownership({ hasOwner: true, everyMs: replay.isJobOf01(input) ? undefined : SLOW_CHECK_MS });
    const cancelled = cancelledOrStopped(cancelRequested, ownership);
    const begun = replay.upgradeJobInput(input);
    let { job } = begun;
    const permit = new Permit(
      begun.permit,
      () => ownership.unsure() || ownership.predecessor !== undefined,
      () => ownership.recovering() || ownership.predecessor !== undefined,
    );
    let { personWaitsAt = 0 } = input;
    const lock = acceptWaiters(waiters, ({ priority, byPersonAt }) => {
      permit.raisePriority(Number(priority));
      personWaitsAt = Math.max(personWaitsAt, Number(byPersonAt) || 0);
    });
    const mustGiveWay = (): boolean =>
      !permit.held && personWaitsAt >= (permit.state?.standing?.windowSince ?? Number.NaN);
    let startAskedAt: number | undefined;
    setHandler(jobStateQuery, () => ({ job, startAskedAt, permit: permit.state }), INTERNAL);
    replay.joinQueueWhenAsked(permit, () => ({ job, startAskedAt }));
    const interrupted = (): boolean => (cancelled() && !job.stop) || ownership.recovering();
    for (;;) {
      if (ownership.recovering()) await ownership.recovered();
      if (ownership.predecessor) job = await takeOver(ownership, permit);
      if (cancelled()) job = requestStop(job, 'cancel', Date.now());
      const action = nextJobAction(job, Date.now());
      if (permit.state?.ticketId && (!keepsPermit(job, action) || replay.releasesAtEnd(permit, job, action)))
        await permit.release(capacityFullForMs(job));
      if (action.do === 'finish') {
        const outcome = replay.keepsNoRecord(input) ? action.outcome : await recordEnd(job, action.outcome, permit);
        await lock.release(outcome);
        return finish({ outcome, reporting }, input);
      }
      // The state holds the deadlines and any cancel request, so the next run loses neither.
      if (workflowInfo().continueAsNewSuggested) {
        if (permit.state) await permit.sent();
        await continueWith({ ...input, job, permit: permit.state, personWaitsAt });
      }

      if (action.do === 'stop') job = requestStop(job, action.cause, Date.now());
      else if (action.do === 'wait') {
        reportProgress(reporting, job.item, job.waitingFor, progressOf(job));
        if (await wait(action.ms, action.why, interrupted)) job = afterWait(job);
      } else if (action.do === 'start' && permit.state && (!permit.held || permit.state.waitingSince)) {
        job = await waitInLine(job, permit, reporting, () => interrupted() || mustGiveWay());
        if (mustGiveWay()) job = gaveWay(job, Date.now() - (permit.state.waitingSince ?? Date.now()));
      } else {
        startAskedAt = action.do === 'start' ? Date.now() : undefined;
        job = await makeCall(action.do, job, permit);
        startAskedAt = undefined;
      }
    }
  });
}

async function waitInLine(
  job: JobState,
  permit: Permit,
  reporting: Reporting,
  interrupted: () => boolean,
): Promise<JobState> {
  await permit.acquire({
    until: () => interrupted() || workflowInfo().continueAsNewSuggested,
    show: (standing) => reportProgress(reporting, job.item, reasonInLine(standing), progressOf(job)),
    maxPauseMs: MAX_REMINDER_MS,
  });
  const { standing, waitingSince = Date.now() } = permit.state ?? {};
  // One that was only interrupted comes back here, and its time is counted then.
  if (!permit.state?.held) return job;
  permit.state.waitingSince = undefined;
  return afterLine(job, Date.now() - waitingSince, standing !== undefined);
}

/** A reset cannot undo a job in Fabric, so the workflow goes on from where the one that it terminated had got to. */
async function takeOver(ownership: Ownership, permit: Permit): Promise<JobState> {
  const snapshot = await activities('Take over from the workflow that the reset ended', ASKING_TEMPORAL)
    .mlvchainReadJobState(workflowInfo().workflowId, ownership.predecessor)
    .catch(() => undefined);
  if (!snapshot) return takeOver(ownership, permit);
  ownership.predecessor = undefined;
  permit.state = snapshot.permit;
  return afterTakeOver({ ...snapshot, job: replay.upgradeJobInput(snapshot).job }, moment());
}

function finish(result: JobResult, input: JobInput): JobResult {
  const summary = describeOutcome(result.outcome, input.job.item);
  showDetails(result.reporting, summary);
  if (result.outcome.result === 'completed' || replay.isJobOf01(input)) return { ...result, ...STAMP };
  throw ApplicationFailure.nonRetryable(summary, InternalFailureType.JobFailed, { ...result, ...STAMP });
}

function progressOf({ job, startedAt, pastMs }: JobState): Pick<StepProgress, 'jobId' | 'usualMs' | 'expectedEndAt'> {
  const usualMs = median(pastMs);
  return {
    jobId: job?.id,
    usualMs,
    expectedEndAt: usualMs === undefined ? undefined : (startedAt ?? Date.now()) + usualMs,
  };
}
