// What the SQL endpoint shows of a lakehouse's views.
import type { View } from '../view.js';
import type { Metric, Views } from '../views.js';
import { METRICS_COLUMNS, type ViewPlan } from './options.js';
import type { Table } from './sqlite.js';

export const DEFAULT_ROWS = 1_000_000;

const POLICIES = { full: 'FullRefresh', incremental: 'IncrementalRefresh', none: 'NoRefresh' };
const NOTHING: ViewPlan = { processed: 0, dropped: 0 };

/** As in Fabric, the metrics table appears with its first row, and keeps the rows of a view that was dropped. */
export function sqlTables({ contents, lakehouse, existing, metrics }: Views, clockOffsetMs: number): Table[] {
  const columns = METRICS_COLUMNS.filter((column) => !contents.metricsWithout.includes(column));
  const rows = metrics.map((metric) => {
    const cells = cellsOf(lakehouse, metric, clockOffsetMs + contents.metricsOffsetMs);
    return columns.map((column) => cells[column]);
  });
  const tables = existing.map(tableOf);
  return rows.length === 0 ? tables : [...tables, { schema: 'dbo', name: 'sys_dq_metrics', columns, rows }];
}

/** A few rows stand for all: a key check counts only the faulty ones. */
function tableOf({ schema, name, columns: declared, lastPlan }: View): Table {
  const columns = declared.length > 0 ? declared : ['id'];
  const keys = [1, 2, 3, ...(lastPlan?.repeatKey ? [3] : []), ...(lastPlan?.nullKey ? [null] : [])];
  return { schema, name, columns, rows: keys.map((key) => columns.map(() => key)) };
}

function cellsOf(
  lakehouse: string,
  { view, at, policy, plan }: Metric,
  offsetMs: number,
): Record<(typeof METRICS_COLUMNS)[number], unknown> {
  const { dropped = 0, processed = Math.max(DEFAULT_ROWS, dropped), violations } = plan.noRefresh ? NOTHING : plan;
  return {
    Namespace: `${lakehouse}.${view.schema}`,
    MLVName: view.name,
    RefreshTimestamp: new Date(at + offsetMs).toISOString().replace('T', ' ').replace('Z', ''),
    RefreshPolicy: POLICIES[policy],
    TotalRowsProcessed: processed,
    TotalRowsDropped: dropped,
    ViolationsPerConstraint: JSON.stringify(violations ?? (dropped > 0 ? { emulated_constraint: dropped } : {})),
  };
}
