import type { Failure } from './failure.js';
import type { Job, ViewOutcome } from './job.js';
import type { JobPlan } from './options.js';
import { Refresh, type Turn } from './refresh.js';
import type { SqlContents, ViewPlan } from './sql/options.js';
import type { Table } from './table.js';
import { exists, inDependencyOrder, isCalled, type View } from './view.js';

/** What one refresh of one view leaves for the metrics table. */
export interface Metric {
  view: View;
  at: number;
  policy: NonNullable<ViewOutcome['policy']>;
  plan: ViewPlan;
}

export interface Scope {
  /** Without them, all. */
  selected?: readonly string[];
  /** It leaves out the views that another refresh has yet to finish. */
  yields?: boolean;
}

const PLACEHOLDER = 'dbo.example';

/** A lakehouse's views, and what its refreshes do to them. That follows from the clock, so no job needs a timer. */
export class Views {
  readonly contents: SqlContents;
  readonly lakehouse: string;
  readonly #workspace: string;
  readonly #views = new Map<string, View>();
  readonly #metrics: Metric[] = [];
  #open: Refresh[] = [];
  /** Until a view is declared, any that a definition selects is taken to exist. */
  #declared = false;

  constructor(workspace: string, lakehouse: string, contents: SqlContents) {
    this.contents = contents;
    this.lakehouse = lakehouse;
    this.#workspace = workspace;
    this.#add(PLACEHOLDER);
  }

  get existing(): View[] {
    this.catchUp();
    return [...this.#views.values()].filter(exists);
  }

  get metrics(): readonly Metric[] {
    this.catchUp();
    return this.#metrics;
  }

  declare(name: string, { columns = [], table }: { columns?: readonly string[]; table?: Table }): void {
    if (!this.#declared) this.#views.delete(PLACEHOLDER);
    this.#declared = true;
    const view = this.#find(name) ?? this.#add(name);
    view.columns = [...new Map([...view.columns, ...columns].map((column) => [column.toLowerCase(), column])).values()];
    view.table ??= table;
  }

  require(name: string): View {
    const view = this.#find(name);
    if (view) return view;
    throw new TypeError(`"${this.lakehouse}" has no view "${name}". It has: ${[...this.#views.keys()].join(', ')}.`);
  }

  requireKnown(plans: readonly ViewPlan[] = []): void {
    for (const { name } of plans) if (name !== undefined) this.require(name);
  }

  /** The refreshes that have yet to reach it fail. */
  drop(view: View): void {
    this.catchUp();
    view.dropped = true;
    view.lastPlan = undefined;
    const failure = { errorCode: 'MLV_NOT_FOUND', message: `${view.fullName} was dropped during the refresh.` };
    for (const refresh of this.#open) refresh.fail(view, failure);
  }

  /** Why a job that selects these fails, if it does. */
  faultOf(selected: readonly string[] = []): Failure | undefined {
    const missing = selected.filter((name) => {
      const view = this.#find(name);
      return view ? !exists(view) : this.#declared;
    });
    if (missing.length === 0) return undefined;
    return { errorCode: 'MLV_SELECTED_NOT_FOUND', message: `Selected views were not found: ${missing.join(', ')}.` };
  }

  follow(job: Job, plan: JobPlan, { selected, yields }: Scope = {}): void {
    if (!this.#declared) for (const name of selected ?? []) if (!this.#find(name)) this.#add(name);
    const covered = this.existing.filter((view) => selected?.some((name) => isCalled(view, name)) ?? true);
    const others = yields ? this.#open.filter((other) => other.job.isActive(job.createdAt)) : [];
    const busy = new Set(others.flatMap(({ pending }) => pending.map(({ view }) => view)));
    const refresh = new Refresh(job, inDependencyOrder(covered), plan, busy);
    this.#open.push(refresh);
    job.progress = {
      outcomes: () => {
        this.catchUp();
        return refresh.turns.map(({ outcome }) => outcome);
      },
      finishView: () => {
        this.catchUp();
        const [next] = refresh.pending;
        if (next) next.dueAt = Date.now();
      },
    };
  }

  /** Carries out what the refreshes have done since the last call. */
  catchUp(): void {
    const now = Date.now();
    const due = this.#open.flatMap((refresh) => refresh.takeDue(now).map((ended) => ({ refresh, ...ended })));
    for (const { refresh, turn, at } of due.sort((a, b) => a.at - b.at)) turn.outcome = this.#end(refresh, turn, at);
    this.#open = this.#open.filter(({ pending }) => pending.length > 0);
  }

  #end({ job }: Refresh, { view, plan, fails }: Turn, at: number): ViewOutcome {
    if (fails) return { name: view.fullName, status: 'failed', at };
    const usual = view.lastPlan ? 'incremental' : 'full';
    const policy = plan.noRefresh ? 'none' : job.full ? 'full' : (plan.policy ?? usual);
    // A row is stamped while the job runs, clear of the jobs before and after it.
    if (!plan.noMetrics) this.#metrics.push({ view, at: (job.startedAt + at) / 2, policy, plan });
    // A run of the past changes nothing that came after it.
    if (job.backdated) view.lastPlan ??= plan;
    else {
      if (!plan.noRefresh) view.lastPlan = plan;
      view.table?.write({ kind: 'data', at, jobId: job.id });
    }
    return { name: view.fullName, status: 'refreshed', at, policy };
  }

  #find(name: string): View | undefined {
    return this.#views.get(name.toLowerCase()) ?? [...this.#views.values()].find((view) => isCalled(view, name));
  }

  #add(given: string): View {
    const [name = '', schema = 'dbo'] = given.toLowerCase().split('.').reverse();
    const reads = (): View[] => view.table?.definition?.reads.flatMap((source) => this.#own(source) ?? []) ?? [];
    const view: View = { schema, name, fullName: `${schema}.${name}`, columns: [], reads };
    this.#views.set(view.fullName, view);
    return view;
  }

  #own(source: string): View | undefined {
    const [name, schema = 'dbo', ...place] = source.toLowerCase().split('.').reverse();
    const here = [this.lakehouse, this.#workspace].map((part) => part.toLowerCase());
    return place.every((part, index) => part === here[index]) ? this.#views.get(`${schema}.${name}`) : undefined;
  }
}
