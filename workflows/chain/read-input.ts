import { ActivityFailure, ApplicationFailure, workflowInfo } from '@temporalio/workflow';
import type { InputKind, InputResult, RunPlan } from '../../engine/run/run-plan.js';
import { FailureType, Memo, WATCH_INPUT_MS } from '../../engine/wire-names.js';
import { activities, wasNeverPickedUp } from '../shared/calls.js';
import { origin, runTime } from './origin.js';
import type { Run } from './run.js';

export const READING = {
  startToCloseTimeout: '30s',
  retry: { maximumAttempts: 10, nonRetryableErrorTypes: ['NotFoundError'] },
};

/** Has an activity read and check the run's input. Throws if that is refused. A start that is passed over has no plan. */
export async function readPlan(run: Run, as: InputKind): Promise<RunPlan | undefined> {
  const result = await readInput(run.request, as);
  if ('repeat' in result) {
    run.request = result.repeat;
    return readPlan(run, as);
  }
  run.facts = result.facts;
  if (!('invalid' in result || 'passedOver' in result)) return result;
  if (run.facts) Object.assign(run, { chain: run.facts.label.chain, target: run.facts.label.target });
  if ('invalid' in result) throw refusal(result.invalid);
  return undefined;
}

export function refusal(message: string): ApplicationFailure {
  return ApplicationFailure.nonRetryable(message, FailureType.InvalidChain);
}

/** True for a refusal that the command which started the run will print, such as that of a mistyped name. */
export function isSeenByStarter({ facts, state }: Run, error: unknown): boolean {
  if (!facts || !(error instanceof ApplicationFailure) || error.type !== FailureType.InvalidChain) return false;
  const watched = workflowInfo().memo?.[Memo.watched];
  const whileReading = state.steps.size === 0 && Date.now() - workflowInfo().startTime.getTime() < WATCH_INPUT_MS;
  return watched === 'run' || (watched === 'input' && whileReading);
}

// A worker with no activities at all never polls for them. Two timeouts in a row tell that from an outage, since a
// worker was there to run the workflow in between.
async function readInput(input: unknown, as: InputKind, tries = 2): Promise<InputResult> {
  try {
    return await activities('Read and check the chain', { ...READING, scheduleToStartTimeout: '1m' }).mlvchainReadInput(
      input,
      as,
      runTime(),
      origin(),
    );
  } catch (error) {
    if (!(error instanceof ActivityFailure)) throw error;
    if (wasNeverPickedUp(error) && tries > 1) return readInput(input, as, tries - 1);
    const unknown = error.cause instanceof ApplicationFailure && error.cause.type === 'NotFoundError';
    if (!unknown && !wasNeverPickedUp(error)) throw error;
    const message =
      "No worker on this task queue ran mlvchain's activities. Add `plugins: [mlvchainPlugin()]` to the worker that has its workflows, or see that it has a free slot.";
    throw ApplicationFailure.nonRetryable(message, FailureType.ActivitiesMissing);
  }
}
