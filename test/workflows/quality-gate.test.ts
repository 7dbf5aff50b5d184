import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe } from 'vitest';
import { tenantFor } from '../../cli/fabric/emulated-tenant.js';
import { connectWithTedious } from '../../fabric/sql/tedious.js';
import { loadChainFile } from '../../planning/chain-file.js';
import { sqlLakehouse } from '../support/sql-lakehouse.js';
import { callsTo, QUICK, test } from '../support/world.js';

const DROPPED = { processed: 10_000_000, dropped: 7825, violations: { valid_droptime: 7825 } };
const CLEAN = { processed: 10_000_000, dropped: 0 };
const NO_REFRESH = { policy: 'none', processed: 0, dropped: 0 };

/** The NYC taxi example, where each sync shows the next of `refreshes` as written by silver's latest job. */
async function taxi(world, refreshes, activities = {}) {
  const { chain, document } = await loadChainFile('examples/nyc-taxi/nyc-taxi-gated.yaml');
  const sql = await sqlLakehouse();
  sql.run('CREATE TABLE dbo.silver_trips (trip_id)');
  sql.run('INSERT INTO dbo.silver_trips VALUES (1), (2)');
  const opened = await world({
    emulator: { workspaces: tenantFor([chain]) },
    activities: { sql: sql.connect, ...activities },
  });
  const silver = opened.fabric.item('lh_taxi_silver');
  const show = () => {
    const refresh = refreshes.shift();
    if (refresh) sql.addMetrics({ view: 'dbo.silver_trips', at: silver.jobs.at(-1).endedAt - 1, ...refresh });
  };
  opened.fabric.fault({ on: 'syncSqlEndpoint', times: Number.POSITIVE_INFINITY, run: show });
  const input = (maxDropped, more = {}) => ({
    chain: { ...document, defaults: QUICK, ...more },
    vars: { maxDropped },
    select: 'silver+',
  });
  return { ...opened, sql, silver, input };
}

describe.concurrent('7,825 of 10 million taxi trips dropped', () => {
  test('pass a gate of 0.1%, and are in the report', async ({ world, expect }) => {
    const { run, input } = await taxi(world, [DROPPED]);
    const report = await run(input(0.1));
    expect(report.status).toBe('succeeded');
    expect(report.steps.silver.quality).toMatchObject([
      { view: 'dbo.silver_trips', policy: 'full', rowsDropped: 7825 },
    ]);
  });

  test('fail a gate of 0.05%, and block gold', async ({ world, expect }) => {
    const { fabric, run, input } = await taxi(world, [DROPPED]);
    const { steps } = await run(input(0.05));
    expect(steps.silver.error).toMatchObject({
      code: 'QualityBreached',
      message: expect.stringMatching(/silver_trips dropped 7,825 of 10,000,000.*valid_droptime/),
    });
    expect(steps.gold.status).toBe('blocked');
    expect(fabric.item('lh_taxi_gold').jobs).toEqual([]);
  });

  test('still fail when a retry refreshes nothing, until an operator skips the step', async ({ world, expect }) => {
    const { start, input, silver } = await taxi(world, [DROPPED, NO_REFRESH]);
    const run = await start(input(0.05, { onFailure: 'hold' }));
    await run.until(({ status }) => status === 'holding');
    await run.retryStep('silver');
    const held = await run.until(({ status, steps }) => status === 'holding' && steps.silver.attempts === 2);
    expect(held.steps.silver.error.code).toBe('QualityBreached');
    expect(silver.jobs).toHaveLength(2);
    await run.skipStep('silver');
    expect((await run.result()).steps.gold.status).toBe('succeeded');
  });

  test('are forgotten after a clean refresh, even one followed by NoRefresh', async ({ world, expect }) => {
    const { run, input } = await taxi(world, [DROPPED, CLEAN, NO_REFRESH]);
    for (const status of ['failed', 'succeeded', 'succeeded']) expect((await run(input(0.05))).status).toBe(status);
  });

  test("are not hidden by yesterday's clean row while they have yet to sync", async ({ world, expect }) => {
    const { run, input, sql, silver } = await taxi(world, [undefined, undefined, DROPPED]);
    sql.addMetrics({ view: 'dbo.silver_trips', at: Date.now() - 86_400_000, ...CLEAN });
    expect((await run(input(0.05))).steps.silver.error.code).toBe('QualityBreached');
    expect(callsTo(silver, 'syncSqlEndpoint')).toHaveLength(3);
    expect(silver.jobs).toHaveLength(1);
  });
});

describe.concurrent('a gate', () => {
  test('fails on a duplicate key', async ({ world, expect }) => {
    const { run, input, sql } = await taxi(world, [CLEAN]);
    sql.run('INSERT INTO dbo.silver_trips VALUES (2)');
    expect((await run(input(0.1))).steps.silver.error.message).toMatch(
      /\(trip_id\) of dbo.silver_trips has 1 duplicate value in 2 rows/,
    );
  });

  test('names an endpoint that resets every connection', async ({ world, expect, onTestFinished }) => {
    const server = createServer((socket) => socket.resetAndDestroy());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const { port } = server.address();
    const sql = (target) => connectWithTedious({ ...target, host: `127.0.0.1,${port}` });
    const { start, input } = await taxi(world, [CLEAN], { sql });
    const run = await start(input(0.1));
    const { steps } = await run.until(({ steps }) => steps.silver?.reasonCode === 'sqlUnreachable');
    expect(steps.silver.reason).toBe(`cannot reach the SQL endpoint 127.0.0.1:${port}; check the firewall`);
    await run.cancel();
    await run.ended();
  });

  test('passes over an unrelated table that did not sync, but not over a view that the job refreshed', async ({
    world,
    expect,
  }) => {
    const { run, input, silver } = await taxi(world, [CLEAN]);
    const failed = (...failedTables) => ({ failedTables, immediate: true });
    silver.addTable('dbo.sys_dq_metrics');
    silver.scriptSync(failed('dbo.other', 'dbo.silver_trips'), failed('dbo.other'));
    const chain = {
      ...input(0.1).chain,
      steps: { silver: { lakehouse: silver.name, quality: { maxDroppedRows: 0 } } },
    };
    const { steps } = await run(chain);
    expect(steps.silver).toMatchObject({ status: 'succeeded', warnings: [expect.stringContaining('(dbo.other)')] });
    expect(callsTo(silver, 'syncSqlEndpoint')).toHaveLength(2);
  });

  test('does not make a cancel wait for a slow query', async ({ world, expect }) => {
    let reading = false;
    const sql = ({ signal }) => {
      reading = true;
      return once(signal, 'abort').then(() => Promise.reject(signal.reason));
    };
    const { fabric, start, input } = await taxi(world, [CLEAN], { sql });
    const run = await start(input(0.1));
    await fabric.waitFor(() => reading);
    await run.cancel();
    expect((await run.ended()).steps.silver).toMatchObject({
      status: 'cancelled',
      reason: expect.stringContaining('had completed'),
    });
  });

  test('fails on metrics that cannot be read, and a retry reads again without a refresh', async ({ world, expect }) => {
    const { start, input, sql, silver } = await taxi(world, []);
    sql.run('CREATE TABLE dbo.sys_dq_metrics (Unexpected)');
    const run = await start(input(0.1, { onFailure: 'hold' }));
    expect((await run.until(({ status }) => status === 'holding')).steps.silver.error.code).toBe('QualityUnreadable');
    sql.run('DROP TABLE dbo.sys_dq_metrics');
    sql.addMetrics({ view: 'dbo.silver_trips', at: silver.jobs[0].endedAt - 1, ...CLEAN });
    await run.retryStep('silver');
    expect((await run.result()).status).toBe('succeeded');
    expect(silver.jobs).toHaveLength(1);
  });
});
