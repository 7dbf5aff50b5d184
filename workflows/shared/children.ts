// The SDK cancels a child by its first run id, which misses one that has continued as new. So we go by workflow id.

import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  ApplicationFailure,
  ChildWorkflowFailure,
  condition,
  getExternalWorkflowHandle,
  ParentClosePolicy,
  setHandler,
  startChild,
  type Workflow,
  type WorkflowResultType,
  workflowInfo,
} from '@temporalio/workflow';
import { STAMP } from '../../engine/format.js';
import { label } from '../../engine/text/label.js';
import type { Cancelled } from './cancellation.js';
import { unstamped } from './format.js';
import { INTERNAL, stopSignal } from './messages.js';
import type { Ownership } from './ownership.js';

interface ChildOptions {
  workflowId: string;
  summary: string;
  /** Other runs compete for this id, as a lock. By the time a cancel arrived it could be theirs, so the child is asked to stop. */
  isLock: boolean;
  stopWhen: () => boolean;
  ownership: Ownership;
  memo?: Record<string, unknown>;
}

/** The child has ended, but Temporal will never say so: a reset of an earlier workflow of its id terminated it. */
export class ChildLostError extends Error {}

/** Starts a child, or returns undefined if its id is taken. It is also cancelled when this workflow closes. */
export async function tryChild<Child extends Workflow>(
  type: string,
  input: Parameters<Child>[0],
  options: ChildOptions,
): Promise<{ runId: string; result: Promise<WorkflowResultType<Child>> } | undefined> {
  const { workflowId, summary, memo } = options;
  try {
    const child = await startChild<(input: unknown) => Promise<WorkflowResultType<Child>>>(type, {
      workflowId,
      args: [input],
      memo: { ...memo, ...STAMP },
      staticSummary: label(summary),
      parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
    });
    const result = follow(child, options);
    // The caller may not await it at once, and an unhandled rejection would fail the workflow task.
    result.catch(() => {});
    return { runId: child.firstExecutionRunId, result };
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
    throw error;
  }
}

// It ends only once its own request to stop has been answered, which could otherwise hit the next child of this id.
async function follow<Result>(
  child: { firstExecutionRunId: string; result(): Promise<Result> },
  { workflowId, isLock, stopWhen, ownership }: ChildOptions,
): Promise<Result> {
  let end: { value: Result } | { error: unknown } | undefined;
  child.result().then(
    (value) => {
      end = { value };
    },
    (error: unknown) => {
      end = { error };
    },
  );
  const isLost = (): boolean => ownership.lostChildren.has(child.firstExecutionRunId);
  for (let askedAt: number | undefined; ; ) {
    if (!end) await condition(() => end !== undefined || isLost() || (stopWhen() && askedAt !== ownership.rechecks));
    if (end && 'value' in end) return unstamped(end.value);
    if (end) throw end.error;
    if (isLost()) throw new ChildLostError('A reset of another workflow with its id terminated it');
    askedAt = ownership.rechecks;
    const handle = getExternalWorkflowHandle(workflowId);
    const sender = { workflowId: workflowInfo().workflowId, runId: workflowInfo().runId };
    await Promise.allSettled([isLock ? handle.signal(stopSignal, sender) : handle.cancel()]);
  }
}

/** What a child of ours put into its failure of this type. */
export function failureDetail<Detail>(error: unknown, type: string): Detail | undefined {
  const cause = error instanceof ChildWorkflowFailure ? error.cause : undefined;
  return cause instanceof ApplicationFailure && cause.type === type
    ? unstamped(cause.details?.[0] as Detail)
    : undefined;
}

/** In a child whose id is a lock: true once it is cancelled or disowned, or its own parent has asked it to stop. */
export function cancelledOrStopped(cancelled: Cancelled, ownership: Ownership): Cancelled {
  let stopped = false;
  setHandler(
    stopSignal,
    (sender) => {
      // A parent that was reset has another run id.
      const { parent } = workflowInfo();
      stopped ||= sender?.runId === parent?.runId || sender?.workflowId === parent?.workflowId;
    },
    INTERNAL,
  );
  return () => stopped || cancelled() || ownership.disowned;
}
