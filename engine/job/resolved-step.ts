import type { PollBounds } from '../call/pacing.js';
import type { JobParameters, NotebookStep, SemanticModelStep } from '../plan/chain.js';
import type { Item } from '../plan/item.js';
import type { QualityGate } from '../plan/quality.js';
import type { TableRef } from '../plan/table-version.js';
import type { PermitState } from '../queue/line.js';
import type { ReuseRules } from './reuse/rules.js';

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

/** A step with ids for names, and milliseconds for durations. */
export interface ResolvedStep {
  name: string;
  item: Item;
  scope: Scope;
  policy: Policy;
  syncSqlEndpoint?: boolean;
  quality?: QualityGate;
  reuse?: ReuseRules;
  /** Set on a `table` step, whose item is the table's lakehouse. */
  table?: { name: string; ref: TableRef; newerThanMs: number; runAt?: number };
  /** Its jobs need a permit from this queue. */
  line?: Pick<PermitState, 'queue' | 'name' | 'priority'>;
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
