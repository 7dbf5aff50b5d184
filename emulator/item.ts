import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Call } from './call.js';
import { type Capacity, capacityFull } from './capacity.js';
import { type EmulatedJob, Job, type JobStart } from './job.js';
import { Lake } from './lake.js';
import {
  checked,
  durations,
  type JobOrigin,
  type JobPlan,
  jobOrigin,
  jobPlan,
  type LakeContents,
  type Settings,
  type SyncPlan,
  syncPlan,
  type TableInput,
  tableOptions,
} from './options.js';
import type { EmulatedDefinition, EmulatedSchedule } from './resources.js';
import { type SqlContents, sqlContents } from './sql/options.js';
import type { EmulatedTable } from './table.js';
import { type Scope, Views } from './views.js';

export type ItemType = 'Lakehouse' | 'Notebook' | 'DataPipeline' | 'SemanticModel' | 'Environment';

/** One item: its record, and the means to script it. The lists are live. */
export interface EmulatedItem {
  readonly id: string;
  readonly workspaceId: string;
  readonly name: string;
  readonly type: ItemType;
  readonly jobs: readonly EmulatedJob[];
  readonly calls: readonly Call[];
  readonly definitions: readonly EmulatedDefinition[];
  readonly schedules: readonly EmulatedSchedule[];
  /** Queues plans. Each start call that is accepted and not dropped takes one. */
  script(...plans: JobPlan[]): void;
  /** The plan once the script has run out. A scripted plan takes any timings that it leaves out from this one. */
  always(plan: JobPlan): void;
  /** Starts someone else's run. It takes nothing from the script, and is dropped like any other if it overlaps. */
  startJob(run?: JobOrigin & JobPlan): EmulatedJob;
  /** Adds completed runs, oldest first, that ended an hour or more before any job already there. */
  addHistory(durationsMs: readonly number[], origin?: JobOrigin): void;
  /** Adds someone else's job that began this long ago and is listed as active for ever. After 24 hours it blocks nothing. */
  addStuckJob(ageMs: number): EmulatedJob;
  /** Queues plans for this lakehouse's SQL endpoint. Each sync takes one. */
  scriptSync(...plans: SyncPlan[]): void;
  /** One of this lakehouse's `tables`, as `schema.table` in any letter case. */
  table(name: string): EmulatedTable;
  /** Adds a table, unless the lakehouse has it already. */
  addTable(name: string, options?: Omit<TableInput, 'name'>): EmulatedTable;
  /** Drops a view, with its table if it has one. That table's `recreate`, or else `addTable`, brings it back. */
  dropView(name: string): void;
}

export const refreshJobType = 'RefreshMaterializedLakeViews';

/** History shows a refresh under either label, though only the long one can be started. */
export function isRefresh(jobType: string): boolean {
  return jobType === refreshJobType || jobType === 'MaterializedLakeViews';
}

const ownJobType: Partial<Record<ItemType, string>> = {
  Lakehouse: refreshJobType,
  Notebook: 'RunNotebook',
  DataPipeline: 'Pipeline',
  SemanticModel: 'Refresh',
};
const externalRun = jobOrigin.extend(jobPlan.shape);
const hourMs = 3_600_000;
const NO_SQL_CONTENTS = sqlContents.parse({});

export class Item implements EmulatedItem {
  readonly id: string;
  readonly workspaceId: string;
  readonly name: string;
  readonly type: ItemType;
  readonly jobs: Job[] = [];
  readonly calls: Call[] = [];
  readonly definitions: EmulatedDefinition[] = [];
  readonly schedules: EmulatedSchedule[] = [];
  readonly sqlEndpointId = randomUUID();
  readonly views: Views;
  readonly lake: Lake;
  /** Set if its jobs use Spark. */
  capacity?: Capacity;
  readonly #settings: Settings;
  readonly #onJob: (job: Job) => void;
  readonly #script: JobPlan[] = [];
  readonly #syncScript: SyncPlan[] = [];
  #always: JobPlan = {};

  constructor(
    about: { id?: string; workspaceId: string; workspace: string; name: string; type: ItemType } & Partial<
      LakeContents & SqlContents
    >,
    settings: Settings,
    onJob: (job: Job) => void,
  ) {
    this.id = about.id ?? randomUUID();
    this.workspaceId = about.workspaceId;
    this.name = about.name;
    this.type = about.type;
    const contents = { ...NO_SQL_CONTENTS, ...about };
    this.views = new Views(about.workspace, about.name, contents);
    this.lake = new Lake(about, this.views);
    // Those with a schema first, so that a bare name finds its view.
    const given = contents.views.toSorted((a, b) => Number(b.name.includes('.')) - Number(a.name.includes('.')));
    for (const { name, columns } of given) this.views.declare(name, { columns });
    this.#settings = settings;
    this.#onJob = onJob;
  }

  get tables(): readonly string[] {
    return this.lake.declared.map(({ name }) => name);
  }

  table(name: string): EmulatedTable {
    const table = this.lake.find(name);
    if (table) return table;
    throw new TypeError(`"${this.name}" has no table "${name}". List it in the lakehouse's tables, or call addTable.`);
  }

  addTable(name: string, options: Omit<TableInput, 'name'> = {}): EmulatedTable {
    if (this.type !== 'Lakehouse') throw new TypeError(`"${this.name}" is not a lakehouse: it has no tables.`);
    return this.lake.add(checked(tableOptions, { ...options, name }, 'table'));
  }

  dropView(name: string): void {
    const view = this.views.require(name);
    if (view.table) view.table.drop();
    else this.views.drop(view);
  }

  script(...plans: JobPlan[]): void {
    this.#script.push(...plans.map((plan) => this.#checkedPlan(plan)));
  }

  always(plan: JobPlan): void {
    this.#always = this.#checkedPlan(plan);
  }

  startJob(run: JobOrigin & JobPlan = {}): Job {
    const { invokeType, jobType = this.#ownJobType(), ...plan } = checked(externalRun, run, 'job');
    this.views.requireKnown(plan.views);
    return this.#begin({ jobType, invokeType, byApi: false }, () => plan);
  }

  addHistory(durationsMs: readonly number[], origin: JobOrigin = {}): void {
    const { invokeType, jobType = this.#ownJobType() } = checked(jobOrigin, origin, 'history');
    const lengths = checked(durations, durationsMs, 'history');
    const earliest = this.jobs.reduce((least, job) => Math.min(least, job.createdAt), Date.now());
    let createdAt = lengths.reduce((time, durationMs) => time - durationMs - hourMs, earliest);
    for (const durationMs of lengths) {
      const start = { jobType, invokeType, byApi: false, createdAt, backdated: true };
      this.#record(new Job(this.id, start, { durationMs, queueMs: 0 }, this.#settings));
      createdAt += durationMs + hourMs;
    }
  }

  addStuckJob(ageMs: number): Job {
    const createdAt = Date.now() - checked(z.number().nonnegative(), ageMs, 'age');
    const start = { jobType: this.#ownJobType(), invokeType: 'Scheduled', byApi: false, createdAt };
    return this.#record(new Job(this.id, start, { durationMs: Number.POSITIVE_INFINITY, queueMs: 0 }, this.#settings));
  }

  scriptSync(...plans: SyncPlan[]): void {
    if (this.type !== 'Lakehouse') throw new TypeError(`"${this.name}" is not a lakehouse: it has no SQL endpoint.`);
    this.#syncScript.push(...plans.map((plan) => checked(syncPlan, plan, 'sync plan')));
  }

  /** Starts the job of a start call or a schedule. */
  accept(start: JobStart): Job {
    return this.#begin(start, () => {
      const scripted = start.byApi ? this.#script.shift() : undefined;
      const { durationMs, queueMs, cancelMs } = this.#always;
      return scripted ? { durationMs, queueMs, cancelMs, ...scripted } : this.#always;
    });
  }

  nextSync(): SyncPlan {
    return this.#syncScript.shift() ?? {};
  }

  activeJobs(now: number): Job[] {
    return this.jobs.filter((job) => job.isActive(now));
  }

  /** Newest first: every active job, and the latest `finished` others. */
  listedJobs(now: number, finished: number): Job[] {
    let room = finished;
    return this.jobs
      .filter((job) => job.createdAt + this.#settings.listLagMs <= now)
      .reverse()
      .sort((a, b) => b.createdAt - a.createdAt)
      .filter((job) => job.stateAt(now).endedAt === undefined || room-- > 0);
  }

  #begin(start: JobStart, takePlan: () => JobPlan): Job {
    const createdAt = Date.now();
    const exclusive = isRefresh(start.jobType) && !this.#settings.concurrentRefreshes;
    const other = exclusive ? this.activeJobs(createdAt).find((job) => isRefresh(job.jobType)) : undefined;
    const overlap = other && (other.overlap ?? this.#settings.overlap);
    const droppedAs = overlap === 'Completed' ? undefined : overlap;
    const turnedAway = this.capacity?.isFull(createdAt) && { queueMs: 0, durationMs: 0, fail: capacityFull };
    const given: JobPlan = droppedAs ? {} : turnedAway || takePlan();

    const definition = this.definitions.find(({ id }) => id === start.definitionId);
    const scope = definition?.currentLakehouseExecutionContext;
    const selected = scope?.mode === 'Selected' ? scope.selectedMlvs : undefined;
    const plan = { ...given, fail: given.fail ?? this.views.faultOf(selected) };
    const full = definition?.settings?.refreshMode === 'Full';
    const job = new Job(this.id, { ...start, createdAt, full }, plan, this.#settings);
    this.capacity?.add(job);
    if (droppedAs) job.drop(droppedAs);
    return this.#record(job, plan, { selected, yields: overlap === 'Completed' });
  }

  #checkedPlan(given: JobPlan): JobPlan {
    const plan = checked(jobPlan, given, 'job plan');
    this.views.requireKnown(plan.views);
    return plan;
  }

  #record(job: Job, plan: JobPlan = {}, scope?: Scope): Job {
    if (isRefresh(job.jobType) && !job.dropped) this.views.follow(job, plan, scope);
    this.jobs.push(job);
    this.#onJob(job);
    return job;
  }

  #ownJobType(): string {
    const jobType = ownJobType[this.type];
    if (!jobType) throw new TypeError(`"${this.name}" is an item of type ${this.type}, which runs no jobs.`);
    return jobType;
  }
}
