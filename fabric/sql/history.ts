import { z } from 'zod';
import type { ViewRefresh } from '../../engine/plan/quality.js';
import { columnNamed, listColumns, select, type Table, tablesNamed } from './catalog.js';
import { count, instant, policy, violations } from './cells.js';
import { quoted, SqlError, type SqlSession } from './session.js';

export const METRICS_TABLE = 'dbo.sys_dq_metrics';

export interface ViewHistory {
  /** Oldest first. */
  refreshes: ViewRefresh[];
  /** Some row has no usable time. */
  undated: boolean;
}

const metricsRow = z.object({
  namespace: z.string().catch(''),
  name: z.string().catch('(unnamed)'),
  at: instant.nullable().catch(null),
  policy,
  processed: count.nullable().catch(null),
  dropped: count.nullable().catch(null),
  violations,
});

/** A count that cannot be read is not zero: such a refresh must be checked, not skipped. */
export function processedRows({ policy, rowsProcessed, rowsDropped }: ViewRefresh): boolean {
  return policy !== 'none' && (rowsProcessed !== 0 || rowsDropped !== 0);
}

/**
 * By view: every row from the day before `since` on, and of the older rows only the latest of each kind. That keeps
 * the last refresh that processed rows, however many `NoRefresh` rows followed it.
 */
export async function readHistory(
  session: SqlSession,
  { lakehouse, tables, since }: { lakehouse: string; tables: readonly Table[]; since?: string },
): Promise<Map<string, ViewHistory>> {
  const [table] = tablesNamed(METRICS_TABLE, tables);
  if (!table) {
    throw new SqlError(
      `The SQL endpoint of "${lakehouse}" has no table ${METRICS_TABLE}. It appears once a materialized lake view ` +
        'has been refreshed and the endpoint has synced, to an identity that may read it.',
      { permanent: false },
    );
  }
  const sql = historyQuery(table, await listColumns(session, table));
  // A bare date compares correctly with a time column and with ISO text alike; the day's margin covers any zone.
  const day = since ? new Date(Date.parse(since) - 86_400_000).toISOString().slice(0, 10) : '9999-01-01';
  const histories = new Map<string, ViewHistory>();
  for (const row of await select(session, metricsRow, sql, { day })) {
    const view = nameOf(row, lakehouse);
    const history = histories.get(view) ?? { refreshes: [], undated: false };
    histories.set(view, history);
    const { at, policy, processed: rowsProcessed, dropped: rowsDropped, violations } = row;
    if (at === null) history.undated = true;
    else history.refreshes.push({ view, policy, refreshedAt: at, rowsProcessed, rowsDropped, violations });
  }
  for (const { refreshes } of histories.values()) refreshes.sort(oldestFirst);
  return new Map([...histories].sort(([a], [b]) => (a < b ? -1 : 1)));
}

function historyQuery(table: Table, columns: readonly string[]): string {
  const column = (wanted: string): string => {
    const found = columnNamed(wanted, columns);
    if (found) return quoted(found);
    throw new SqlError(`${METRICS_TABLE} has no column ${wanted}. It has: ${columns.slice(0, 20).join(', ')}.`, {
      permanent: true,
    });
  };
  const perConstraint = columnNamed('ViolationsPerConstraint', columns);
  // As text, so that the comparison cannot fail on a column of an unexpected type.
  const zero = (name: string): string => `CAST([${name}] AS VARCHAR(40)) IN ('0', '0.0')`;
  return `
    WITH [metrics] AS (
      SELECT ${column('Namespace')} AS [namespace], ${column('MLVName')} AS [name],
        ${column('RefreshTimestamp')} AS [at], ${column('RefreshPolicy')} AS [policy],
        ${column('TotalRowsProcessed')} AS [processed], ${column('TotalRowsDropped')} AS [dropped],
        ${perConstraint ? quoted(perConstraint) : "'{}'"} AS [violations]
      FROM ${quoted(table.schema, table.name)}
    ), [sorted] AS (
      SELECT *,
        CASE WHEN [at] IS NULL THEN 'undated' WHEN [at] >= @day THEN 'recent' ELSE 'old' END AS [age],
        CASE WHEN ${zero('processed')} AND ${zero('dropped')} THEN 1 ELSE 0 END AS [empty]
      FROM [metrics]
    ), [ranked] AS (
      SELECT *, ROW_NUMBER() OVER (
        PARTITION BY [namespace], [name], [age], [policy], [empty] ORDER BY [at] DESC, [dropped] DESC
      ) AS [place]
      FROM [sorted]
    )
    SELECT [namespace], [name], [at], [policy], [processed], [dropped], [violations]
    FROM [ranked] WHERE [age] = 'recent' OR [place] = 1`;
}

/** `Namespace` is `lakehouse.schema`. A workspace before it, or a schema alone, is understood too. */
function nameOf({ namespace, name }: { namespace: string; name: string }, lakehouse: string): string {
  const parts = `${namespace}.${name}`.toLowerCase().replaceAll('`', '').split('.').filter(Boolean).reverse();
  const own = lakehouse.toLowerCase();
  const [view, schema = 'dbo', owner = own] = parts;
  return owner === own ? `${schema}.${view}` : `${owner}.${schema}.${view}`;
}

// Of two rows with one time, the worse counts as the later.
function oldestFirst(a: ViewRefresh, b: ViewRefresh): number {
  const dropped = ({ rowsDropped }: ViewRefresh): number => rowsDropped ?? Number.MAX_SAFE_INTEGER;
  return Date.parse(a.refreshedAt) - Date.parse(b.refreshedAt) || dropped(a) - dropped(b);
}
