import { expect, it, onTestFinished, vi } from 'vitest';
import { instant, policy, violations } from '../../fabric/sql/cells.js';
import { readEvidence, readLatest } from '../../fabric/sql/metrics.js';
import { quoted } from '../../fabric/sql/session.js';
import { sqlLakehouse } from '../support/sql-lakehouse.js';

const request = { lakehouse: 'Taxi', job: { startedAt: '2026-03-01T02:00:00Z', endedAt: '2026-03-01T02:10:00Z' } };

async function lakehouse() {
  const sql = await sqlLakehouse();
  return { sql, session: await sql.connect({ host: 'unused', database: 'Taxi', token: 'unused' }) };
}

it('takes other letter case, extra columns and no violations column', async () => {
  const { sql, session } = await lakehouse();
  sql.run(`CREATE TABLE DBO.SYS_DQ_Metrics
      (extra, namespace, mlvname, REFRESHTIMESTAMP, refreshPolicy, totalrowsprocessed, totalrowsdropped);
    INSERT INTO DBO.SYS_DQ_Metrics VALUES (1, 'TAXI.Silver', 'Trips', '2026-03-01T02:01:00', 'INCREMENTAL', '10', '1')`);
  expect((await readEvidence(session, request)).views.map(({ refresh }) => refresh)).toEqual([
    {
      view: 'silver.trips',
      policy: 'incremental',
      refreshedAt: '2026-03-01T02:01:00.000Z',
      rowsProcessed: 10,
      rowsDropped: 1,
      violations: {},
    },
  ]);
});

it('says that the table is missing, which a sync may cure, and that a column is, which none will', async () => {
  const { sql, session } = await lakehouse();
  await expect(readEvidence(session, request)).rejects.toMatchObject({
    permanent: false,
    message: expect.stringContaining('"Taxi" has no table dbo.sys_dq_metrics'),
  });
  sql.run('CREATE TABLE dbo.sys_dq_metrics (Namespace, MLVName)');
  await expect(readEvidence(session, request)).rejects.toMatchObject({
    permanent: true,
    message: 'dbo.sys_dq_metrics has no column RefreshTimestamp. It has: Namespace, MLVName.',
  });
});

it('refuses a job without times', async () => {
  const { session } = await lakehouse();
  const job = { ...request.job, startedAt: '' };
  await expect(readEvidence(session, { ...request, job })).rejects.toMatchObject({ name: 'SqlError', permanent: true });
});

it('fetches and keeps little of a long history', async () => {
  const { sql, session } = await lakehouse();
  sql.addMetrics({ view: 'silver.trips', at: '2020-01-01 00:00:00', processed: 10, dropped: 4 });
  sql.run(`WITH RECURSIVE hours(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM hours WHERE n < 10000)
    INSERT INTO dbo.sys_dq_metrics SELECT NULL, 'silver', 'trips', datetime('2026-03-01 03:05', -n || ' hours'),
      'NoRefresh', 0, 0, NULL, NULL FROM hours`);
  const evidence = await readEvidence(session, request);
  expect(evidence.views).toMatchObject([{ refresh: { policy: 'none' }, sources: [{ rowsDropped: 4 }] }]);
  expect(JSON.stringify(evidence).length).toBeLessThan(1000);
  expect(await readLatest(session, request)).toMatchObject([
    { refreshedAt: '2026-03-01T02:05:00.000Z', lastProcessed: { refreshedAt: '2020-01-01T00:00:00.000Z' } },
  ]);
  expect(Math.max(...sql.queries.map(({ rows }) => rows))).toBeLessThan(40);
});

it.each([
  new Date('2026-03-01T02:01:00.120Z'),
  '2026-03-01T02:01:00.12',
  '2026-03-01 02:01:00.1209999',
  '2026-03-01T02:01:00.120Z',
  '2026-03-01 03:01:00.120 +01:00',
])('reads the time %j alike in any local zone', (cell) => {
  vi.stubEnv('TZ', 'Asia/Tokyo');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(instant.parse(cell)).toBe('2026-03-01T02:01:00.120Z');
});

it.each([null, 0, '', '3/1/2026 2:01', '2026-13-01 00:00:00', new Date(Number.NaN)])('finds no time in %j', (cell) => {
  expect(instant.safeParse(cell).success).toBe(false);
});

it('reads the spellings of a policy', () => {
  const cells = ['FullRefresh', 'FULL', 'incremental_refresh', 'NoRefresh', 'NO REFRESH', 'Refresh', 'Other', null];
  const policies = ['full', 'full', 'incremental', 'none', 'none', 'unknown', 'unknown', 'unknown'];
  expect(cells.map((cell) => policy.parse(cell))).toEqual(policies);
});

it('keeps the five constraints with the most violations, and nothing that it cannot read', () => {
  const cell = JSON.stringify({ a: 1, b: '7', c: 3, d: 4, e: 5, f: 6, g: 'many' });
  expect(JSON.stringify(violations.parse(cell))).toBe('{"b":7,"f":6,"e":5,"d":4,"c":3}');
  for (const bad of [null, '{"a":', '[1]', '7']) expect(violations.parse(bad)).toEqual({});
});

it('quotes a name that holds a bracket', () => {
  expect(quoted('my schema', 'a]; --')).toBe('[my schema].[a]]; --]');
});
