// The adapter of each kind of step: all else about a job is the same for every kind.

import type { Scope } from '../engine/job/resolved-step.js';
import type { StepKind } from '../engine/plan/chain.js';
import type { Item } from '../engine/plan/item.js';
import { type CallOptions, type FabricClient, FabricError, type ItemType, type JobInstance } from '../fabric/index.js';
import { isRefresh, type StartedJob } from '../fabric/jobs.js';

export type Launch = Omit<Scope, 'wanted'> & { timeoutMs?: number };

interface Adapter {
  itemType: ItemType;
  api(fabric: FabricClient): Pick<FabricClient['jobs'], 'get' | 'list' | 'cancel'>;
  start(fabric: FabricClient, item: Item, launch: Launch, call: CallOptions): Promise<StartedJob>;
  /** Whether a job in the item's list does the work that ours would. */
  isRun(job: JobInstance): boolean;
  /** The service ends such a job at 24 hours. */
  endsWithinADay?: boolean;
  /** A job that a cancel cut short can end `Completed`. */
  completesOnCancel?: boolean;
  /** A job leaves out what another is working on, and still ends `Completed`. */
  skipsViewsInUse?: boolean;
}

const ADAPTERS: Record<StepKind, Adapter> = {
  lakehouse: {
    itemType: 'Lakehouse',
    api: (fabric) => fabric.jobs,
    start: (fabric, item, launch, call) => fabric.jobs.refreshViews(item, launch, call),
    isRun: isRefresh,
    skipsViewsInUse: true,
    endsWithinADay: true,
  },
  notebook: {
    itemType: 'Notebook',
    api: (fabric) => fabric.jobs,
    start(fabric, item, { parameters, notebook: { defaultLakehouse, environmentId, compute } = {} }, call) {
      const environment = environmentId ? { workspaceId: item.workspaceId, itemId: environmentId } : undefined;
      const run = { parameters, defaultLakehouse, environment, compute: compute && COMPUTE[compute] };
      return fabric.jobs.runNotebook(item, run, call);
    },
    // An author's open session in the portal is listed as a job. A type that we do not know may be a run.
    isRun: ({ jobType = '' }) => !/^(RunNotebookInteractive|SparkSecurityControl)$/i.test(jobType),
    completesOnCancel: true,
  },
  pipeline: {
    itemType: 'DataPipeline',
    api: (fabric) => fabric.jobs,
    start: (fabric, item, launch, call) => fabric.jobs.runPipeline(item, launch, call),
    isRun: () => true,
    completesOnCancel: true,
  },
  semanticModel: {
    itemType: 'SemanticModel',
    api: (fabric) => fabric.semanticModels,
    start: (fabric, item, { model, timeoutMs }, call) =>
      fabric.semanticModels.refresh(item, { ...call, type: model?.refreshType, tables: model?.tables, timeoutMs }),
    isRun: () => true,
    endsWithinADay: true,
  },
};

const COMPUTE = { spark: 'Spark', jupyter: 'Jupyter' } as const;

// A standard refresh has no id of its own to poll or cancel. It is found and followed in the model's history.
const SHARED_CAPACITY_MODEL: Adapter = {
  ...ADAPTERS.semanticModel,
  async start(fabric, item, _, call) {
    const accepted = await fabric.semanticModels.standardRefresh(item, call);
    const message = 'A standard refresh was accepted, which gives no id.';
    throw new FabricError({ ...accepted, kind: 'unavailable', code: 'MissingId', message, sent: true });
  },
  api: ({ semanticModels }) => ({
    list: (ref, call) => semanticModels.list(ref, call),
    async get(ref, jobId, call) {
      const job = (await semanticModels.list(ref, call)).jobs.find(({ id }) => id === jobId);
      if (job) return { job };
      const message = `Refresh ${jobId} is not in the model's refresh history.`;
      throw new FabricError({ kind: 'refused', code: 'NotFound', status: 404, message, sent: true });
    },
    async cancel() {
      const message = 'Power BI cannot cancel a refresh on shared capacity.';
      throw new FabricError({ kind: 'refused', code: 'CancelNotSupported', message, sent: false });
    },
  }),
};

export function adapterFor({ kind, sharedCapacity }: Pick<Item, 'kind' | 'sharedCapacity'>): Adapter {
  return sharedCapacity ? SHARED_CAPACITY_MODEL : ADAPTERS[kind];
}
