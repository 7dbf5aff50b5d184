import { workflowInfo } from '@temporalio/workflow';
import type { Standing } from '../../engine/queue/line.js';
import { describeReason, reasonInLine, reported } from '../../engine/report/reasons.js';
import { skipPending } from '../../engine/run/run-events.js';
import type { RunPlan } from '../../engine/run/run-plan.js';
import { chainQueueId, jobQueueId, turnWorkflowId, WorkflowType } from '../../engine/wire-names.js';
import * as replay from '../replay/index.js';
import { tryChild } from '../shared/children.js';
import { awaitRelease } from '../shared/id-lock.js';
import type { fabricRefreshTurn } from '../turn.js';
import type { Run } from './run.js';

const MAX_RECHECK_MS = 30 * 60_000;
const OWNER_CHECK_MS = 60_000;

/** A run's turn at its chain and target, which keeps other runs out. */
export class Turn {
  /** The run must start no step. */
  waiting = false;
  /** Another run has the turn, and `overlap` is `skip`. */
  skipped = false;
  #released = false;
  #ended: Promise<unknown> = Promise.resolve();
  readonly #run: Run;
  readonly #plan: RunPlan;

  /** It joins the line at once, so that runs stand in the order of their starts however long their lookups take. */
  constructor(run: Run, plan: RunPlan) {
    this.#run = run;
    this.#plan = plan;
    const { chain, target, taskQueue, priority = 0, dryRun } = plan;
    if (replay.isRunOf01(run) || chain.overlap !== 'wait' || dryRun) return;
    const { workflowId: name, startTime } = workflowInfo();
    const queue = { workflowId: chainQueueId(taskQueue, chain.name, target) };
    run.permit.state = { queue, name, priority, askedAt: startTime.getTime() };
    run.permit.ask();
  }

  /** Resolves once the run has its turn, is to be skipped, or was cancelled. */
  async take(): Promise<void> {
    const run = this.#run;
    const { chain, target, taskQueue } = this.#plan;
    const { ownership, permit } = run;
    const workflowId = turnWorkflowId(taskQueue, chain.name, target);
    const summary = '(keeps other runs of this chain out)';
    const options = { workflowId, summary, isLock: true, stopWhen: () => this.#released, ownership };
    const givenUp = (): boolean => run.cancelled() || this.#released;
    const reason = { code: 'overlapWait' } as const;
    this.waiting = true;
    // The line gives the order. The turn is still taken, since runs under `skip` know only that.
    if (permit.state) {
      const show = (standing: Standing): void => run.show('waiting', reported({ ...reason, standing }));
      await permit.acquire({ until: givenUp, show, maxPauseMs: MAX_RECHECK_MS });
    }
    while (!givenUp()) {
      // After a reset, the turn may still be held for the run that the reset ended.
      if (ownership.recovering()) await awaitRecovery(run);
      const input = { waiters: [], checkEveryMs: OWNER_CHECK_MS, queueId: permit.state?.queue.workflowId };
      const turn = await tryChild<typeof fabricRefreshTurn>(WorkflowType.turn, input, options);
      if (turn) {
        this.#ended = Promise.allSettled([turn.result]);
        void this.#ended.then(() => this.#takeAgain());
        break;
      }
      this.skipped = chain.overlap === 'skip' && !run.cancelled();
      if (chain.overlap === 'skip') break;
      run.show('waiting', reported(reason));
      await awaitRelease(workflowId, { why: describeReason(reason), maxRecheckMs: MAX_RECHECK_MS, until: givenUp });
    }
    this.waiting = false;
  }

  release(): Promise<unknown> {
    this.#released = true;
    return this.#ended;
  }

  // The turn ends early if someone terminates it, or resets a run that had already given it up.
  async #takeAgain(): Promise<void> {
    const run = this.#run;
    if (this.#released || replay.isRunOf01(run)) return;
    run.permit.askAgain();
    await this.take();
    if (this.skipped) skipPending(run.state, 'overlapSkipped');
    run.changed = true;
  }
}

/** Before it takes its turn, so that it does not keep out a run of the chain that a person starts during the window. */
export async function awaitEndOfWindow(run: Run, { taskQueue, priority = 0 }: RunPlan): Promise<void> {
  const { permit } = run;
  permit.state = {
    queue: { workflowId: jobQueueId(taskQueue), forJobs: true },
    name: workflowInfo().workflowId,
    priority,
  };
  const show = (standing: Standing): void => run.show('waiting', reported(reasonInLine(standing)));
  await permit.acquire({ until: run.cancelled, show, maxPauseMs: MAX_RECHECK_MS });
  await permit.release();
  permit.state = undefined;
  run.show('running');
}

function awaitRecovery(run: Run): Promise<void> {
  run.show('waiting', reported({ code: 'afterReset' }));
  return run.ownership.recovered();
}
