import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, WorkflowFailedError } from '@temporalio/client';
import { createLogUpdate } from 'log-update';
import type { RunHandle } from '../../client/index.js';
import { isOpen, type RunReport } from '../../engine/report/report.js';
import { runReference } from '../../engine/report/run-label.js';
import { shellWord, someOf } from '../../engine/text/text.js';
import { FailureType } from '../../engine/wire-names.js';
import { CliError, ExitCode } from '../exit.js';
import { interruption, untilInterrupted } from '../interruption.js';
import { print, printJson, printStderr } from '../render/output.js';
import { type CommandBuilder, changeLines, liveScreen, reportLines } from '../render/report-text.js';
import type { Temporal } from './connect.js';
import { NoWorkerError } from './errors.js';

const REFRESH_MS = 400;
// Long enough to ride out a restart of the worker or the server.
export const OUTAGE_MS = 120_000;

/** Shows a run's progress on standard error until it ends, and resolves with its last report. */
export async function follow(temporal: Temporal, run: RunHandle): Promise<RunReport> {
  const { isTTY } = process.stderr;
  const screen = isTTY ? createLogUpdate(process.stderr, { showCursor: true }) : undefined;
  const signal = interruption();
  const interrupted = untilInterrupted();
  let last: RunReport | undefined;
  let lostAt: number | undefined;
  try {
    while (!signal.aborted) {
      const askedAt = Date.now();
      try {
        const report = await Promise.race([temporal.within(() => run.status()), interrupted]);
        if (!report) break;
        if (screen)
          screen(
            liveScreen(report, process.stderr.columns || 80, process.stderr.rows || 24, commandFor(temporal, run)),
          );
        else printStderr(...changeLines(last, report));
        [last, lostAt] = [report, undefined];
        if (!isOpen(report)) return report;
      } catch (error) {
        if (signal.aborted) break;
        if (!(error instanceof CliError) || error.exitCode !== ExitCode.unreachable) throw error;
        // Our own worker is sure to come, though it may have to wait out a task that a killed one held.
        if ((!last && !temporal.local) || Date.now() - (lostAt ?? askedAt) > OUTAGE_MS) {
          throw new CliError(`${error.message}\n${stillOpen(temporal, run, last)}`, ExitCode.unreachable);
        }
        screen?.done();
        const silent = error instanceof NoWorkerError ? 'No worker answers' : 'Temporal does not answer';
        if (!lostAt) printStderr(`${silent}. The run is safe; still trying.`);
        lostAt ??= askedAt;
      }
      // A large report is slow to make, and the worker has better things to do.
      await sleep(Math.max(REFRESH_MS, Object.keys(last?.steps ?? {}).length * 3));
    }
  } finally {
    screen?.clear();
  }
  throw new CliError(`Interrupted. ${stillOpen(temporal, run, last)}`, ExitCode.unreachable);
}

/** Follows a run, prints its report, and sets the exit code by it. */
export async function followToEnd(temporal: Temporal, run: RunHandle, json: boolean | undefined): Promise<void> {
  const last = await follow(temporal, run);
  const refusal = await closing(temporal, run);
  const report = await temporal.within(() => run.status()).catch(() => last);
  if (json) printJson(report);
  if (refusal) throw refusal;
  if (!json) print(...reportLines(report, commandFor(temporal, run)));
  if (report.status === 'failed' || report.status === 'cancelled') process.exitCode = ExitCode.failed;
}

export function commandFor({ local }: Temporal, { workflowId, runId }: RunHandle): CommandBuilder {
  return (verb, step) =>
    [
      'mlvchain',
      verb,
      verb === 'rerun' && runId ? runReference({ workflowId, runId }) : workflowId,
      step,
      local && '--local',
    ]
      .flatMap((word) => (word ? [shellWord(word)] : []))
      .join(' ');
}

/**
 * Waits for the run to close, which is a moment after its report is final: it still sends its alerts and gives up its
 * turn. Resolves with the cause, if the run was refused at its start.
 */
export async function closing(temporal: Temporal, run: RunHandle): Promise<CliError | undefined> {
  try {
    await Promise.race([temporal.within(() => run.result(), OUTAGE_MS), untilInterrupted()]);
    return undefined;
  } catch (error) {
    if (!(error instanceof WorkflowFailedError)) throw error;
    const { cause } = error;
    if (!(cause instanceof ApplicationFailure) || cause.type === FailureType.ChainFailed) return undefined;
    if (cause.type === FailureType.InvalidChain) return new CliError(cause.message, ExitCode.badInput);
    return new CliError(`${cause.message} Then: ${commandFor(temporal, run)('rerun')}`, ExitCode.unreachable);
  }
}

function stillOpen({ local, embedded }: Temporal, { workflowId }: RunHandle, report: RunReport | undefined): string {
  const open = Object.entries(report?.steps ?? {}).filter(([, step]) => step.startedAt && !step.endedAt);
  const id = `${shellWord(workflowId)}${local ? ' --local' : ''}`;
  const names = someOf(
    open.map(([name]) => name),
    8,
  );
  return [
    `The run is still open${names && `, with ${names} under way`}.`,
    ...(embedded?.hasOtherWorker() === false
      ? ['Jobs go on in Fabric, but no further step starts until you re-attach.']
      : []),
    `  Re-attach:  mlvchain status ${id} --watch`,
    `  Cancel:     mlvchain cancel ${id}`,
  ].join('\n');
}
