// Cancellation is a flag here, never an exception: a call in flight must finish, and a job must still be stopped.
import { CancellationScope, condition, workflowInfo } from '@temporalio/workflow';
import type { Moment } from '../../engine/call/call-result.js';
import { FORMAT, formatOf, NewerFormatError } from '../../engine/format.js';
import { label } from '../../engine/text/label.js';

export type Cancelled = () => boolean;

/** Every workflow begins here. */
export function withCancelFlag<Result>(body: (cancelled: Cancelled) => Promise<Result>): Promise<Result> {
  if (formatOf(workflowInfo().memo) > FORMAT) throw new NewerFormatError();
  const root = CancellationScope.current();
  return CancellationScope.nonCancellable(() => body(() => root.consideredCancelled));
}

/** For a long call that only reads, and so need not be finished. */
export async function interruptible<Result>(cancelled: Cancelled, body: () => Promise<Result>): Promise<Result> {
  const scope = new CancellationScope();
  let open = true;
  void condition(() => !open || cancelled()).then(() => open && scope.cancel());
  try {
    return await scope.run(body);
  } finally {
    open = false;
  }
}

/** A durable timer that says why it exists, and ends early once `until` holds. True if it ran its course. */
export async function wait(ms: number, why: string, until: () => boolean): Promise<boolean> {
  if (until()) return false;
  return ms <= 0 || !(await condition(until, Math.ceil(ms), { summary: label(why) }));
}

export function moment(): Moment {
  return { now: Date.now(), jitter: Math.random() };
}
