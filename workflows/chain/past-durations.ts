import { condition } from '@temporalio/workflow';
import type { ResolvedStep } from '../../engine/job/resolved-step.js';
import { widthBound } from '../../engine/plan/graph.js';
import { stepOf } from '../../engine/run/run-state.js';
import * as replay from '../replay/index.js';
import { activities } from '../shared/calls.js';
import { wait } from '../shared/cancellation.js';
import type { Prepared } from './preparation.js';
import type { Run } from './run.js';

const BATCH = 50;
const MAX_ROUNDS = 60;
const MIN_PAUSE_MS = 30_000;

/**
 * Reads how long each step usually takes. If steps can outnumber slots, they must be ranked before any starts: it then
 * resolves when the request budget has given all it can for now. The rest is read while the run goes on.
 */
export async function readPastDurations(run: Run, { plan, steps }: Prepared): Promise<void> {
  const isPending = ({ name }: ResolvedStep): boolean => stepOf(run.state, name).report.status === 'pending';
  let unknown = [...steps.values()].filter((step) => isPending(step) && !step.table);
  const over = (): boolean => run.cancelled() || run.state.closed;
  const options = { startToCloseTimeout: plan.timing.callMs, retry: { maximumAttempts: 1 } };

  /** Resolves with how long to wait before going on, or 0 when there is no more to read. */
  async function readOn(): Promise<number> {
    while (unknown.length > 0 && !over()) {
      const batch = unknown.splice(0, BATCH);
      // Ranking is a nicety, so a failure only leaves these steps to go by depth.
      const results = await activities('Read past durations', options)
        .mlvchainRecallDurations(batch.map(({ item }) => item))
        .catch(() => []);
      let waitMs = 0;
      for (const [index, step] of batch.entries()) {
        const result = results[index] ?? { usualMs: null };
        if ('waitMs' in result) {
          waitMs = Math.max(waitMs, result.waitMs, MIN_PAUSE_MS);
          unknown.push(step);
        } else if (result.usualMs !== null) run.usualMs.set(step.name, result.usualMs);
      }
      run.rank = undefined;
      if (waitMs > 0) return waitMs;
    }
    return 0;
  }

  async function readRest(firstWaitMs: number): Promise<void> {
    // Polls can take all of the budget for days, and the chain's history is finite.
    for (let waitMs = firstWaitMs, round = 1; waitMs > 0 && round <= MAX_ROUNDS; waitMs = await readOn(), round++) {
      await wait(waitMs, 'until the request budget has room for more past durations', over);
      unknown = unknown.filter(isPending);
    }
  }

  // One step's past would otherwise stand for all. While no step has one there is no forecast, and nothing is read.
  async function readForForecast(): Promise<void> {
    await condition(() => run.usualMs.size > 0 || over());
    unknown = unknown.filter(isPending);
    await readRest(await readOn());
  }

  const mustRank = Math.min(unknown.length, widthBound(run.state.graph)) > run.state.concurrency;
  if (mustRank) void readRest(await readOn());
  else if (!replay.isRunOf01(run)) void readForForecast();
}
