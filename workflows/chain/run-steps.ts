import { condition } from '@temporalio/workflow';
import type { ReasonCode } from '../../engine/report/reasons.js';
import { reported } from '../../engine/report/reasons.js';
import { estimates, workBehind } from '../../engine/run/forecast.js';
import { markReadyFrom, spreadCancel } from '../../engine/run/run-events.js';
import { stepOf } from '../../engine/run/run-state.js';
import { hasFailure, hasWorkLeft, stepsToStart } from '../../engine/run/scheduling.js';
import { durationMs } from '../../engine/text/duration.js';
import { ASKING_TEMPORAL, activities } from '../shared/calls.js';
import { wait } from '../shared/cancellation.js';
import type { Prepared } from './preparation.js';
import type { Run } from './run.js';
import { stepStarter } from './step-children.js';
import type { Turn } from './turn.js';

/** Starts each step the moment it is ready and has a slot, until none is left that can run. */
export async function runSteps(run: Run, prepared: Prepared, turn: Turn): Promise<void> {
  const { state } = run;
  const startStep = stepStarter(run, prepared);
  const obstacle = (): ReasonCode | undefined =>
    run.ownership.recovering() ? 'afterReset' : turn.waiting ? 'overlapWait' : undefined;
  const rank = (): ReadonlyMap<string, number> => {
    run.rank ??= workBehind(state.graph, estimates(prepared.steps.keys(), run.usualMs));
    return run.rank;
  };
  run.stepsMayStart = true;

  for (let holdUntil: number | undefined; ; ) {
    while (state.toAccept.length > 0) await acceptSkipped(run, prepared);
    const waitsFor = obstacle();
    const changed = (): boolean => run.changed || run.cancelled() !== state.cancelled || obstacle() !== waitsFor;
    run.changed = false;
    state.cancelled = run.cancelled();
    spreadCancel(state);
    // Requests fold into a queued run until its first step, so no job from before then may serve it.
    if (prepared.plan.queued && !run.startedStep) markReadyFrom(state, Date.now());
    if (!waitsFor) for (const step of stepsToStart(state, rank)) startStep(step);

    if (waitsFor === 'afterReset' || hasWorkLeft(state)) {
      if (holdUntil !== undefined) run.permit.sayHolding(false);
      holdUntil = undefined;
      const code = state.cancelled ? 'runCancelling' : waitsFor;
      run.show(code ? 'waiting' : 'running', reported(code && { code }));
      await condition(changed);
      continue;
    }
    if (state.onFailure !== 'hold' || state.cancelled || !hasFailure(state)) return;
    const begins = holdUntil === undefined;
    holdUntil ??= Date.now() + durationMs(prepared.plan.chain.holdFor);
    if (Date.now() >= holdUntil) return;
    run.show('holding', reported({ code: 'holding', until: holdUntil }));
    if (begins) {
      run.alerts.send('holding');
      run.permit.sayHolding(true);
    }
    await wait(holdUntil - Date.now(), 'holding for an operator: see the User Metadata tab', changed);
  }
}

/** Skipping a step whose gate failed accepts its data, for every chain. */
async function acceptSkipped({ state }: Run, { steps }: Prepared): Promise<void> {
  const [name = ''] = state.toAccept;
  const [step, { gateFailure }] = [steps.get(name), stepOf(state, name)];
  const accepting =
    step &&
    activities(`Accept the data of ${name}`, ASKING_TEMPORAL).mlvchainAccept(step.item.itemId, {
      views: step.views,
      seen: gateFailure,
    });
  // A reset fails the activities that were running.
  const [{ status }] = await Promise.allSettled([accepting]);
  if (status === 'fulfilled') state.toAccept.shift();
}
