import type { CallResult } from '../../engine/call/call-result.js';
import type { JobList, JobQuery } from '../../engine/job/job.js';
import type { JobState, Stage } from '../../engine/job/job-state.js';
import { expectsToStart, heldBack } from '../../engine/job/permits.js';
import type { Evidence } from '../../engine/job/reuse/rules.js';
import { afterCompare, afterDefine, afterLook } from '../../engine/job/transitions/before-start.js';
import { afterCancel, afterExplain, afterPoll } from '../../engine/job/transitions/following.js';
import { afterSearch, afterStart } from '../../engine/job/transitions/starting.js';
import { activities, callOnce } from '../shared/calls.js';
import { moment } from '../shared/cancellation.js';
import type { Permit } from '../shared/permit.js';
import { endingIfCompleted } from './record-end.js';

/** Makes the one call of a stage, and resolves with the state that follows. */
export async function makeCall(stage: Stage, state: JobState, permit: Permit): Promise<JobState> {
  const toQueue = permit.state?.queue.forJobs && expectsToStart(state) ? permit.request() : undefined;
  const { item, scope, timing, definitionId, idleAt } = state;
  const jobId = state.job?.id ?? '';
  const askedAt = Date.now();
  const usual = { startToCloseTimeout: timing.callMs };
  const list = (summary: string, query?: JobQuery): Promise<CallResult<JobList>> =>
    callOnce(summary, usual, (a) => a.mlvchainListJobs(item, stage === 'look' ? 'look' : 'urgent', query, toQueue));
  switch (stage) {
    case 'define': {
      const wanted = scope.wanted ?? { full: false };
      const result = await callOnce('Find or create the execution definition', usual, (a) =>
        a.mlvchainEnsureDefinition(item, wanted),
      );
      return afterDefine(state, result, moment());
    }
    case 'compare':
      return afterCompare(state, await readEvidence(state), moment());
    case 'look': {
      const after = state.evidence?.last?.job.id;
      return afterLook(
        state,
        await list(
          'See whether another job is running',
          after ? { after, unrelated: state.evidence?.unrelated } : undefined,
        ),
        askedAt,
        moment(),
      );
    }
    case 'start': {
      const { pickUpMs, startMs } = timing;
      const timeouts = { scheduleToStartTimeout: pickUpMs, startToCloseTimeout: startMs };
      const { wanted, ...settings } = scope;
      const launch = { ...settings, definitionId, timeoutMs: state.policy.timeoutMs };
      const reader = state.reads?.length ? { reads: state.reads, runId: state.runId } : undefined;
      const result = await callOnce('Start the job', timeouts, (a) =>
        a.mlvchainStartJob(item, launch, pickUpMs + startMs, reader),
      );
      if (result.kind !== 'ok') return afterStart(state, result, askedAt, moment());
      const { value } = result;
      return typeof value === 'string'
        ? afterStart(state, { ...result, value }, askedAt, moment())
        : heldBack(state, value);
    }
    case 'search':
      return afterSearch(
        state,
        await list('Look for the job whose start had no reply', { since: state.baseline }),
        moment(),
      );
    case 'poll':
      return afterPoll(
        state,
        await callOnce('Poll the job', usual, (a) =>
          a.mlvchainGetJob(item, jobId, endingIfCompleted(state, permit), idleAt),
        ),
        moment(),
      );
    case 'explain':
      return afterExplain(
        state,
        await list('See whether Fabric dropped the job', { overlapping: state.job }),
        moment(),
      );
    case 'cancel': {
      const result = await callOnce('Cancel the job', usual, (a) => a.mlvchainCancelJob(item, jobId));
      return afterCancel(state, result, moment());
    }
  }
}

function readEvidence({ item, scope, reuse, views, reads, runId, timing }: JobState): Promise<Evidence> {
  return activities('Read the last job and the sources', {
    startToCloseTimeout: timing.callMs * 2,
    retry: { maximumAttempts: 1 },
  })
    .mlvchainReadEvidence({ item, scope, reuse, views, reads, runId })
    .catch(() => ({ readings: {}, retryAfterMs: 0 }));
}
