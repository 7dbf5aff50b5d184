// What a step does about views that a gate, or a failed job, holds back.

import type { HeldBack, Read } from '../job/resolved-step.js';
import { inFull } from '../job/resolved-step.js';
import type { StepState, StepTransition } from './step-state.js';
import { blockedStep } from './step-state.js';

export function viewsToCheck({ step, mayNeedFull }: StepState): Read[] {
  return mayNeedFull ? [{ item: step.item, views: step.views }] : (step.reads ?? []);
}

export function afterHolds({ mayNeedFull, readsUnchecked, ...state }: StepState, held: HeldBack | null): StepState {
  if (mayNeedFull)
    return held?.needsFull ? { ...state, step: { ...state.step, scope: inFull(state.step.scope) } } : state;
  // A job of its own would be held back too, and that path says why.
  return held ? { ...state, refreshed: undefined, attempts: state.attempts - 1 } : state;
}

/** A gate with no verdict is judged again, once, before the step gives up. */
export function afterHeldBack(state: StepState, held: HeldBack): StepTransition {
  const toJudge = held.unjudged.filter(({ job }) => !state.judgedAbove?.includes(job.id));
  return toJudge.length > 0 ? { state: { ...state, toJudge } } : { outcome: blockedStep(state, held) };
}

/** The sync and the gate of a job above, as a step of their own. It has one try, since its own step has had them all. */
export function nextGateAbove(state: StepState, now: number): { judging: StepState; after: StepState } {
  const [first, ...toJudge] = state.toJudge ?? [];
  if (!first) throw new Error('No gate is left to judge.');
  const { item, job, views, gates } = first;
  const { timing, jobOwnerId, readyAt, notBefore, step } = state;
  const policy = { ...step.policy, attempts: 1 };
  // A derived step comes here without having waited for a lock, so that job's own step may still be waiting for metrics.
  const endedAt = step.derived ? Math.min(Date.parse(job.endedAt ?? '') || 0, now) : 0;
  return {
    judging: {
      ...{ timing, jobOwnerId, readyAt, notBefore, attempts: 0, misses: 0 },
      step: { name: step.name, item, scope: {}, policy, views, gates, syncSqlEndpoint: true },
      waitDeadline: Math.min(state.waitDeadline, now + timing.patienceMs),
      refreshed: { job },
      gate: { giveUpAt: Math.max(now, endedAt + timing.patienceMs) },
    },
    after: { ...state, toJudge, judgedAbove: [...(state.judgedAbove ?? []), job.id] },
  };
}
