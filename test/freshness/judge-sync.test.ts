import { expect, test } from 'vitest';
import { judgeSync } from '../../freshness/judge-sync.js';

const METRICS = 'dbo.sys_dq_metrics';
const lastSyncedAt = '2026-03-01T00:00:00.000Z';
const synced = (name) => ({ name, status: 'Success', lastSyncedAt });
const unchanged = (name) => ({ name, status: 'NotRun', lastSyncedAt });
const never = (name) => ({ name, status: 'NotRun' });
const broken = (name) => ({ name, status: 'Failure', lastSyncedAt, failure: { code: 'Broken', message: 'Bad file' } });
const ours = { views: ['dbo.v'], gateTables: [] };
const whole = { gateTables: [] };

test.each([
  ['a view of the step is broken', [broken('dbo.v'), synced('dbo.w')], ours, 'Broken'],
  ['it is spelt otherwise', [broken('[DBO].[V]'), synced('dbo.w')], ours, 'Broken'],
  ['it is listed without its schema', [broken('v'), synced('w')], ours, 'Broken'],
  ['it has never synced', [never('dbo.v'), synced('dbo.w')], ours, 'TableNeverSynced'],
  ['the metrics are broken', [synced('dbo.v'), broken(METRICS)], { gateTables: [METRICS] }, 'Broken'],
  ['no table of a whole lakehouse synced', [never('dbo.v'), broken('dbo.w')], whole, 'Broken'],
])('a sync fails when %s', (_, tables, step, code) => {
  const { status, failure } = judgeSync(tables, step);
  expect([status, failure.code, failure.isRetriable === true]).toEqual(['failed', code, code === 'TableNeverSynced']);
});

test.each([
  ['an unrelated table is broken', broken('dbo.w'), ours],
  ['a table of the same name in another schema is', broken('raw.v'), ours],
  ['an unrelated table has never synced', never('dbo.w'), ours],
  ['the metrics are broken, and there is no gate', broken(METRICS), ours],
  ["the step's views are not known", broken('dbo.w'), whole],
])('a sync only warns when %s', (_, other, step) => {
  expect(judgeSync([synced('dbo.v'), other], step)).toEqual({
    status: 'succeeded',
    unsynced: [other.name],
    warning: expect.stringContaining(`1 table did not sync (${other.name})`),
  });
});

test('a table that had not changed since its last sync is in order', () => {
  expect(judgeSync([unchanged('dbo.v')], ours)).toEqual({ status: 'succeeded' });
});

test('the verdict on 20,000 broken tables is small', () => {
  const tables = Array.from({ length: 20_000 }, (_, index) => broken(`dbo.t${index}`));
  expect(JSON.stringify(judgeSync(tables, ours)).length).toBeLessThan(5000);
});
