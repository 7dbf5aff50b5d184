import type { PollBounds } from '../call/pacing.js';
import type { DerivedView, JobParameters, NotebookStep, SemanticModelStep } from '../plan/chain.js';
import { addTo } from '../plan/graph.js';
import type { Item } from '../plan/item.js';
import type { Gate } from '../plan/quality.js';
import type { TableRef } from '../plan/table-version.js';
import { union, viewName } from '../plan/view-sets.js';
import type { QueueAddress, Request } from '../queue/line.js';
import type { Job } from './job.js';
import type { ReuseRules, Source } from './reuse/rules.js';
import { nameInLakehouse } from './reuse/rules.js';

/** What an execution definition must say. The worker finds or makes one to match. */
export interface WantedDefinition {
  /** A definition to copy all else from. */
  basedOn?: string;
  views?: string[];
  full: boolean;
  environmentId?: string;
}

/** What a job covers. Jobs on one item with equal scopes can stand in for each other. */
export interface Scope {
  definitionId?: string;
  wanted?: WantedDefinition;
  parameters?: JobParameters;
  notebook?: {
    defaultLakehouse?: Pick<Item, 'workspaceId' | 'itemId'>;
    environmentId?: string;
    compute?: NotebookStep['compute'];
  };
  model?: Pick<SemanticModelStep, 'refreshType' | 'tables'>;
}

export interface Policy extends PollBounds {
  timeoutMs: number;
  waitTimeoutMs: number;
  attempts: number;
  backoffMs: number;
  retryOn: string[];
}

/** Views or tables that a step reads in one lakehouse. */
export interface Read {
  item: Item;
  /** Absent for all of them. */
  views?: string[];
  /** What the step's own run has refreshed there, and when it began to. */
  refreshed?: { views?: string[]; since: number };
}

/** The views of a step that follows from an export, and the tables that they read. */
export interface Derived {
  views: Record<string, Omit<DerivedView, 'quality' | 'targetLag' | 'owner'>>;
  /** Each that was found has its lakehouse as `item`. A shortcut that the export does not show has a `target`. */
  sources: (Source & { item?: Item; target?: Read })[];
  maxAgeMs: number;
  force?: boolean;
  /** It is being retried or rerun, so a view that dropped too many rows is refreshed in full. */
  repairs?: boolean;
  /** By source key: those that this run did not manage to refresh or write, with the step that should have. */
  unavailable?: Record<string, string>;
  /** By item id, what this run has refreshed. */
  refreshed?: Record<string, Read['refreshed']>;
}

/** Why a step must not read what it reads. */
export interface HeldBack {
  message: string;
  /** Jobs whose gates have no verdict. Judging them may lift the hold. */
  unjudged: { item: Item; job: Job; views?: string[]; gates: Gate[] }[];
  /** A view dropped too many rows, which only a full refresh brings back. */
  needsFull?: boolean;
}

/** A step with ids for names, and milliseconds for durations. */
export interface ResolvedStep {
  name: string;
  item: Item;
  scope: Scope;
  policy: Policy;
  /** What its job writes in its lakehouse, if not all of it. */
  views?: string[];
  /** The ids of other lakehouses that its definition has Fabric refresh. */
  alsoWrites?: string[];
  /** The tables that a notebook or a pipeline says it writes. */
  writes?: Read[];
  reads?: Read[];
  derived?: Derived;
  /** On the job for some of a derived step's views: what each is made from. */
  inputs?: Record<string, string>;
  /** On the same job: the time of the oldest commit that each view lacks. */
  firstChanges?: Record<string, number>;
  syncSqlEndpoint?: boolean;
  gates?: Gate[];
  reuse?: ReuseRules;
  /** Set on a `table` step, whose item is the table's lakehouse. */
  table?: { name: string; ref: TableRef; newerThanMs: number; runAt?: number; target?: Read };
  /** What its job asks of the queue. */
  request?: Request & { queue: QueueAddress };
  /** The run id of its run. */
  runId?: string;
}

export function scopeKey(item: Item, { definitionId, wanted, parameters = {}, notebook, model }: Scope): string {
  const content = wanted && [wanted.basedOn, wanted.views?.toSorted(), wanted.full, wanted.environmentId];
  const values = Object.keys(parameters)
    .sort()
    .map((name) => [name, parameters[name]]);
  const settings = notebook ?? (model && [model.refreshType, model.tables?.toSorted()]);
  // Open runs compare these keys across releases, so a scope without settings keeps the shorter form.
  return JSON.stringify([item.itemId, definitionId, content, values, ...(settings ? [settings] : [])]);
}

export function inFull({ definitionId, wanted, ...scope }: Scope): Scope {
  return { ...scope, wanted: { ...(definitionId ? { basedOn: definitionId } : wanted), full: true } };
}

/** These tables and their targets by lakehouse, less those whose lakehouse was not found. */
export function usesOf(sources: Derived['sources']): Read[] {
  const named = sources.flatMap(({ item, key }) => (item ? { item, views: [nameInLakehouse({ key })] } : []));
  return joinReads([...named, ...sources.flatMap(({ target }) => target ?? [])]);
}

/** One for each lakehouse. */
export function joinReads(reads: readonly Read[]): Read[] {
  const byItem = new Map<string, Read[]>();
  for (const read of reads) addTo(byItem, read.item.itemId, read);
  return [...byItem.values()].flatMap((some) =>
    some[0] ? { item: some[0].item, views: union(some.map(({ views }) => views)) } : [],
  );
}

/** What a `table` step waits for. */
export function tableRead(item: Item, { schema, table }: Pick<TableRef, 'schema' | 'table'>): Read {
  return { item, views: [viewName(`${schema}.${table}`)] };
}

/** A step must be able to repair a view of its own that it also lists as a source. */
export function othersRead({ item, views, reads = [] }: ResolvedStep): Read[] {
  return reads.map((read) =>
    read.item.itemId === item.itemId ? { ...read, views: read.views?.filter((view) => !views?.includes(view)) } : read,
  );
}
