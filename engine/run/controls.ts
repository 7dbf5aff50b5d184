// What an operator may do to an open run.

import { sameNames, suggestion } from '../plan/names.js';
import { describeReason, reported } from '../report/reasons.js';
import { isoTime } from '../text/duration.js';
import { cut } from '../text/text.js';
import type { Control } from '../wire-names.js';
import { markSkipped, revokeAcceptance } from './run-events.js';
import { blocksDependents, dropIndex, isUnsuccessful, type RunState, stepOf, stepsBelow } from './run-state.js';
import { haltReason } from './scheduling.js';
import { upstreams } from './upstreams.js';

/** Either the reason why not, or the change to make. Checking changes nothing, so a validator can call it. */
export type ControlDecision = { refusal: string } | { apply: (now: number) => void };

export function decideControl(run: RunState, control: Control, argument: unknown): ControlDecision {
  if (run.closed || run.cancelled) return { refusal: 'The run is ending. Once it has ended, rerun it.' };
  if (control === 'pause' || control === 'resume') return decidePause(run, control === 'pause', argument, 'run');
  if (run.steps.size === 0) return { refusal: 'The run has not read its chain yet. Try again in a moment.' };
  if (typeof argument !== 'string' && typeof argument !== 'number') {
    return { refusal: `Give the step's name in quotes, such as "${run.order[0]}".` };
  }
  const wanted = cut(String(argument), 100);
  const [name, other] = sameNames(wanted, run.order);
  if (name === undefined || other !== undefined) {
    return { refusal: `There is no step "${wanted}". ${suggestion(wanted, run.order)}` };
  }
  const decision = { retryStep, skipStep, cancelStep }[control](run, name);
  if ('refusal' in decision) return decision;
  return {
    apply(now) {
      decision.apply(now);
      dropIndex(run);
    },
  };
}

/** With `{ all: true }` it is part of a pause of everything, whose resume leaves other pauses alone. */
export function decidePause(
  state: { paused?: boolean; pausedWithAll?: boolean },
  paused: boolean,
  argument: unknown,
  noun: string,
): ControlDecision {
  if (Boolean(state.paused) === paused)
    return { refusal: paused ? `The ${noun} is already paused.` : `The ${noun} is not paused.` };
  const withAll = Object(argument).all === true;
  if (withAll && !paused && !state.pausedWithAll) return { refusal: `The ${noun} was paused by itself, and stays so.` };
  return { apply: () => Object.assign(state, { paused, pausedWithAll: paused && withAll }) };
}

function retryStep(run: RunState, name: string): ControlDecision {
  const step = stepOf(run, name);
  const { status } = step.report;
  if (!isUnsuccessful(step)) {
    const { blockedBy } = upstreams(run).get(name) ?? {};
    if (status === 'pending' && blockedBy) return { refusal: `"${name}" is blocked. Retry "${blockedBy}" to free it.` };
    return { refusal: `Only a failed or cancelled step can be retried, and "${name}" is ${stateOf(run, name)}.` };
  }
  const wentOn = wentOnWithout(run, name);
  if (wentOn.refusal) return { refusal: wentOn.refusal };
  const started = [...stepsBelow(run, name)].find(
    (below) => !wentOn.steps.includes(below) && stepOf(run, below).report.startedAt !== undefined,
  );
  if (started) {
    return {
      refusal: `"${started}" has started without "${name}", and would be left stale. Rerun the run once it has ended.`,
    };
  }
  return (
    refusalWhileCancelling(run) ?? {
      apply(now) {
        putBack(run, [name, ...wentOn.steps], now);
        // What was refreshed before this step is redone cannot stand, nor can an acceptance of its earlier failure.
        for (const below of stepsBelow(run, name)) {
          Object.assign(stepOf(run, below), { refreshed: undefined, acceptsFailure: undefined });
        }
      },
    }
  );
}

/** The steps below that have run without some of this one's views or tables. A repair gives them another turn. */
function wentOnWithout(run: RunState, name: string): { steps: string[]; refusal?: string } {
  const step = stepOf(run, name);
  const isPartial = step.report.views || (step.output?.writes?.length && blocksDependents(step));
  const steps = isPartial ? [...stepsBelow(run, name)].filter((below) => stepOf(run, below).report.startedAt) : [];
  const running = steps.find((below) => stepOf(run, below).active);
  return {
    steps,
    refusal: running && `"${running}" is going on with what does not read "${name}". Try again once it has ended.`,
  };
}

/** A typed step that succeeded read nothing of what failed, and stays. A derived one looks again, and syncs again. */
function putBack(run: RunState, names: string[], now: number): void {
  for (const step of names.map((name) => stepOf(run, name))) {
    const failedBefore = isUnsuccessful(step);
    if (!failedBefore && !(step.isDerived && step.report.status === 'succeeded')) continue;
    const { attempts, optional, url, fingerprint, unconfirmed } = step.report;
    const report = { status: 'pending', attempts, optional, url, fingerprint, unconfirmed } as const;
    Object.assign(step, { report, changedAt: now, cancel: undefined, earlierAttempts: attempts, failedBefore });
  }
}

function skipStep(run: RunState, name: string): ControlDecision {
  const step = stepOf(run, name);
  if (step.active) return { refusal: `"${name}" is running. Cancel it first, then skip it.` };
  if (step.unconfirmed) {
    const check = 'It can be skipped as soon as Fabric lists no active job on its item. Cancel that job in Fabric';
    return { refusal: `A job of "${name}" may still be writing. ${check}, or retry the step, which waits for it.` };
  }
  if (step.report.status !== 'pending' && !isUnsuccessful(step)) {
    return { refusal: `"${name}" has already ended as ${step.report.status}.` };
  }
  const wentOn = wentOnWithout(run, name);
  if (wentOn.refusal) return { refusal: wentOn.refusal };
  const { blockedBy, blockedAbove } = upstreams(run).get(name) ?? {};
  if (blockedAbove)
    return { refusal: `"${blockedAbove}" above it is blocked too. Skip that first, or repair "${blockedBy}".` };
  return (
    refusalWhileCancelling(run) ?? {
      apply(now) {
        Object.assign(step, { changedAt: now, acceptsFailure: blockedBy !== undefined });
        run.anyAccepted ||= step.acceptsFailure;
        if (step.gateFailure && step.report.status === 'failed') run.toAccept.push(name);
        putBack(
          run,
          wentOn.steps.filter((below) => ['blocked', 'succeeded'].includes(stepOf(run, below).report.status)),
          now,
        );
        markSkipped(run, name, 'operatorSkipped');
      },
    }
  );
}

function cancelStep(run: RunState, name: string): ControlDecision {
  const step = stepOf(run, name);
  if (!step.active && step.report.status !== 'pending') {
    return { refusal: `"${name}" has already ended as ${step.report.status}.` };
  }
  if (step.cancel) return { refusal: `"${name}" is already being cancelled.` };
  return {
    apply(now) {
      const reason = { code: 'operatorCancelled' } as const;
      step.cancel = { byRun: false, reason };
      if (step.active) return;
      step.changedAt = now;
      step.report = { ...step.report, status: 'cancelled', ...reported(reason), endedAt: isoTime(now) };
      revokeAcceptance(run, name);
    },
  };
}

// Its other steps are being cancelled, so lifting the failure would leave a run that succeeds without them.
function refusalWhileCancelling(run: RunState): ControlDecision | undefined {
  const halt = run.onFailure === 'cancel' && haltReason(run);
  return halt ? { refusal: `${describeReason(halt)} Rerun it once it has ended.` } : undefined;
}

function stateOf(run: RunState, name: string): string {
  const { active, report } = stepOf(run, name);
  return active ? 'still running' : report.status;
}
