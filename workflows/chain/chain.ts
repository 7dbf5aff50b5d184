import { ApplicationFailure, CancelledFailure, TemporalFailure } from '@temporalio/workflow';
import type { LakehouseInput, RunInput } from '../../chain/run-input.js';
import type { ReasonCode } from '../../engine/report/reasons.js';
import { reported } from '../../engine/report/reasons.js';
import { headline, type RunReport, type RunStatus } from '../../engine/report/report.js';
import { rerunCommand } from '../../engine/report/run-label.js';
import { skipPending } from '../../engine/run/run-events.js';
import { finalStatus } from '../../engine/run/run-report.js';
import { stepOf } from '../../engine/run/run-state.js';
import { durationMs } from '../../engine/text/duration.js';
import { FailureType } from '../../engine/wire-names.js';
import { wait, withCancelFlag } from '../shared/cancellation.js';
import { registerControls } from './controls.js';
import { previewDryRun } from './dry-run.js';
import { alertIfLate } from './due.js';
import { countRun } from './metrics.js';
import { readPastDurations } from './past-durations.js';
import { type Prepared, prepare } from './preparation.js';
import { isSeenByStarter } from './read-input.js';
import { Run } from './run.js';
import { runSteps } from './run-steps.js';

/** Refreshes a chain in dependency order. A run that fails has its report in the failure: see `reportOf`. */
export function fabricRefreshChain(input: RunInput): Promise<RunReport> {
  return runChain(input, 'chain');
}

/** Refreshes one lakehouse, with the same promises. The report has one step, named after the lakehouse. */
export function fabricRefreshLakehouse(input: LakehouseInput): Promise<RunReport> {
  return runChain(input, 'lakehouse');
}

function runChain(input: unknown, as: 'chain' | 'lakehouse'): Promise<RunReport> {
  return withCancelFlag(async (cancelled) => {
    const run = new Run(input, cancelled);
    const applyEarlySignals = registerControls(run);
    const prepared = await prepare(run, as, applyEarlySignals).catch((error: unknown) => endBeforeSteps(run, error));
    if (!prepared) return withoutSteps(run, 'skipped', 'repeatedStart');
    run.alerts.steps = prepared.steps;
    const ended = await execute(run, prepared);
    if (run.permit.state) await run.permit.release();
    const { partial, backfill } = run.facts?.label ?? { partial: prepared.steps.size < run.state.steps.size };
    countRun(ended, !partial && !backfill);
    await run.alerts.end(ended, prepared.plan);
    const report = run.report();
    if (report.status === 'cancelled') throw new CancelledFailure(withRepair(run, report));
    if (report.status === 'failed')
      throw ApplicationFailure.nonRetryable(withRepair(run, report), FailureType.ChainFailed, report);
    return report;
  });
}

async function execute(run: Run, prepared: Prepared): Promise<RunReport> {
  const { chain, dryRun } = prepared.plan;
  if (dryRun) {
    await previewDryRun(run, prepared);
    return withoutSteps(run, 'succeeded', 'dryRun');
  }
  const carried = (name: string): unknown => stepOf(run.state, name).report.carriedFrom;
  if (run.facts?.label.rerun && [...prepared.steps.keys()].every(carried))
    return withoutSteps(run, 'succeeded', 'nothingToRedo');
  if (chain.warnAfter) void warnIfSlow(run, durationMs(chain.warnAfter));
  void alertIfLate(run);

  const { turn } = prepared;
  if (chain.overlap !== 'allow') await turn.take();
  if (turn.skipped) return withoutSteps(run, 'skipped', 'overlapSkipped');
  await readPastDurations(run, prepared);
  await runSteps(run, prepared, turn);
  const status = finalStatus(run.state);
  const report =
    turn.skipped && status === 'succeeded' ? withoutSteps(run, 'skipped', 'overlapSkipped') : run.close(status);
  // Awaited, so that a run started just after this one has ended does not find the turn still taken.
  await turn.release();
  return report;
}

function withRepair(run: Run, report: RunReport): string {
  const rerun = run.rerun();
  return `${headline(report)}${rerun ? ` To redo what did not succeed: ${rerunCommand(rerun.reference)}` : ''}`;
}

function withoutSteps(run: Run, status: RunStatus, code: ReasonCode): RunReport {
  skipPending(run.state, code);
  return run.close(status, reported({ code }));
}

async function warnIfSlow(run: Run, afterMs: number): Promise<void> {
  await wait(
    run.state.startedAt + afterMs - Date.now(),
    'until the run counts as slow (warnAfter)',
    () => run.state.closed,
  );
  if (!run.state.closed) run.alerts.send('slow');
}

// A scheduled run whose file is broken has nobody watching, so that is an alert too.
async function endBeforeSteps(run: Run, error: unknown): Promise<never> {
  if (!(error instanceof TemporalFailure)) throw error;
  if (run.ownership.recovering()) await run.ownership.recovered();
  if (run.permit.state) await run.permit.release();
  run.state.cancelled = error instanceof CancelledFailure;
  if (run.state.cancelled) countRun(run.close('cancelled'));
  else {
    skipPending(run.state, 'runRefused');
    const report = run.close('failed', { reason: error.cause?.message ?? error.message, reasonCode: 'runRefused' });
    countRun(report);
    if (!isSeenByStarter(run, error)) await run.alerts.end(report);
  }
  throw error;
}
