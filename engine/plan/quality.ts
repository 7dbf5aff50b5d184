/** Limits apply to each view by itself, and a count equal to a limit passes. */
export interface QualityGate {
  maxDroppedPercent?: number;
  maxDroppedRows?: number;
  /** Key columns by view. A key must have no duplicates and no nulls. */
  unique?: Record<string, string[]>;
}

/** A gate as it applies to one job. It may come from another chain. */
export interface Gate {
  quality: QualityGate;
  /** Those of the job's views that it guards. */
  views?: string[];
  /** A breach holds readers back, as it does unless the gate's step is optional. */
  holds: boolean;
}

/** One row of `dbo.sys_dq_metrics`. */
export interface ViewRefresh {
  /** `schema.view`, or `lakehouse.schema.view` for a view of another lakehouse. */
  view: string;
  policy: 'full' | 'incremental' | 'none' | 'unknown';
  refreshedAt: string;
  /** Null where the table holds no usable count. */
  rowsProcessed: number | null;
  rowsDropped: number | null;
  /** Rows by constraint, for the few constraints with the most. */
  violations: Record<string, number>;
}

export interface QualityJudgement {
  verdict: 'passed' | 'breached' | 'notSynced' | 'unreadable';
  message?: string;
  /** With `notSynced`: nothing was read, since the connection or the login to this `host:port` failed. */
  connection?: { failed: 'network' | 'login'; address: string };
  /** The time of the latest refresh that is in breach. */
  breachedAt?: string;
  /** Written during this job; those that dropped the most come first. */
  refreshes: ViewRefresh[];
}
