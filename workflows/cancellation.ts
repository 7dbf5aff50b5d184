// Cancellation is a flag here, never an exception: a call in flight must finish, and a job must still be stopped.
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  CancellationScope,
  type ChildWorkflowOptions,
  condition,
  ParentClosePolicy,
  startChild,
} from '@temporalio/workflow';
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

/**
 * Starts a child, or returns undefined if its id is taken. The child is cancelled when this workflow closes, or when
 * `cancelWhen` holds, but never before it has started: the SDK can wedge on that.
 */
export async function tryChild<Input, Result>(
  type: string,
  input: Input,
  options: Pick<ChildWorkflowOptions, 'workflowId'> & { summary: string; cancelWhen: () => boolean },
): Promise<{ result: Promise<Result> } | undefined> {
  const { workflowId, summary, cancelWhen } = options;
  const scope = new CancellationScope();
  try {
    const child = await scope.run(() =>
      startChild<(input: Input) => Promise<Result>>(type, {
        workflowId,
        args: [input],
        staticSummary: label(summary),
        parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
      }),
    );
    let open = true;
    const result = child.result().finally(() => {
      open = false;
    });
    // The caller may not await it at once, and an unhandled rejection would fail the workflow task.
    result.catch(() => {});
    void condition(() => !open || cancelWhen()).then(() => open && scope.cancel());
    return { result };
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
    throw error;
  }
}
