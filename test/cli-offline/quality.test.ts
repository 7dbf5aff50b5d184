import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { runCli } from '../support/cli.js';
import { sqlEndpoint } from '../support/sql-endpoint.js';
import { sqlLakehouse } from '../support/sql-lakehouse.js';

const workspaceId = '11111111-1111-1111-1111-111111111111';
const lakehouse = { id: '22222222-2222-2222-2222-222222222222', displayName: 'Taxi' };

/** Runs the command against a Fabric that has one lakehouse, whose SQL endpoint is `endpoint`. */
async function quality(endpoint: { host: string; ca: string } | undefined, ...flags: string[]) {
  const sqlEndpointProperties = endpoint && { id: workspaceId, connectionString: endpoint.host };
  const fabric = createServer((request, response) => {
    const listing = request.url?.includes('/items');
    response.setHeader('content-type', 'application/json');
    response.end(
      JSON.stringify(listing ? { value: [lakehouse] } : { ...lakehouse, properties: { sqlEndpointProperties } }),
    );
  });
  await once(fabric.listen(0, '127.0.0.1'), 'listening');
  const folder = await mkdtemp(join(tmpdir(), 'mlvchain-quality-'));
  onTestFinished(async () => {
    fabric.close();
    await rm(folder, { recursive: true });
  });
  await writeFile(join(folder, 'ca.pem'), endpoint?.ca ?? '');
  const env = {
    FABRIC_API_URL: `http://127.0.0.1:${(fabric.address() as AddressInfo).port}/v1`,
    NODE_EXTRA_CA_CERTS: join(folder, 'ca.pem'),
  };
  return runCli(['quality', 'taxi', '-w', workspaceId, ...flags], { env });
}

async function taxiEndpoint() {
  const sql = await sqlLakehouse();
  const trips = { view: 'trips', namespace: 'Taxi.silver' };
  const violations = { valid_droptime: 7825 };
  sql.addMetrics({ ...trips, at: '2026-03-01 02:01:00', processed: 10_000_000, dropped: 7825, violations });
  sql.addMetrics({ ...trips, at: '2026-03-02 02:01:00', policy: 'none' });
  sql.addMetrics({
    view: 'gold.fares',
    at: '2026-03-02 02:02:00',
    policy: 'incremental',
    processed: 31,
    dropped: null,
  });
  return sqlEndpoint({ query: sql.query });
}

it("shows each view's latest refresh, and the last with rows behind a NoRefresh", async () => {
  const endpoint = await taxiEndpoint();
  const { code, stdout, stderr } = await quality(endpoint);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout.split('\n')).toEqual([
    'VIEW              REFRESHED (UTC)      POLICY       PROCESSED   DROPPED          VIOLATIONS',
    'gold.fares        2026-03-02 02:02:00  incremental  31          ?',
    'silver.trips      2026-03-02 02:01:00  none         0           0',
    '  last with rows  2026-03-01 02:01:00  full         10,000,000  7,825 (0.0783%)  valid_droptime: 7,825',
    '',
  ]);
  expect(endpoint.logins).toEqual([{ database: 'Taxi', token: 'test-token' }]);
});

it('prints the same as JSON', async () => {
  const { stdout } = await quality(await taxiEndpoint(), '--json');
  expect(JSON.parse(stdout)).toMatchObject({
    lakehouse: 'Taxi',
    views: [
      { view: 'gold.fares', rowsProcessed: 31, rowsDropped: null },
      { view: 'silver.trips', policy: 'none', lastProcessed: { violations: { valid_droptime: 7825 } } },
    ],
  });
});

it('exits 1 if there is no metrics table', async () => {
  const stderr = expect.stringContaining('has no table dbo.sys_dq_metrics');
  expect(await quality(await sqlEndpoint())).toEqual({ code: 1, stdout: '', stderr });
});

it('exits 1 if there is no SQL endpoint', async () => {
  expect(await quality(undefined)).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining('no SQL endpoint') });
});

it('exits 3 if the endpoint stops answering', async () => {
  const query = async () => {
    endpoint.hangUp();
    return [];
  };
  const endpoint = await sqlEndpoint({ query });
  expect(await quality(endpoint)).toEqual({ code: 3, stdout: '', stderr: expect.stringContaining('did not answer') });
});
