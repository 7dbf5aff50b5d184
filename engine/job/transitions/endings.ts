// The ways in which a call fails or a job ends, at any stage.

import type { CallFailure, Moment } from '../../call/call-result.js';
import { afterFailure } from '../../call/retrying.js';
import { KINDS } from '../../plan/chain.js';
import type { Problem } from '../../report/report.js';
import type { JobState } from '../job-state.js';
import { jobFacts, stoppedOutcome } from '../outcome.js';

export function failed(state: JobState, failure: CallFailure, at: Moment): JobState {
  return afterFailure(state, failure, { bounds: state.policy, polling: state.stage === 'poll' }, at);
}

export function ended(state: JobState, result: 'completed' | 'failed' | 'dropped' | 'cancelledByPerson'): JobState {
  return { ...state, outcome: { ...jobFacts(state), result } };
}

export function gaveUp(state: JobState, problem: Problem, unconfirmed?: boolean): JobState {
  return { ...state, outcome: { ...jobFacts(state), result: 'gaveUp', problem, unconfirmed } };
}

export function stopped(state: JobState, confirmed: boolean): JobState {
  return { ...state, outcome: stoppedOutcome(state, confirmed) };
}

// When in doubt, such a job is not started again.
export function runsOnlyOnce({ item, policy }: JobState): boolean {
  return !KINDS[item.kind].safeToRepeat && policy.attempts === 1;
}
