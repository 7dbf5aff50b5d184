import { type Client, WorkflowFailedError } from '@temporalio/client';
import pMap from 'p-map';
import { reportSchema } from '../../chain/report-schema.js';
import { type Chain, itemOf, ownerOf } from '../../engine/plan/chain.js';
import { invalid } from '../../engine/plan/invalid-chain.js';
import { parsePortalUrl } from '../../engine/plan/portal.js';
import { viewName } from '../../engine/plan/view-sets.js';
import { type RunReport, reportOf } from '../../engine/report/report.js';
import { someOf } from '../../engine/text/text.js';
import { Query } from '../../engine/wire-names.js';
import { jobTimeOf, type OwnedItem } from '../../freshness/overview/job-time.js';
import { type RunSearch, runsOfChain } from '../find-runs.js';
import type { ListedRun } from '../listed-run.js';
import { TEMPORAL_CALLS, unlessNotFound } from '../listed-run.js';
import { type Records, readRecord } from '../records.js';
import { isIdleRerun, isSameName } from '../which-run.js';
import { type ChainHistory, type PastRun, summarise } from './summary.js';

const QUERY_MS = 5000;

export interface HistoryOptions {
  /** Default: 30 days ago. */
  since?: Date;
  /** Needed only if the chain has run for several. */
  target?: string;
  /** @internal Preferred if no `target` is given. */
  defaultTarget?: string;
  /** @internal For the names and owners in `jobTime`. */
  written?: Chain;
  /** @internal Called once, before the first report that only a worker can give. */
  beforeQueries?: () => Promise<void>;
}

export async function readHistory(
  client: Client,
  taskQueue: string,
  chain: string,
  { since = new Date(Date.now() - 30 * 86_400_000), target, defaultTarget, beforeQueries, written }: HistoryOptions,
): Promise<ChainHistory> {
  const listed = await runsOfOneTarget(client, chain, { taskQueue, target, defaultTarget }, since);
  const runs = await pMap(
    listed.reverse(),
    async (run): Promise<PastRun> => ({ ...run, steps: await storedSteps(client, run) }),
    TEMPORAL_CALLS,
  );
  const unread = runs.filter(({ steps }) => !steps);
  if (unread.length > 0) await beforeQueries?.();
  // With no worker, each query would only wait out its deadline.
  let answering = true;
  await pMap(
    unread.reverse(),
    async (run) => {
      if (!answering) return;
      const askedAt = Date.now();
      const query = (): Promise<unknown> => client.workflow.getHandle(run.workflowId, run.runId).query(Query.status);
      run.steps = stepsIn(await client.withDeadline(askedAt + QUERY_MS, query).catch(() => undefined));
      if (!run.steps && Date.now() - askedAt > QUERY_MS / 2) answering = false;
    },
    TEMPORAL_CALLS,
  );
  const { label } = runs.findLast((run) => run.label && !run.label.refused) ?? {};
  const about = { chain: label?.chain ?? chain, target: label?.target ?? target, since: since.toISOString() };
  const jobTime = jobTimeOf(await itemsOf({ client, taskQueue }, runs, written), Number(since));
  return { ...about, ...summarise(runs, Date.now()), jobTime };
}

/** The items of the runs' steps, whose ids are in their links. */
async function itemsOf(records: Records, runs: readonly PastRun[], chain: Chain | undefined): Promise<OwnedItem[]> {
  const items = new Map<string, { name: string; owners: Map<string, string | undefined> }>();
  const urls = new Map(
    runs.flatMap(({ steps = {} }) =>
      Object.entries(steps).flatMap(([name, { url }]) => (url ? [[name, url] as const] : [])),
    ),
  );
  for (const [name, url] of urls) {
    const [itemId, step] = [parsePortalUrl(url)?.itemId, chain?.steps[name]];
    if (!itemId || (step && 'table' in step)) continue;
    const item = items.get(itemId) ?? { name: step ? itemOf(step).item : name, owners: new Map() };
    items.set(itemId, item);
    for (const view of (step && 'views' in step && step.views) || ['*'])
      item.owners.set(viewName(view), chain && ownerOf(chain, name, view));
  }
  return pMap(
    items,
    async ([itemId, item]) => ({ ...item, record: await readRecord(records, itemId) }),
    TEMPORAL_CALLS,
  );
}

async function runsOfOneTarget(client: Client, chain: string, search: RunSearch, since: Date): Promise<ListedRun[]> {
  const { runs, others } = await runsOfChain(client, chain, search, since);
  const counts = (run: ListedRun): boolean => !run.label?.dryRun && !isIdleRerun(run);
  const [plain, targeted] = [runs.filter(counts), others.filter(counts)];
  const targets = [...new Set(targeted.flatMap(({ label }) => label?.target ?? []))].sort();
  const hasPlainRuns = plain.some(({ label }) => label && !label.refused);
  const meant =
    targets.find((name) => isSameName(name, search.defaultTarget)) ?? (hasPlainRuns ? undefined : targets[0]);
  if (meant === undefined) return plain;
  if (targets.length > 1 && !isSameName(meant, search.defaultTarget))
    throw invalid(`"${chain}" has runs for the targets ${someOf(targets, 10)}. Give the target.`);
  return (await runsOfChain(client, chain, { ...search, target: meant }, since)).runs.filter(counts);
}

/** The steps of a run as Temporal holds them. An open, cancelled or terminated run has them only by query. */
async function storedSteps(client: Client, run: ListedRun): Promise<RunReport['steps'] | undefined> {
  if (run.label?.startedStep === false) return {};
  if (run.temporalStatus !== 'COMPLETED' && run.temporalStatus !== 'FAILED') return undefined;
  const result = client.workflow.getHandle(run.workflowId, run.runId).result();
  // A run can pass out of retention while it is being read.
  const report = await result.catch((error: unknown) =>
    error instanceof WorkflowFailedError ? reportOf(error) : unlessNotFound(error),
  );
  return stepsIn(report) ?? {};
}

function stepsIn(report: unknown): RunReport['steps'] | undefined {
  return reportSchema.safeParse(report).data?.steps;
}
