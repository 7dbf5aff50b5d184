import type { ViewRefresh } from '../../engine/plan/quality.js';

export interface ViewEvidence {
  view: string;
  /** What this job wrote. */
  refresh: ViewRefresh;
  /** The refreshes that made what the view now holds. After `NoRefresh` they are older than the job. */
  sources: ViewRefresh[];
  /** Its rows from the request's `since` on. */
  recent?: ViewRefresh[];
  /** The view has a row without a usable time, which could be newer than its sources. */
  undated?: true;
}

export type KeyEvidence = { view: string; columns: string[] } & (
  | { duplicateKeys: number; duplicateRows: number; nullRows: number }
  | { problem: string }
);

/** What the SQL endpoint showed after a job. Its size follows the number of views, not their history. */
export interface QualityEvidence {
  job: { startedAt: string; endedAt: string };
  views: ViewEvidence[];
  /** Views that the job should have written a row for, and that show none. */
  awaited: string[];
  keys: KeyEvidence[];
  /** All that the endpoint has, as `schema.name`. */
  tables?: string[];
}
