import { condition, getExternalWorkflowHandle, workflowInfo } from '@temporalio/workflow';
import { withCancelFlag } from './shared/cancellation.js';
import { cancelledOrStopped } from './shared/children.js';
import { continueWith } from './shared/format.js';
import { acceptWaiters } from './shared/id-lock.js';
import { recheckSignal } from './shared/messages.js';
import { Ownership } from './shared/ownership.js';

interface TurnInput {
  waiters: string[];
  /** How often to check that its run is still there. Absent in the first release. */
  checkEveryMs?: number;
  /** The line in which its run holds the permit. */
  queueId?: string;
}

/** Internal. Stands for one run's turn at a chain and target, however that run was started, until it is stopped. */
export function fabricRefreshTurn(input: TurnInput): Promise<void> {
  return withCancelFlag(async (cancelRequested) => {
    const { waiters, checkEveryMs } = input;
    const ownership = new Ownership({ hasOwner: true, everyMs: checkEveryMs });
    const cancelled = cancelledOrStopped(cancelRequested, ownership);
    const holder = acceptWaiters(waiters, () => checkEveryMs && ownership.check());
    await condition(() => !ownership.recovering() && (cancelled() || workflowInfo().continueAsNewSuggested));
    if (!cancelled()) await continueWith(input);
    // Its run has gone without giving the permit back.
    if (input.queueId && (cancelRequested() || ownership.disowned))
      await Promise.allSettled([getExternalWorkflowHandle(input.queueId).signal(recheckSignal)]);
    await holder.release();
  });
}
