// The one way from what a person types to runs. The command line, the client and `rerunFrom` all go through it.

import type { Client } from '@temporalio/client';
import { invalid } from '../engine/plan/invalid-chain.js';
import { isId } from '../engine/plan/names.js';
import { someOf } from '../engine/text/text.js';
import { chainWorkflowId, manualWorkflowId } from '../engine/wire-names.js';
import type { ListedRun } from './listed-run.js';
import { chainRunsOn, describeRun, listRuns } from './listed-run.js';
import { hasYetToBegin, isSameName, latestFirst, targetIfOf, whyNotState } from './which-run.js';

export interface RunSearch {
  taskQueue: string;
  target?: string;
  /** Preferred if no `target` is given. */
  defaultTarget?: string;
  /** The run that asks, which is never the one that it means. */
  exceptRunId?: string;
}

export interface FoundRuns {
  by: 'run' | 'id' | 'chain';
  /** The latest first. */
  runs: ListedRun[];
  /** The chain's runs for other targets, where none was asked for. */
  others: ListedRun[];
}

// A memo cannot be filtered on the server. Once a run is found, a page more shows whether other targets have runs.
const PAGE = 1000;
const MOST_RUNS_OF_AN_ID = 200;

/** `name` is a workflow id, one with `/RUN-ID` after it, or a chain's name. */
export async function findRuns(client: Client, name: string, search: RunSearch): Promise<FoundRuns> {
  const [, workflowId, runId = ''] = /^(.+)\/([^/]+)$/.exec(name) ?? [];
  const exact = workflowId && isId(runId) ? await describeRun(client, workflowId, runId) : undefined;
  if (exact) return { by: 'run', runs: [exact], others: [] };
  const runs = await runsOfId(client, name, search);
  // Someone who starts a run in the UI may give it the chain's name as its id.
  if (runs[0] && !isSameName(runs[0].label?.chain, name)) return { by: 'id', runs, others: [] };
  const ofChain = await runsOfChain(client, name, search);
  return ofChain.runs.length === 0 && runs.length > 0 ? { by: 'id', runs, others: [] } : ofChain;
}

async function runsOfId(client: Client, workflowId: string, search: RunSearch): Promise<ListedRun[]> {
  const latest = await describeRun(client, workflowId);
  if (!latest) return [];
  const listed: ListedRun[] = [];
  for await (const run of listRuns(client, `WorkflowId = ${JSON.stringify(workflowId)}`)) {
    if (listed.push(run) >= MOST_RUNS_OF_AN_ID) break;
  }
  const runs = await upToDate(client, [...listed, latest], search.exceptRunId);
  // An id is the namespace's, so another task queue may have used it too.
  const own = runs.filter(({ taskQueue }) => taskQueue === search.taskQueue);
  return own.length > 0 ? own : runs;
}

/** With `since`, all that started after it. Otherwise enough to hold the latest that speaks for the chain. */
export async function runsOfChain(client: Client, chain: string, search: RunSearch, since?: Date): Promise<FoundRuns> {
  const { taskQueue, target, defaultTarget, exceptRunId } = search;
  const known = [target, defaultTarget].filter((name) => name !== undefined);
  const targetOf = (run: ListedRun): string | null | undefined => targetIfOf(run, chain, known)?.target;
  const wanted = (run: ListedRun): boolean =>
    run.taskQueue === taskQueue &&
    targetIfOf(run, chain, known) !== undefined &&
    (target === undefined || isSameName(targetOf(run) ?? undefined, target));

  const conditions = [chainRunsOn(taskQueue), ...(since ? [`StartTime > "${since.toISOString()}"`] : [])];
  const listed: ListedRun[] = [];
  let [seen, enough] = [0, false];
  for await (const run of listRuns(client, ...conditions)) {
    if (wanted(run)) {
      listed.push(run);
      enough ||= !since && !run.open && !whyNotState(run) && run.label?.startedStep !== false;
    }
    if (++seen >= PAGE && enough) break;
  }
  // A run that has only just started is not listed yet, so the usual ids are asked for directly.
  const ids = [undefined, ...known].flatMap((name) => [chainWorkflowId(chain, name), manualWorkflowId(chain, name)]);
  const direct = await Promise.all(ids.map((id) => describeRun(client, id)));
  const newest = direct.filter((run) => run !== undefined).filter((run) => !since || run.startedAt > since);
  const all = (await upToDate(client, [...listed, ...newest], exceptRunId)).filter(wanted);
  if (target !== undefined) return { by: 'chain', runs: all, others: [] };

  const targets = [...new Set(all.map(targetOf))].filter((name) => name !== null);
  const preferred = [defaultTarget, undefined].flatMap((name) => targets.filter((some) => isSameName(some, name)));
  if (preferred.length === 0 && targets.length > 1 && !since) {
    throw invalid(`"${chain}" has runs for the targets ${someOf(targets.map(String).sort(), 10)}. Give the target.`);
  }
  const [meant] = since ? [undefined] : [...preferred, ...targets];
  const isMeant = (run: ListedRun): boolean => targetOf(run) === null || targetOf(run) === meant;
  return { by: 'chain', runs: all.filter(isMeant), others: all.filter((run) => !isMeant(run)) };
}

// A run that the list shows as open may have closed since, or changed its label. Of two entries, the later stands.
async function upToDate(client: Client, runs: ListedRun[], exceptRunId: string | undefined): Promise<ListedRun[]> {
  const distinct = new Map(runs.map((run) => [run.runId, run]));
  distinct.delete(exceptRunId ?? '');
  const fresh = [...distinct.values()].map(async (run) =>
    run.open ? ((await describeRun(client, run.workflowId, run.runId)) ?? run) : run,
  );
  return latestFirst(await Promise.all(fresh));
}

/** The run that a chain's name means: the one under way, or else the latest that shows the chain's state. */
export function meantRun(runs: ListedRun[], chain: string, onlyIfAlone = false): ListedRun | undefined {
  const open = runs.filter((run) => run.open && !run.label?.dryRun);
  const [underWay, another] = open.filter((run) => !run.label || !hasYetToBegin(run));
  if (underWay && !another && !onlyIfAlone) return underWay;
  if (open.length > 1) {
    const ids = open.map(({ workflowId }) => workflowId);
    throw invalid(`Several runs of "${chain}" are open: ${someOf(ids, 5)}. Name one.`);
  }
  return open[0] ?? runs.find((run) => !whyNotState(run)) ?? runs[0];
}
