// A workflow id as a lock. Whoever runs a workflow of that id holds it; others ask to be told when it is released.

import { getExternalWorkflowHandle, workflowInfo } from '@temporalio/workflow';
import { STAMP } from '../../engine/format.js';
import type { JobOutcome } from '../../engine/job/job-state.js';
import { type Cancelled, wait } from './cancellation.js';
import { onSignal } from './format.js';
import { joinSignal, releasedSignal, type Waiter } from './messages.js';

const FIRST_RECHECK_MS = 1000;

/** The holder's side. `waiters` is changed in place, so that it can pass through continue-as-new. */
export function acceptWaiters(
  waiters: string[],
  onNewWaiter?: (waiter: Waiter) => void,
): { release(outcome?: JobOutcome): Promise<void> } {
  onSignal(joinSignal, (sender) => {
    const waiter = sender?.workflowId;
    if (typeof waiter !== 'string' || waiter === '' || waiters.includes(waiter)) return;
    waiters.push(waiter);
    onNewWaiter?.(sender);
  });
  return {
    // Each is sent once, or waiters that ask again at once would keep the holder from ever closing.
    async release(outcome) {
      for (let sent = 0; sent < waiters.length; ) {
        const batch = waiters.slice(sent, sent + 1000);
        sent += batch.length;
        await Promise.allSettled(
          batch.map((id) => getExternalWorkflowHandle(id).signal(releasedSignal, { outcome }, STAMP)),
        );
      }
    },
  };
}

interface WaitOptions {
  why: string;
  maxRecheckMs: number;
  until: Cancelled;
  deadline?: number;
  /** Passed on to a holder that is itself in a line. */
  request?: Omit<Waiter, 'workflowId'>;
  /** Asked at the deadline, for a later one. */
  extend?: () => Promise<number>;
}

/**
 * The waiter's side. Resolves with what the holder said, or with undefined if it has gone or `until` holds.
 * It asks again now and then, since a terminated holder tells nobody.
 */
export async function awaitRelease(
  holderId: string,
  options: WaitOptions,
): Promise<{ outcome?: JobOutcome } | undefined> {
  const { why, maxRecheckMs, until, extend } = options;
  const { priority, byPersonAt } = options.request ?? {};
  let { deadline = Number.POSITIVE_INFINITY } = options;
  let release: { outcome?: JobOutcome } | undefined;
  onSignal(releasedSignal, (payload) => {
    release = { outcome: payload?.outcome };
  });
  const done = (): boolean => release !== undefined || until();
  for (let recheckMs = FIRST_RECHECK_MS; !done(); recheckMs = Math.min(recheckMs * 2, maxRecheckMs)) {
    if (Date.now() >= deadline) {
      deadline = (await extend?.()) ?? deadline;
      if (Date.now() >= deadline || done()) break;
    }
    // A holder signals before it closes, so if it cannot be reached, any signal from it has arrived.
    const [joined] = await Promise.allSettled([
      getExternalWorkflowHandle(holderId).signal(
        joinSignal,
        {
          workflowId: workflowInfo().workflowId,
          priority,
          byPersonAt,
        },
        STAMP,
      ),
    ]);
    if (joined.status === 'rejected') break;
    await wait(Math.min(recheckMs, deadline - Date.now()), why, done);
  }
  return release;
}
