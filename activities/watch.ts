import { createHash } from 'node:crypto';
import { getClient } from '@temporalio/activity';
import type { NamedChains } from '../chain/chain-folder.js';
import { findChain } from '../chain/chain-folder.js';
import { parseSource } from '../chain/chain-text.js';
import type { Chain } from '../engine/plan/chain.js';
import { InvalidChainError } from '../engine/plan/invalid-chain.js';
import type { TableReading } from '../engine/plan/table-version.js';
import type { LookUp } from '../engine/prepare/resolve.js';
import { resolveSteps } from '../engine/prepare/resolve.js';
import { addReuseRules, unknownOn } from '../engine/prepare/reuse-rules.js';
import type { AlertRoutes } from '../engine/report/alert.js';
import type { RunKey } from '../engine/report/run-label.js';
import { durationMs } from '../engine/text/duration.js';
import { cut, wellFormed } from '../engine/text/text.js';
import type {
  OpenStatus,
  SourceToRead,
  WatchedChain,
  WatchedRunEnd,
  WatchedStep,
} from '../engine/watch/watch-state.js';
import { FabricError } from '../fabric/fabric-error.js';
import type { FabricClient } from '../fabric/index.js';
import { oldestVersionsSeen, watchedViews } from '../freshness/watched-views.js';
import { fingerprint, ownSearch } from '../planning/read-input.js';
import { viewsOf } from '../planning/read-views.js';
import { withExports } from '../planning/with-exports.js';
import { runsOfChain } from '../runs/find-runs.js';
import { describeRun } from '../runs/listed-run.js';
import { finalReport } from '../runs/read-run.js';
import { readRecord } from '../runs/records.js';
import * as replay from '../runs/replay/job-results.js';
import { whyNotState } from '../runs/which-run.js';
import { lookUp } from '../tenant/lookups.js';
import { readSources } from '../tenant/table-versions.js';
import { withinActivity } from './call-fabric.js';
import { context } from './context.js';

type ChainReading = WatchedChain | 'unchanged' | { problem: string };

type WorkerChains = { chains?: NamedChains; target?: string };

const OPEN_STATUSES: OpenStatus[] = ['waiting', 'paused', 'holding'];

export interface WatchActivities {
  /** With `afresh` its names are resolved even if the file is as it was. */
  mlvchainReadWatchedChain(
    name: { chain: string; target?: string },
    knownHash: string | undefined,
    afresh: boolean,
  ): Promise<{ read: ChainReading; alertRoutes: AlertRoutes }>;
  mlvchainReadSources(wanted: SourceToRead[]): Promise<TableReading[]>;
  /** `items` has the item id of each step with sources, and `derived` those of them that follow from an export. */
  mlvchainReadWatchedRun(
    run: RunKey,
    items: Record<string, string>,
    derived?: WatchedChain['steps'],
  ): Promise<WatchedRunEnd | OpenStatus>;
  /** Whether a whole run of the chain, or a rerun of a watch's, has succeeded since this one began. */
  mlvchainHasSucceededSince(name: { chain: string; target?: string }, run: RunKey): Promise<boolean>;
}

export function watchActivities(fabric: FabricClient, alertRoutes: AlertRoutes, worker: WorkerChains): WatchActivities {
  return {
    mlvchainReadWatchedChain: async (name, knownHash, afresh) => ({
      read: await readChain(fabric, worker, name, afresh ? undefined : knownHash),
      alertRoutes,
    }),

    mlvchainReadSources: (wanted) => readSources(fabric, wanted, withinActivity()),

    async mlvchainReadWatchedRun(key, items, derived = {}) {
      const client = getClient();
      const first = await describeRun(client, key.workflowId, key.runId);
      // A reset terminates a run, and goes on under the same id.
      const run = first?.temporalStatus === 'TERMINATED' ? await describeRun(client, key.workflowId) : first;
      if (run?.open) return OPEN_STATUSES.find((status) => status === run.status) ?? 'running';
      const report = run && (await finalReport(client, run));
      const end: WatchedRunEnd = { status: run?.status ?? 'failed', succeeded: {} };
      for (const [name, { status, jobId, reused, startedAt = '', endedAt = '' }] of Object.entries(
        report?.steps ?? {},
      )) {
        if (status !== 'succeeded') continue;
        const itemId = Object.hasOwn(items, name) ? items[name] : undefined;
        const { jobs } = itemId
          ? await replay.withJobResults(context(), itemId, await readRecord(context(), itemId))
          : {};
        end.succeeded[name] = {
          versions: Object.hasOwn(derived, name)
            ? oldestVersionsSeen(jobs ?? [], derived[name])
            : jobs?.find(({ job }) => job.id === jobId)?.versions,
          tookMs: reused ? undefined : Date.parse(endedAt) - Date.parse(startedAt),
        };
      }
      return end;
    },

    async mlvchainHasSucceededSince({ chain, target }, { workflowId, runId }) {
      const client = getClient();
      const since = (await describeRun(client, workflowId, runId))?.startedAt;
      if (!since) return false;
      const { runs } = await runsOfChain(client, chain, { ...ownSearch(context(), target), exceptRunId: runId }, since);
      return runs.some((run) => run.status === 'succeeded' && !whyNotState(run));
    },
  };
}

async function readChain(
  fabric: FabricClient,
  { chains = [], target: defaultTarget }: WorkerChains,
  { chain: name, target }: { chain: string; target?: string },
  knownHash: string | undefined,
): Promise<ChainReading> {
  // A fixed time, or a chain that uses the run's would look edited each day.
  const options = { target, defaultTarget, at: new Date(0).toISOString() };
  try {
    const { chain } = parseSource(await withExports(await findChain(chains, name, options), options), options);
    if (!chain.targetLag)
      return {
        problem: 'The chain on the worker has no targetLag. Deploy it, or end the watch with "mlvchain apply --prune".',
      };
    const hash = hashOf(chain);
    if (hash === knownHash) return 'unchanged';
    return {
      hash,
      lagMs: durationMs(chain.targetLag),
      concurrency: chain.concurrency,
      steps: await watchedSteps(fabric, chain),
    };
  } catch (error) {
    if (error instanceof InvalidChainError || error instanceof FabricError)
      return { problem: wellFormed(cut(error.message, 1000)) };
    throw error;
  }
}

async function watchedSteps(fabric: FabricClient, chain: Chain): Promise<WatchedChain['steps']> {
  const call = withinActivity();
  const find: LookUp = (list, names) => lookUp(fabric, list, names, call);
  const { steps } = await resolveSteps(chain, Object.keys(chain.steps), false, find);
  const isRefusal = (error: Error): boolean => error instanceof FabricError && error.kind === 'refused';
  await addReuseRules(chain, steps.values(), unknownOn(isRefusal, find));
  const entries = Object.entries(chain.steps).map(([name, step]): [string, WatchedStep] => {
    const resolved = steps.get(name);
    const itemId = resolved?.item.itemId ?? '';
    const watched = resolved?.derived ? watchedViews(viewsOf(resolved)) : { sources: resolved?.reuse?.sources ?? [] };
    const keys = watched.sources.map(({ key }) => key).sort();
    return [
      name,
      { dependsOn: step.dependsOn, fingerprint: hashOf([fingerprint(step, false), itemId, keys]), itemId, ...watched },
    ];
  });
  return Object.fromEntries(entries);
}

function hashOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);
}
