// Cancellation is a flag here, never an exception: a call in flight must finish, and a job must still be stopped.
import { CancellationScope, condition } from '@temporalio/workflow';
import type { Moment } from '../chain/answer.js';
import { label } from '../chain/run-view.js';

export type Cancelled = () => boolean;

export function shielded<Result>(body: (cancelled: Cancelled) => Promise<Result>): Promise<Result> {
  const root = CancellationScope.current();
  return CancellationScope.nonCancellable(() => body(() => root.consideredCancelled));
}

/** A durable timer that says why it exists, and ends early once `until` holds. */
export async function wait(ms: number, why: string, until: () => boolean): Promise<void> {
  if (ms > 0 && !until()) await condition(until, Math.ceil(ms), { summary: label(why) });
}

export function moment(): Moment {
  return { now: Date.now(), jitter: Math.random() };
}
