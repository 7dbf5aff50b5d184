// The sync, the login and the metrics, read as a quality gate reads them.

import type { ViewRefresh } from '../../../../engine/plan/quality.js';
import { formatDuration } from '../../../../engine/text/duration.js';
import { counted, someOf } from '../../../../engine/text/text.js';
import { listColumns, listTables, tablesNamed } from '../../../../fabric/sql/catalog.js';
import { METRICS_TABLE, readHistory } from '../../../../fabric/sql/history.js';
import { readEvidence } from '../../../../fabric/sql/metrics.js';
import { SQL_SCOPE, SqlError, type SqlSession } from '../../../../fabric/sql/session.js';
import type { SyncedTable } from '../../../../fabric/sql-endpoints.js';
import { judgeSync } from '../../../../freshness/judge-sync.js';
import { FabricCallError } from '../../../fabric/access.js';
import { printStderr } from '../../../render/output.js';
import { type Finding, finding, notTested, offsetText } from './assumptions.js';
import type { Trial } from './context.js';
import { patiently, pause } from './patience.js';

export interface JobTimes {
  startedAt: string;
  endedAt: string;
}

export interface SqlResult {
  findings: Finding[];
  /** The metrics rows that the job wrote. */
  refreshes: ViewRefresh[];
  /** The endpoint may only be behind, or warming up. */
  mayPass?: boolean;
}

const AFTER_LOGIN = ['metrics-columns', 'metrics-times', 'metrics-counts'] as const;

/** `job` is the refresh that completed, if one did. */
export async function checkSql(trial: Trial, job: JobTimes | undefined): Promise<SqlResult> {
  const { fabric, lakehouse, timing, signal } = trial;
  const patience = { limitMs: timing.patienceMs, signal };
  const { sqlEndpoint } = await patiently(() => fabric.items.getLakehouse(lakehouse, { signal }), patience);
  if (!sqlEndpoint) {
    const ids = ['sync', 'sql-login', ...AFTER_LOGIN] as const;
    return { findings: ids.map((id) => notTested(id, 'The lakehouse has no SQL endpoint yet.')), refreshes: [] };
  }
  const until = Date.now() + timing.patienceMs / 5;
  for (;;) {
    const synced = await sync(trial, sqlEndpoint.id);
    const result = await logIn(trial, sqlEndpoint, job);
    if (!result.mayPass || Date.now() > until) return { ...result, findings: [synced, ...result.findings] };
    printStderr('  The SQL endpoint may be behind or warming up. Trying again.');
    await pause(timing.catchUpMs, signal);
  }
}

async function sync({ fabric, lakehouse: { workspaceId }, timing, signal }: Trial, itemId: string): Promise<Finding> {
  const began = Date.now();
  const patience = { limitMs: timing.patienceMs / 5, signal };
  const judge = (tables: SyncedTable[], how: string): Finding => {
    const result = judgeSync(tables, { gateTables: [METRICS_TABLE] });
    const measured = `It reported on ${counted(tables.length, 'table')} after ${formatDuration(Date.now() - began)}, ${how}.`;
    if (result.status === 'failed') return finding('sync', false, measured, result.failure.message);
    return finding(
      'sync',
      true,
      measured,
      result.status === 'succeeded' && result.unsynced ? `Not synced: ${someOf(result.unsynced)}.` : undefined,
    );
  };
  try {
    const started = await patiently(() => fabric.sqlEndpoints.sync({ workspaceId, itemId }, { signal }), patience);
    if ('tables' in started) return judge(started.tables, 'in its reply');
    for (let waitMs = started.retryAfterMs; Date.now() - began < (timing.syncMs ?? timing.patienceMs); ) {
      await pause(Math.max(waitMs ?? timing.catchUpMs / 3, timing.catchUpMs / 15), signal);
      const state = await patiently(
        () => fabric.sqlEndpoints.getSync(started.operationId, { workspaceId, signal }),
        patience,
      );
      if (state.status === 'succeeded') return judge(state.tables, 'through an operation');
      if (state.status === 'failed')
        return finding('sync', false, `It failed as ${state.failure.code}.`, state.failure.message);
      waitMs = state.retryAfterMs;
    }
    return finding('sync', false, `It had not ended after ${formatDuration(Date.now() - began)}.`);
  } catch (error) {
    if (!(error instanceof FabricCallError)) throw error;
    return finding('sync', false, `A call failed as ${error.cause.code}.`, error.message);
  }
}

async function logIn(trial: Trial, endpoint: { host: string }, job: JobTimes | undefined): Promise<SqlResult> {
  const { fabric, lakehouse, connect, timing, signal } = trial;
  const began = Date.now();
  let session: SqlSession;
  try {
    const token = await patiently(() => fabric.token(SQL_SCOPE, { signal }), { limitMs: timing.callMs, signal });
    session = await connect({ ...endpoint, database: lakehouse.name, token, signal });
  } catch (error) {
    if (!(error instanceof SqlError || error instanceof FabricCallError)) throw error;
    // A firewall, or a missing token, says nothing about Fabric.
    const refused = error instanceof SqlError && !error.unreachable;
    const login = refused
      ? finding('sql-login', false, 'The login was refused.', error.message)
      : notTested('sql-login', 'The endpoint could not be reached, or there was no token for it.', error.message);
    const findings = [login, ...AFTER_LOGIN.map((id) => notTested(id, 'There was no login.'))];
    return { findings, refreshes: [], mayPass: refused && !error.permanent };
  }
  const login = finding('sql-login', true, `It took ${formatDuration(Date.now() - began)}.`);
  try {
    const result = await readMetrics(session, lakehouse.name, job);
    return { ...result, findings: [login, ...result.findings] };
  } catch (error) {
    if (!(error instanceof SqlError)) throw error;
    const columns = finding(
      'metrics-columns',
      false,
      "The gate's queries failed, or a column is missing.",
      error.message,
    );
    const rest = AFTER_LOGIN.slice(1).map((id) => notTested(id, 'The metrics could not be read.'));
    return { findings: [login, columns, ...rest], refreshes: [], mayPass: !error.permanent };
  } finally {
    await session.close();
  }
}

async function readMetrics(session: SqlSession, lakehouse: string, job: JobTimes | undefined): Promise<SqlResult> {
  const tables = await listTables(session);
  const [table] = tablesNamed(METRICS_TABLE, tables);
  const noJob = AFTER_LOGIN.map((id) => notTested(id, 'No refresh completed.'));
  if (!table) {
    const missing = finding('metrics-columns', false, 'The table is missing after a completed refresh and a sync.');
    const rest = AFTER_LOGIN.slice(1).map((id) => notTested(id, 'There is no metrics table.'));
    return { findings: job ? [missing, ...rest] : noJob, refreshes: [], mayPass: job !== undefined };
  }
  const histories = await readHistory(session, { lakehouse, tables, since: job?.startedAt });
  const columns = finding('metrics-columns', true, `It has ${someOf(await listColumns(session, table), 20)}.`);
  if (!job) return { findings: [columns, ...noJob.slice(1)], refreshes: [] };

  const { views, awaited } = await readEvidence(session, { lakehouse, job });
  const refreshes = views.map(({ refresh }) => refresh);
  const newest = Math.max(...[...histories.values()].flatMap((one) => one.refreshes.slice(-1)).map(stampOf));
  const fromEnd = (at: number): string => `${offsetText(at - Date.parse(job.endedAt))} the job's end`;
  if (refreshes.length === 0) {
    const measured = Number.isFinite(newest)
      ? `No row lies within the job. The newest is stamped ${fromEnd(newest)}.`
      : 'No row has a time that can be read.';
    const findings = [
      columns,
      finding('metrics-times', false, measured),
      notTested('metrics-counts', 'The job has no rows.'),
    ];
    return { findings, refreshes, mayPass: !(newest > Date.parse(job.endedAt)) };
  }
  const last = fromEnd(Math.max(...refreshes.map(stampOf)));
  const measured = `${refreshes.length} of ${counted(refreshes.length + awaited.length, 'view')} got a row. The last is stamped ${last}.`;
  const times = finding(
    'metrics-times',
    awaited.length === 0,
    measured,
    awaited.length > 0 ? `No row: ${someOf(awaited)}.` : undefined,
  );
  return { findings: [columns, times, countsFinding(refreshes)], refreshes, mayPass: awaited.length > 0 };
}

function countsFinding(refreshes: readonly ViewRefresh[]): Finding {
  const worked = refreshes.filter(({ policy }) => policy !== 'none');
  if (worked.length === 0)
    return notTested('metrics-counts', 'No view needed a refresh. Change a source, and try again.');
  const bad = worked.filter(
    ({ rowsProcessed, rowsDropped }) => rowsProcessed === null || rowsDropped === null || rowsDropped > rowsProcessed,
  );
  const measured = `${worked.length - bad.length} of ${counted(worked.length, 'row')} had counts, with no more dropped than processed.`;
  return finding(
    'metrics-counts',
    bad.length === 0,
    measured,
    bad.length > 0 ? `Not so: ${someOf(bad.map(({ view }) => view))}.` : undefined,
  );
}

function stampOf({ refreshedAt }: ViewRefresh): number {
  return Date.parse(refreshedAt);
}
