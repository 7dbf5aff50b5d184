import { ChildWorkflowFailure, condition, isCancellation, workflowInfo } from '@temporalio/workflow';
import type { BackfillPlan, BackfillRun } from '../../engine/backfill/backfill.js';
import { headline, type RunReport, reportOf } from '../../engine/report/report.js';
import { cutToBytes } from '../../engine/text/text.js';
import { Memo, WorkflowType } from '../../engine/wire-names.js';
import { type Cancelled, wait } from '../shared/cancellation.js';
import { ChildLostError, tryChild } from '../shared/children.js';
import type { Ownership } from '../shared/ownership.js';

// 1,000 of them must fit into one payload beside the chain.
const MAX_REASON_BYTES = 300;
const FIRST_RETRY_MS = 2000;
const MAX_RETRY_MS = 10 * 60_000;

/** Runs the chain for one time, and writes into `run` how that went. A cancel waits until its jobs have stopped. */
export async function runOne(
  { request, rerunFrom, report, pause }: BackfillPlan,
  run: BackfillRun,
  cancelled: Cancelled,
  ownership: Ownership,
): Promise<void> {
  const input = { ...request, at: run.at, rerunFrom: rerunFrom[run.at] };
  const memo = { [Memo.chain]: report.chain, [Memo.trigger]: 'backfill', [Memo.backfill]: workflowInfo().workflowId };
  const options = {
    workflowId: run.workflowId,
    summary: run.date,
    isLock: false,
    stopWhen: cancelled,
    ownership,
    memo,
  };
  for (let waitMs = FIRST_RETRY_MS; ; waitMs = Math.min(waitMs * 2, MAX_RETRY_MS)) {
    await condition(() => !ownership.recovering() && (!pause?.paused || cancelled()));
    if (cancelled()) return;
    const child = await tryChild<(input: unknown) => Promise<RunReport>>(WorkflowType.chain, input, options);
    if (child) {
      Object.assign(run, { status: 'running', runId: child.runId });
      return child.result.then(
        ({ status }) => {
          run.status = status === 'degraded' ? status : 'succeeded';
        },
        (error: unknown) => markUnsuccessful(run, error),
      );
    }
    // The run of a backfill that was terminated may still be cancelling its jobs.
    await wait(waitMs, `until the earlier run for ${run.date} has closed`, cancelled);
  }
}

function markUnsuccessful(run: BackfillRun, error: unknown): void {
  if (!(error instanceof ChildWorkflowFailure || error instanceof ChildLostError)) throw error;
  const report = reportOf(error);
  run.status = isCancellation(error) ? 'cancelled' : 'failed';
  const { message } = error.cause instanceof Error ? error.cause : error;
  if (run.status === 'failed') run.reason = cutToBytes(report ? headline(report) : message, MAX_REASON_BYTES);
}
