// A reset terminates a workflow without telling its parent or its children, and a parent's close does not reach across
// one. So each of ours checks for itself, and a child that its parent no longer waits for acts as if cancelled.

import { condition, getExternalWorkflowHandle, patched, setHandler, workflowInfo } from '@temporalio/workflow';
import type { OwnershipRequest } from '../../activities/ownership.js';
import type { RunKey } from '../../engine/report/run-label.js';
import { Patch } from '../../engine/wire-names.js';
import { ASKING_TEMPORAL, activities } from './calls.js';
import { wait } from './cancellation.js';
import { INTERNAL, recheckSignal } from './messages.js';

const FIRST_RECHECK_MS = 1000;
// Whoever resets a workflow often terminates it next. A step cannot continue as new while its job runs, so this ends.
const AFTER_RESET_MAX_MS = 20_000;
const AFTER_RESET_FOR_MS = 30 * 60_000;
// A child's result reaches its parent a moment after the child has closed.
const LOST_AFTER_MS = 5000;

/** How often a step or a job checks without being asked to. It only matters where a reset's own signal was lost. */
export const SLOW_CHECK_MS = 5 * 60_000;

interface OwnershipOptions {
  /** False for a run, which may outlive its parent. */
  hasOwner: boolean;
  /** Without it, the workflow checks only after a reset. */
  everyMs?: number;
  /** For a parent of runs, since they do not stop by themselves once nobody waits for them. */
  cancelsStrays?: boolean;
}

export class Ownership {
  /** The parent has closed, or was reset to a point before it started this workflow. */
  disowned = false;
  /** The first run ids of children that have ended without this workflow being told. */
  readonly lostChildren = new Set<string>();
  /** Children that a reset left behind, and whose jobs were not seen to end. */
  readonly unconfirmedStrays = new Set<string>();
  /** Counts the resets of related workflows. A reset child has forgotten what it was asked. */
  rechecks = 0;
  /** The run that the last reset terminated, if any. A workflow that takes over from it clears this. */
  predecessor?: string;
  /** The run that the last reset went back into. */
  resetFrom?: string;
  #checkDue = false;
  #afterReset = false;
  #strays: RunKey[] = [];
  #missingSince = new Map<string, number>();
  #resets = 0;
  #knownRunId = workflowInfo().originalExecutionRunId;

  constructor(options: OwnershipOptions) {
    const recheck = (): void => {
      this.rechecks += 1;
      this.check();
    };
    setHandler(recheckSignal, recheck, INTERNAL);
    void this.#watch(options);
  }

  /** True from a reset of this workflow until what it left behind has stopped. Nothing may start or close meanwhile. */
  readonly recovering = (): boolean => {
    // A replay sees today's run id from its first event on, so only the marker says where the reset was.
    const { runId, unsafe } = workflowInfo();
    const mayBeReset = !this.#afterReset && (unsafe.isReplaying || runId !== this.#knownRunId);
    if (mayBeReset && patched(`${Patch.reset}-${this.#resets + 1}`)) {
      this.#resets += 1;
      this.#afterReset = true;
    }
    return this.#afterReset || this.#strays.length > 0;
  };

  /** For a query, which must record nothing: true if what this workflow knows may be from before a reset. */
  readonly unsure = (): boolean => workflowInfo().runId !== this.#knownRunId;

  /** How often this run has been reset, up to this moment. */
  resets(): number {
    this.recovering();
    return this.#resets;
  }

  recovered(): Promise<void> {
    return condition(() => !this.recovering());
  }

  check(): void {
    this.#checkDue = true;
  }

  async #watch({ hasOwner, everyMs, cancelsStrays }: OwnershipOptions): Promise<void> {
    const due = (): boolean => (this.recovering() && this.#afterReset) || this.#checkDue;
    for (let pauseMs = everyMs, quickUntil = 0; ; ) {
      await (pauseMs ? wait(pauseMs, 'until the next check on its parent and children', due) : condition(due));
      const prompted = due();
      await this.#checkOnce(hasOwner, prompted);
      if (cancelsStrays)
        await Promise.allSettled(this.#strays.map(({ workflowId }) => getExternalWorkflowHandle(workflowId).cancel()));
      const unsettled = this.#strays.length + this.#missingSince.size > 0;
      if (prompted && this.#resets + this.rechecks > 0) quickUntil = Date.now() + AFTER_RESET_FOR_MS;
      const nearReset = unsettled || (hasOwner && Date.now() < quickUntil);
      const nextMs = prompted || !pauseMs ? FIRST_RECHECK_MS : Math.min(pauseMs * 2, AFTER_RESET_MAX_MS);
      pauseMs = nearReset ? nextMs : everyMs;
    }
  }

  async #checkOnce(hasOwner: boolean, prompted: boolean): Promise<void> {
    this.#checkDue = false;
    const request: OwnershipRequest = {
      hasOwner,
      resetFrom: this.#afterReset ? this.#knownRunId : undefined,
      children: prompted || this.#missingSince.size > 0,
      strays: this.#strays,
    };
    const found = await activities('Check on its parent and children', ASKING_TEMPORAL)
      .mlvchainCheckOwnership(request)
      // A reset fails the activities that were running.
      .catch(() => undefined);
    if (!found) return this.check();
    this.disowned ||= !found.owned;
    this.#strays = found.strays;
    for (const workflowId of found.unconfirmed) this.unconfirmedStrays.add(workflowId);
    const missing = found.missingChildren.filter((runId) => !this.lostChildren.has(runId));
    this.#missingSince = new Map(missing.map((runId) => [runId, this.#missingSince.get(runId) ?? Date.now()]));
    for (const [runId, since] of this.#missingSince)
      if (Date.now() - since >= LOST_AFTER_MS) this.lostChildren.add(runId);
    if (!request.resetFrom) return;
    this.resetFrom = request.resetFrom;
    this.#knownRunId = found.runId;
    this.predecessor = found.predecessor;
    this.#afterReset = false;
  }
}
