import { setTimeout as sleep } from 'node:timers/promises';
import type { BackfillHandle } from '../../client/index.js';
import type { BackfillReport } from '../../engine/backfill/backfill.js';
import { shellWord } from '../../engine/text/text.js';
import { WorkflowType } from '../../engine/wire-names.js';
import { describeIfFound } from '../../runs/listed-run.js';
import { CliError, ExitCode } from '../exit.js';
import { interruption, untilInterrupted } from '../interruption.js';
import { backfillChanges, backfillLines } from '../render/backfill-text.js';
import { print, printJson, printStderr } from '../render/output.js';
import type { Temporal } from './connect.js';
import { OUTAGE_MS } from './follow.js';
import { ensureQueryWorker, requireOtherWorker } from './workers.js';

const REFRESH_MS = 1000;

interface FoundBackfill {
  backfill: BackfillHandle;
  open: boolean;
}

export async function findBackfill(
  { client, chains, within }: Temporal,
  id: string,
): Promise<FoundBackfill | undefined> {
  const found = id.trim() === '' ? undefined : await within(() => describeIfFound(client, id));
  return found?.type === WorkflowType.backfill
    ? { backfill: chains.getBackfill(id), open: !found.closeTime }
    : undefined;
}

/** Follows a backfill, prints its report, and sets the exit code by it. */
export async function followBackfill(temporal: Temporal, backfill: BackfillHandle, json?: boolean): Promise<void> {
  const report = await follow(temporal, backfill);
  show(temporal, report, json);
  if (report.status !== 'succeeded') process.exitCode = ExitCode.failed;
}

export async function backfillStatus(
  temporal: Temporal,
  { backfill, open }: FoundBackfill,
  flags: { watch?: boolean; json?: boolean },
): Promise<void> {
  if (open && flags.watch && temporal.embedded) await temporal.embedded.startWorker('full');
  else if (open || temporal.embedded) await ensureQueryWorker(temporal);
  if (flags.watch) await followBackfill(temporal, backfill, flags.json);
  else show(temporal, await temporal.within(() => backfill.status()), flags.json);
}

export async function cancelBackfill(
  temporal: Temporal,
  { backfill, open }: FoundBackfill,
  flags: { detach?: boolean; json?: boolean },
): Promise<void> {
  const { workflowId } = backfill;
  if (flags.detach) requireOtherWorker(temporal);
  if (open) await temporal.within(() => backfill.cancel());
  printStderr(open ? `Cancelling ${workflowId}.` : `${workflowId} had already ended.`);
  if (flags.detach) return flags.json ? printJson({ workflowId }) : undefined;
  await temporal.embedded?.startWorker(open ? 'full' : 'queriesOnly');
  show(temporal, await follow(temporal, backfill), flags.json);
}

function show({ local }: Temporal, report: BackfillReport, json: boolean | undefined): void {
  if (json) printJson(report);
  else print(...backfillLines(report, local));
}

async function follow(temporal: Temporal, backfill: BackfillHandle): Promise<BackfillReport> {
  const signal = interruption();
  const interrupted = untilInterrupted();
  let last: BackfillReport | undefined;
  for (let lostAt: number | undefined; !signal.aborted; await sleep(REFRESH_MS)) {
    try {
      const report = await Promise.race([temporal.within(() => backfill.status()), interrupted]);
      if (!report) break;
      printStderr(...backfillChanges(last, report));
      [last, lostAt] = [report, undefined];
      if (report.status !== 'running') return report;
    } catch (error) {
      if (signal.aborted) break;
      if (!(error instanceof CliError) || error.exitCode !== ExitCode.unreachable) throw error;
      if (!lostAt) printStderr('There is no answer. The backfill is safe; still trying.');
      lostAt ??= Date.now();
      if (Date.now() - lostAt > OUTAGE_MS) throw stillOpen(temporal, backfill, error.message);
    }
  }
  throw stillOpen(temporal, backfill, 'Interrupted.');
}

function stillOpen({ local, embedded }: Temporal, { workflowId }: BackfillHandle, cause: string): CliError {
  const id = `${shellWord(workflowId)}${local ? ' --local' : ''}`;
  const state = embedded?.hasOtherWorker() === false ? 'goes on when you re-attach' : 'goes on';
  const ways = `  Re-attach:  mlvchain status ${id} --watch\n  Cancel:     mlvchain cancel ${id}`;
  return new CliError(`${cause} The backfill ${state}.\n${ways}`, ExitCode.unreachable);
}
