import type { News } from '../../alerts/causes.js';
import { shortName, viewKey } from '../../chain/derived/table-patterns.js';
import { viewGraph } from '../../chain/derived/view-graph.js';
import { reversed } from '../../engine/plan/graph.js';
import { wakeAlerts } from '../../runs/alert-inbox.js';
import { packed } from '../../runs/packed.js';
import type { Records } from '../../runs/records.js';
import { workersChain } from '../chain-file.js';
import type { WorkerChains } from '../watch-look.js';

const MAX_AFFECTED = 100;
// Several must fit into one payload.
const MAX_NEWS_BYTES = 150_000;

/** Adds what a failure affects, and gives the alert to the workflow that delivers it. */
export async function handOver(records: Records, worker: WorkerChains, given: News): Promise<void> {
  const news = { ...given, alert: { ...given.alert, affects: await affected(worker, given) } };
  const { payload, bytes } = packed(news);
  await wakeAlerts(
    records,
    bytes > MAX_NEWS_BYTES
      ? packed({ ...news, report: news.report && { ...news.report, steps: {} } }).payload
      : payload,
  );
}

// A watch's run has only what was due, so the worker's chain says more than its report.
async function affected(
  { chains, target: defaultTarget }: WorkerChains,
  { alert, report }: News,
): Promise<string[] | undefined> {
  const { failures = [], label } = alert.about ?? {};
  if (failures.length === 0 || alert.event === 'recovered') return undefined;
  const chain = label?.inlineChain
    ? undefined
    : await workersChain(alert.chain, { target: alert.target, defaultTarget, at: alert.at }, chains);
  if (!chain)
    return Object.entries(report?.steps ?? {})
      .flatMap(([name, { status, error }]) => (status === 'blocked' && !error ? [name] : []))
      .slice(0, MAX_AFFECTED);
  const { graph, views, viewsIn } = viewGraph(chain.steps);
  const failed = failures.flatMap(({ step, views: own }) => [
    step,
    ...viewsIn(step).flatMap(({ node, address }) => (own?.includes(viewKey(address)) ? [node] : [])),
  ]);
  const [below, found] = [reversed(graph), new Set(failed)];
  for (const node of found) for (const next of below.get(node) ?? []) found.add(next);
  const names = new Map(views.map(({ node, address }) => [node, shortName(address)]));
  return [...found]
    .slice(new Set(failed).size)
    .slice(0, MAX_AFFECTED)
    .map((node) => names.get(node) ?? node);
}
