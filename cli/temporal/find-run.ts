import type { RunHandle } from '../../client/run-handle.js';
import { listSchedules } from '../../client/schedule-list.js';
import { reportOf } from '../../engine/report/report.js';
import { runReference } from '../../engine/report/run-label.js';
import { someOf } from '../../engine/text/text.js';
import { loadChainFile, workersChain } from '../../planning/chain-file.js';
import type { FoundRuns } from '../../runs/find-runs.js';
import { findRuns, meantRun, runsOfChain } from '../../runs/find-runs.js';
import type { ListedRun } from '../../runs/listed-run.js';
import { isRunType } from '../../runs/listed-run.js';
import { hasYetToBegin, isSameName, whyNotState } from '../../runs/which-run.js';
import { CliError } from '../exit.js';
import type { ChainFlags } from '../flags/chain-flags.js';
import { isFileName, variableOptions } from '../flags/chain-flags.js';
import { printStderr } from '../render/output.js';
import type { Temporal } from './connect.js';

export interface FoundRun {
  run: RunHandle;
  open: boolean;
  /** Its report can be read without a worker. */
  hasResult: boolean;
}

export class NoRunError extends CliError {}

/** A chain that seldom runs is found only after all the other runs have been read. */
export const SEARCH_MS = 60_000;

/**
 * `given` is a workflow id, a chain's name or a chain file. A chain means its open run, or else the latest that shows
 * its state. Runs that a person might have meant instead are named on standard error.
 */
export async function findRun(
  temporal: Temporal,
  given: string,
  flags: ChainFlags & { onlyIfAlone?: boolean },
): Promise<FoundRun> {
  const { by, runs, others } = await findNamedRuns(temporal, given, flags);
  const meant = by === 'chain' ? meantRun(runs, given, flags.onlyIfAlone) : runs[0];
  if (!meant)
    throw new NoRunError(
      `There is no run "${given}" on the task queue ${temporal.chains.taskQueue}. "mlvchain runs${temporal.local ? ' --local' : ''}" lists them.`,
    );
  const { workflowId, runId, type, open, temporalStatus } = meant;
  if (!isRunType(type))
    throw new CliError(`"${workflowId}" is a ${type} workflow, not a run of a chain. "mlvchain runs" lists those.`);
  if (by === 'chain') printStderr(...notes(meant, runs, others));
  if (open && meant.backfillId)
    printStderr(`${workflowId} is one run of a backfill. To mean all of it, give ${meant.backfillId}.`);
  const run = temporal.chains.getRun(workflowId, runId);
  const hasResult =
    temporalStatus === 'COMPLETED' ||
    (temporalStatus === 'FAILED' && Boolean(await temporal.within(() => run.result().catch(reportOf))));
  return { run, open, hasResult };
}

async function findNamedRuns(temporal: Temporal, given: string, flags: ChainFlags): Promise<FoundRuns> {
  if (given.trim() === '') throw new CliError('The name of the run is empty. "mlvchain runs" lists them.');
  const { client, chains, within } = temporal;
  const { target, defaultTarget } = variableOptions(flags);
  const search = { taskQueue: chains.taskQueue, target, defaultTarget };
  const found = await within(() => findRuns(client, given, search), SEARCH_MS);
  if (found.runs.length > 0 || !isFileName(given)) return found;
  const { chain } = await loadChainFile(given, variableOptions(flags));
  return within(() => runsOfChain(client, chain.name, search), SEARCH_MS);
}

function notes(meant: ListedRun, runs: ListedRun[], others: ListedRun[]): string[] {
  const later = runs.find((run) => run.startedAt > meant.startedAt && !run.label?.dryRun);
  const open = others.filter((run) => run.open).map(({ workflowId }) => workflowId);
  const targets = [...new Set(others.flatMap(({ label }) => label?.target ?? []))];
  const inLine = runs.filter((run) => run !== meant && hasYetToBegin(run)).map(({ workflowId }) => workflowId);
  return [
    inLine.length > 0 && `In line behind it: ${someOf(inLine)}.`,
    whyNotState(meant) &&
      !(meant.open && meant.label?.backfill) &&
      `${meant.workflowId} ${meant.open ? 'runs only part of the chain' : whyNotState(meant)}.`,
    later && whyNotState(later) && `A later run, ${runReference(later)}, ${whyNotState(later)}.`,
    targets.length > 0 && `The chain also has runs for ${someOf(targets)}: give --target to mean those.`,
    open.length > 0 && `Still open for another target: ${someOf(open)}.`,
  ].filter((note) => typeof note === 'string');
}

/** Whether a name that has no run is still a chain's, and so no mistake. */
export async function isKnownChain(
  { client, chains, within }: Temporal,
  given: string,
  flags: ChainFlags,
): Promise<boolean> {
  if (isFileName(given) || (await workersChain(given, variableOptions(flags)))) return true;
  return (await within(() => listSchedules(client, chains.taskQueue))).some(({ chain }) => isSameName(chain, given));
}
