// Which run a rerun stands on, and when a rerun would mislead.

import type { Client } from '@temporalio/client';
import { NEXUS_OPTIONS } from '../chain/nexus-input.js';
import { isMapping } from '../chain/parse-chain.js';
import type { ParsedRequest } from '../chain/run-input.js';
import { chainOfOne, parseRunInput } from '../chain/run-input.js';
import { invalid } from '../engine/plan/invalid-chain.js';
import type { RunReport } from '../engine/report/report.js';
import { runName } from '../engine/report/report.js';
import { rerunCommand, runReference } from '../engine/report/run-label.js';
import { someOf } from '../engine/text/text.js';
import { WorkflowType } from '../engine/wire-names.js';
import type { FoundRuns, RunSearch } from './find-runs.js';
import { findRuns, runsOfChain } from './find-runs.js';
import type { ListedRun } from './listed-run.js';
import { describeRun, isRunType } from './listed-run.js';
import { finalReport, hasStartedStep, requestOf } from './read-run.js';
import { isIdleRerun } from './which-run.js';

const MOST_RUNS_READ = 20;

interface RerunRequest extends Pick<RunReport, 'chain' | 'target' | 'vars'> {
  rerunFrom: string;
}

/** For `rerunFrom` without `chain`: the whole request of the run that it names, with that run pinned. */
export async function requestToRepeat(
  client: Client,
  name: string,
  search: RunSearch,
): Promise<{ request: ParsedRequest; earlier: ListedRun }> {
  const earlier = await lastRerunOf(client, await runToRepeat(client, name, search), search);
  const input = await requestOf(client, earlier);
  const request =
    input === undefined ? undefined : parseRunInput(earlier.type === WorkflowType.chain ? input : chainOfOne(input));
  if (request?.chain === undefined)
    throw refusal(`${runReference(earlier)} never read a chain. Start the chain afresh.`);
  const target = earlier.label?.target ?? (await finalReport(client, earlier))?.target ?? request.target;
  // The time comes from the run itself: a date in its input would move with an edit to the zone.
  const at = earlier.label?.refused ? request.at : undefined;
  const implied = earlier.trigger === 'nexus' && NEXUS_OPTIONS;
  return {
    request: { ...request, ...implied, at, target, rerunFrom: `${earlier.workflowId}/${earlier.runId}` },
    earlier,
  };
}

async function runToRepeat(client: Client, name: string, search: RunSearch): Promise<ListedRun> {
  const { by, runs } = await runsToRerun(client, name, search);
  // The command that a failure prints has the run's id, so there a run counts even if it failed before its first step.
  const counts = (run: ListedRun): boolean =>
    !run.label?.dryRun && run.status !== 'skipped' && !(isIdleRerun(run) && !run.label?.rerunOf);
  const found = by === 'run' ? runs[0] : by === 'id' ? runs.find(counts) : await latestWithStep(client, runs);
  if (!found) throw noStepStarted(name, runs);
  return closedChainRun(await behindIdleRerun(client, found));
}

/** A rerun that is repeated must go on from the last try, or it would redo what that try got done. */
async function lastRerunOf(client: Client, from: ListedRun, search: RunSearch): Promise<ListedRun> {
  let last = from;
  for (const run of (await laterRuns(client, from, from.label, search)).reverse()) {
    const { rerunOf, startedStep, partial } = run.label ?? {};
    const goesOn = rerunOf?.runId === last.runId && (startedStep || run.open) && !run.label?.dryRun;
    if (goesOn && partial === last.label?.partial) last = closedChainRun(run);
  }
  return last;
}

/** For `rerunFrom` beside `chain`: the run whose successes are carried over. */
export async function runToCarry(
  client: Client,
  request: RerunRequest,
  search: RunSearch,
): Promise<{ run: ListedRun; report?: RunReport }> {
  const { rerunFrom: name } = request;
  const { by, runs } = await runsToRerun(client, name, search);
  const [latest] = runs;
  if (by === 'id' && latest) closedChainRun(latest);
  const nothingToRedo = (run: ListedRun): boolean =>
    isIdleRerun(run) && run.status === 'succeeded' && !run.label?.dryRun;
  const found = by === 'run' ? latest : ((await latestWithStep(client, runs)) ?? runs.find(nothingToRedo));
  if (!found) throw noStepStarted(name, runs);
  const run = closedChainRun(await behindIdleRerun(client, found));
  const report = await finalReport(client, run);
  const hasSteps = report && Object.keys(report.steps).length > 0;
  if (hasSteps && (report.chain !== request.chain || report.target !== request.target)) {
    throw refusal(`"${name}" ran ${runName(report)}, not ${runName(request)}. Name a run of this one.`);
  }
  return { run, report };
}

export async function refuseIfMisleading(
  client: Client,
  request: RerunRequest,
  earlier: ListedRun,
  search: RunSearch,
): Promise<void> {
  const command = rerunCommand(runReference(earlier));
  const input = await requestOf(client, earlier);
  const had = isMapping(input) && 'chain' in input && isMapping(input.vars) ? Object.keys(input.vars) : [];
  const missing = had.filter((name) => !Object.hasOwn(request.vars ?? {}, name));
  if (missing.length > 0) {
    const cause = `The earlier run was given ${someOf(missing, 10)} as variables, and this one is not`;
    throw refusal(`${cause}. Give them too, or repeat its whole request: ${command}`);
  }
  if (request.rerunFrom.endsWith(`/${earlier.runId}`)) return;
  for (const later of await laterRuns(client, earlier, request, search)) {
    if (later.status !== 'failed' || later.label?.dryRun || later.label?.backfill || isIdleRerun(later)) continue;
    // A run that failed at its start changed nothing, so it matters only if the earlier one would look like good news.
    if (earlier.status === 'failed' && !(await hasStartedStep(client, later))) continue;
    const repair = `To repair that one: ${rerunCommand(runReference(later))}`;
    throw refusal(
      `A later run of the chain failed: ${later.workflowId}. ${repair}. To go on from the earlier one: ${command}`,
    );
  }
}

export async function runsToRerun(client: Client, name: string, search: RunSearch): Promise<FoundRuns> {
  const found = await findRuns(client, name, search);
  if (found.runs.length > 0) return found;
  const chain = name.startsWith('mlvchain-') ? ` A scheduled run has another id: give the chain's name instead.` : '';
  throw refusal(`No earlier run has the id "${name}", and no chain of that name has run.${chain} See "mlvchain runs".`);
}

async function laterRuns(
  client: Client,
  than: ListedRun,
  of: { chain: string; target?: string } | undefined,
  search: RunSearch,
): Promise<ListedRun[]> {
  const named = of ?? (await finalReport(client, than));
  if (!named) return [];
  const { runs } = await runsOfChain(client, named.chain, { ...search, target: named.target }, than.startedAt);
  return runs.filter(({ runId }) => runId !== than.runId);
}

async function latestWithStep(client: Client, runs: ListedRun[]): Promise<ListedRun | undefined> {
  const candidates = runs.filter(({ label }) => label?.startedStep !== false).slice(0, MOST_RUNS_READ);
  for (const run of candidates) if (await hasStartedStep(client, run)) return run;
  return undefined;
}

async function behindIdleRerun(client: Client, run: ListedRun): Promise<ListedRun> {
  const { workflowId, runId } = (isIdleRerun(run) && run.label?.rerunOf) || {};
  return (workflowId && (await describeRun(client, workflowId, runId))) || run;
}

function closedChainRun(run: ListedRun): ListedRun {
  const { workflowId, type, open } = run;
  if (!isRunType(type)) throw refusal(`"${workflowId}" is not a run of a chain. See "mlvchain runs".`);
  if (run.label?.repeatedStart)
    throw refusal(`"${workflowId}" was passed over, since the clocks changed. Give the chain's name instead.`);
  if (open) throw refusal(`"${workflowId}" is still open. Repair it with retryStep, or let it end.`);
  return run;
}

function noStepStarted(name: string, runs: ListedRun[]): Error {
  const failed = runs.find((run) => run.status === 'failed' && !isIdleRerun(run));
  const fix = failed ? `To repeat the last one whole: ${rerunCommand(runReference(failed))}` : 'See "mlvchain runs".';
  return refusal(`No run of "${name}" started a step, so there is nothing to go on from. ${fix}`);
}

function refusal(why: string): Error {
  return invalid(why, ['rerunFrom']);
}
