import { ApplicationFailure, CancelledFailure, defineQuery, setHandler, workflowInfo } from '@temporalio/workflow';
import type { BackfillInput } from '../../chain/backfill-input.js';
import type { BackfillPlan, BackfillReport } from '../../engine/backfill/backfill.js';
import { backfillAlert, backfillHeadline, dayLines, didNotSucceed, nextRun } from '../../engine/backfill/backfill.js';
import { decidePause } from '../../engine/run/controls.js';
import { code, fenced } from '../../engine/text/markdown.js';
import { Control, FailureType, Query } from '../../engine/wire-names.js';
import { READING, refusal } from '../chain/read-input.js';
import { sendAlert } from '../shared/alerts.js';
import { activities } from '../shared/calls.js';
import { withCancelFlag } from '../shared/cancellation.js';
import { registerControl } from '../shared/controls.js';
import { continueWith } from '../shared/format.js';
import { drawOnDemand } from '../shared/on-demand.js';
import { Ownership } from '../shared/ownership.js';
import { runOne } from './one-run.js';

const backfillQuery = defineQuery<BackfillReport>(Query.status);

/** Runs a chain for each of its times from one day to another, oldest first and one after the other. */
export function fabricRefreshBackfill(input: BackfillInput): Promise<BackfillReport>;
/** @internal */
export function fabricRefreshBackfill(input: unknown, continued?: BackfillPlan): Promise<BackfillReport>;
export function fabricRefreshBackfill(input: unknown, continued?: BackfillPlan): Promise<BackfillReport> {
  return withCancelFlag(async (cancelled) => {
    const ownership = new Ownership({ hasOwner: false, cancelsStrays: true });
    let report: BackfillReport = continued?.report ?? { chain: 'a chain', status: 'running', runs: [] };
    const pause = { ...continued?.pause };
    const shown = (): BackfillReport => ({
      ...report,
      paused: (report.status === 'running' && pause.paused) || undefined,
    });
    setHandler(backfillQuery, shown, { description: 'Each run of the backfill, and how it stands.' });
    drawOnDemand(() =>
      [
        code(backfillHeadline(shown())),
        fenced([dayLines(report, 100)]),
        report.status === 'running' && 'To stop it as a whole: **Request Cancellation**.',
      ]
        .filter(Boolean)
        .join('\n\n'),
    );
    const describe = {
      pause: 'Start no further run until resume. No input.',
      resume: 'Start runs again after a pause. No input.',
    };
    for (const control of [Control.pause, Control.resume]) {
      registerControl(
        control,
        describe[control],
        (argument) => decidePause(pause, control === 'pause', argument, 'backfill'),
        () => {},
      );
    }
    const plan = { ...(continued ?? (await readPlan(input))), pause };
    report = plan.report;

    // One at a time, so that a scheduled run never finds more than one of them in its way.
    for (let run = nextRun(plan); run && !report.dryRun && !cancelled(); run = nextRun(plan)) {
      await runOne(plan, run, cancelled, ownership);
      await ownership.recovered();
      if (workflowInfo().continueAsNewSuggested && nextRun(plan) && !cancelled()) await continueWith(null, plan);
    }
    await ownership.recovered();
    return end(plan, cancelled());
  });
}

async function readPlan(input: unknown): Promise<BackfillPlan> {
  const options = { ...READING, startToCloseTimeout: '2m' };
  const result = await activities('Work out the runs', options).mlvchainPlanBackfill(input);
  if ('invalid' in result) throw refusal(result.invalid);
  return result;
}

async function end({ report, alertRoutes, owner }: BackfillPlan, cancelled: boolean): Promise<BackfillReport> {
  report.status = cancelled ? 'cancelled' : report.runs.some(didNotSucceed) ? 'failed' : 'succeeded';
  if (report.status === 'succeeded') return report;
  if (report.status === 'cancelled') throw new CancelledFailure(backfillHeadline(report));
  await sendAlert(alertRoutes, { ...backfillAlert(report), owner });
  throw ApplicationFailure.nonRetryable(backfillHeadline(report), FailureType.BackfillFailed, report);
}
