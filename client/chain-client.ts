import { createHash } from 'node:crypto';
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { type BackfillInput, parseBackfillInput } from '../chain/backfill-input.js';
import { includesChains } from '../chain/includes.js';
import { identify, isMapping, parseChain } from '../chain/parse-chain.js';
import type { ParsedRequest } from '../chain/run-input.js';
import { parseRunInput, type RunInput } from '../chain/run-input.js';
import type { RunStatus } from '../engine/report/report.js';
import type { Trigger } from '../engine/report/trigger.js';
import {
  backfillWorkflowId,
  chainWorkflowId,
  DEFAULT_TASK_QUEUE,
  Memo,
  type Watched,
  WorkflowType,
} from '../engine/wire-names.js';
import { type Freshness, freshnessOf } from '../freshness/overview/overview.js';
import { narrowed } from '../freshness/overview/relations.js';
import { wakeAlerts } from '../runs/alert-inbox.js';
import { type HistoryOptions, readHistory } from '../runs/history/read-history.js';
import type { ChainHistory } from '../runs/history/summary.js';
import { acceptByName } from '../runs/holds.js';
import type { ListedRun } from '../runs/listed-run.js';
import { describeIfFound, listedRun } from '../runs/listed-run.js';
import { runsToRerun } from '../runs/rerun.js';
import { filteredRuns, type RunFilter } from '../runs/run-filter.js';
import { hasYetToBegin, isIdleRerun } from '../runs/which-run.js';
import { BackfillHandle } from './backfill-handle.js';
import type { FreshnessOptions } from './freshness/read-overview.js';
import { refuseIfAppliedPlain } from './plain-schedule.js';
import { RunHandle } from './run-handle.js';
import { planSchedules, type ScheduleChange, type ScheduledChain } from './schedules.js';
import { planWatches } from './watches.js';

const MAX_QUEUED = 10;

/** Thrown when a workflow id belongs to a run with another input. */
export class RunConflictError extends Error {
  override readonly name = 'RunConflictError';
}

export interface RunSummary {
  workflowId: string;
  runId: string;
  status: RunStatus;
  trigger: Trigger;
  startedAt: string;
  endedAt?: string;
  /** These are absent in a run of version 0.1, and until a run has read its input. */
  chain?: string;
  target?: string;
  at?: string;
  dryRun?: boolean;
  partial?: boolean;
  dueAt?: string;
  backfill?: boolean;
  /** A rerun that found every step done, and so refreshed nothing. */
  nothingToRedo?: boolean;
}

interface StartOptions {
  id?: string;
  /** @internal The caller shows a refusal to the person who asked, so it needs no alert. */
  watched?: Watched;
}

/** Starts, finds and schedules runs, through a Temporal client of your own. */
export class ChainClient {
  readonly taskQueue: string;
  readonly #client: Client;

  constructor(client: Client, { taskQueue = DEFAULT_TASK_QUEUE }: { taskQueue?: string } = {}) {
    this.#client = client;
    this.taskQueue = taskQueue;
  }

  /**
   * Starts a run, or attaches to the open one with the same id and input. The id is `mlvchain-CHAIN[-TARGET]`, and
   * can be used again once its run has closed. An `id` of your own runs once: a second call gets the first run.
   * With `queue` in the input it attaches only to a run that has not started a step, and otherwise starts one more.
   */
  async start(input: RunInput, { id, watched }: StartOptions = {}): Promise<{ run: RunHandle; attached: boolean }> {
    const request = parseRunInput(input);
    const { workflowId, label } =
      id === undefined ? await this.#defaultIdentity(request) : { workflowId: id, label: {} };
    const inputHash = this.#hashOf(request);
    const launch = (asId: string): Promise<RunHandle | undefined> =>
      this.#launch(
        asId,
        input,
        { [Memo.input]: inputHash, ...label, ...(watched && { [Memo.watched]: watched }) },
        id !== undefined,
      );
    if (request.queue && id === undefined) return this.#queue(workflowId, inputHash, launch);
    const run = await launch(workflowId);
    if (run) return { run, attached: false };
    const { memo, runId, status, taskQueue } = await this.#client.workflow.getHandle(workflowId).describe();
    if (memo?.[Memo.input] === inputHash) return { run: this.getRun(workflowId, runId), attached: true };
    if (taskQueue !== this.taskQueue) {
      throw new RunConflictError(
        `The id "${workflowId}" is taken by a run on the task queue "${taskQueue}". Give this run another id, or its chain another name.`,
      );
    }
    const fix =
      status.name === 'RUNNING' ? 'Let it end, cancel it, or give this run another id' : 'Give this run another id';
    throw new RunConflictError(`The run "${workflowId}" was started with another chain or other options. ${fix}.`);
  }

  /** The latest run of that workflow id, unless `runId` names another. */
  getRun(workflowId: string, runId?: string): RunHandle {
    return new RunHandle(this.#client, workflowId, runId);
  }

  /** This task queue's runs, or one chain's, the latest first. Temporal's index can lag by a moment. */
  async listRuns(filter: RunFilter = {}): Promise<RunSummary[]> {
    return (await filteredRuns(this.#client, this.taskQueue, filter)).map(summaryOf);
  }

  /** How fresh each view of these chains is, the worst first, and what needs a person. `names` narrow it, as in the command. */
  async freshness(options: FreshnessOptions & { names?: readonly string[] }): Promise<Freshness> {
    const { readOverview } = await import('./freshness/read-overview.js');
    const overview = await readOverview({ client: this.#client, taskQueue: this.taskQueue }, options);
    return freshnessOf(narrowed(overview, options.names ?? []));
  }

  /** What a chain's runs add up to, as far back as Temporal still has them. */
  history(chain: string, options: HistoryOptions = {}): Promise<ChainHistory> {
    return readHistory(this.#client, this.taskQueue, chain, options);
  }

  /**
   * Starts a backfill, or attaches to the open one with the same id and input. It passes over the runs that a backfill
   * of the same id and request got done. The id is `mlvchain-CHAIN[-TARGET]-backfill`.
   */
  async backfill(
    input: BackfillInput,
    { id }: { id?: string } = {},
  ): Promise<{ backfill: BackfillHandle; attached: boolean }> {
    const request = parseBackfillInput(input);
    const { name, target } = await this.#chainOf(request);
    const workflowId = (id ?? backfillWorkflowId(name, target)) + (request.dryRun ? '-dry-run' : '');
    const memo = { [Memo.input]: this.#hashOf(request) };
    const backfill = this.getBackfill(workflowId);
    try {
      await this.#client.workflow.start(WorkflowType.backfill, {
        workflowId,
        taskQueue: this.taskQueue,
        args: [input],
        memo,
      });
      return { backfill, attached: false };
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
    const open = await this.#client.workflow.getHandle(workflowId).describe();
    if (open.memo?.[Memo.input] === memo[Memo.input]) return { backfill, attached: true };
    throw new RunConflictError(
      `The backfill "${workflowId}" is open, with other days or options. Let it end, cancel it, or give this one another id.`,
    );
  }

  /**
   * Lets jobs read a view whose gate failed, in every chain. `name` is `LAKEHOUSE.SCHEMA.VIEW`, or a lakehouse for all
   * of its views. Resolves with the views, and throws `InvalidChainError` if no gate holds that name back.
   */
  accept(name: string): Promise<string[]> {
    return acceptByName({ client: this.#client, taskQueue: this.taskQueue }, name);
  }

  getBackfill(workflowId: string): BackfillHandle {
    return new BackfillHandle(this.#client, workflowId);
  }

  /**
   * What it would take for Temporal's schedules, and the watches, to match these chains. Nothing changes until a change's `apply` is
   * called. With `complete`, the chains are all there are for that target, so any other schedule of ours is to go.
   */
  async planSchedules(chains: readonly ScheduledChain[], complete?: { target?: string }): Promise<ScheduleChange[]> {
    for (const { chain } of chains)
      if (chain.inheritsTarget) await refuseIfAppliedPlain(this.#client, this.taskQueue, chain.name);
    const schedules = await planSchedules(this.#client, this.taskQueue, chains, complete);
    const records = { client: this.#client, taskQueue: this.taskQueue };
    // The deadlines are then kept at once, and not within the hour.
    for (const change of chains.some(({ chain }) => chain.dueBy && chain.schedule) ? schedules : []) {
      const { apply } = change;
      change.apply = () => apply().then(() => wakeAlerts(records));
    }
    return [...schedules, ...(await planWatches(this.#client, this.taskQueue, chains, complete))];
  }

  /** Undefined if the id is taken. */
  async #launch(
    workflowId: string,
    input: RunInput,
    memo: Record<string, unknown>,
    once: boolean,
  ): Promise<RunHandle | undefined> {
    try {
      const { firstExecutionRunId } = await this.#client.workflow.start(WorkflowType.chain, {
        workflowId,
        taskQueue: this.taskQueue,
        args: [input],
        memo,
        workflowIdReusePolicy: once ? 'REJECT_DUPLICATE' : 'ALLOW_DUPLICATE',
      });
      return this.getRun(workflowId, firstExecutionRunId);
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      return undefined;
    }
  }

  // Requests that come together try the same free id, so one of them starts the run and the others then find it.
  async #queue(
    plainId: string,
    inputHash: string,
    launch: (workflowId: string) => Promise<RunHandle | undefined>,
  ): Promise<{ run: RunHandle; attached: boolean }> {
    const ids = Array.from({ length: MAX_QUEUED }, (_, n) => `${plainId}-queued${n === 0 ? '' : `-${n + 1}`}`);
    for (;;) {
      const described = await Promise.all(ids.map((workflowId) => describeIfFound(this.#client, workflowId)));
      const open = described.filter((run) => run !== undefined).filter((run) => !run.closeTime);
      const waiting = open.find((run) => run.memo?.[Memo.input] === inputHash && hasYetToBegin(listedRun(run)));
      if (waiting) return { run: this.getRun(waiting.workflowId, waiting.runId), attached: true };
      const free = ids.find((workflowId) => !open.some((run) => run.workflowId === workflowId));
      if (!free)
        throw new RunConflictError(
          `${MAX_QUEUED} runs with other options are queued already. Let some end, or give this run an id.`,
        );
      const run = await launch(free);
      if (run) return { run, attached: false };
    }
  }

  #hashOf(request: object): string {
    return createHash('sha256')
      .update(JSON.stringify([this.taskQueue, request], withSortedKeys))
      .digest('hex');
  }

  async #defaultIdentity(request: ParsedRequest): Promise<{ workflowId: string; label: object }> {
    const { name, target } = await this.#chainOf(request);
    // A dry run must not displace the real run that `status` and `rerunFrom` find under the plain id.
    const workflowId = chainWorkflowId(name, target) + (request.dryRun ? '-dry-run' : '');
    return { workflowId, label: { [Memo.chain]: name } };
  }

  async #chainOf({ chain, target, vars, rerunFrom = '' }: ParsedRequest): Promise<{ name: string; target?: string }> {
    if (typeof chain === 'string') return { name: chain, target };
    if (chain !== undefined) {
      // Only the worker can tell whether the chains that it includes are there.
      if (includesChains(chain)) return identify(chain, { target, vars });
      const parsed = parseChain(chain, { target, vars });
      return { name: parsed.chain.name, target: parsed.target };
    }
    const { by, runs } = await runsToRerun(this.#client, rerunFrom, { taskQueue: this.taskQueue, target });
    const label = runs.find((run) => run.label && !run.label.refused)?.label;
    const name = label?.chain ?? runs[0]?.memoChain ?? runs[0]?.label?.chain ?? (by === 'chain' ? rerunFrom : 'rerun');
    return { name, target: label ? label.target : target };
  }
}

function summaryOf(run: ListedRun): RunSummary {
  const { workflowId, runId, status, trigger, startedAt, endedAt, label } = run;
  const nothingToRedo = (status === 'succeeded' && !label?.dryRun && isIdleRerun(run)) || undefined;
  const { chain, target, at, dryRun, partial, dueAt, backfill } = label ?? {};
  const times = { startedAt: startedAt.toISOString(), endedAt: endedAt?.toISOString() };
  const request = { chain, target, at, dryRun, partial, dueAt, backfill };
  return { workflowId, runId, status, trigger, ...times, ...request, nothingToRedo };
}

// The order of --var flags, or of keys in a file, does not make another input.
function withSortedKeys(_key: string, value: unknown): unknown {
  return isMapping(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}
