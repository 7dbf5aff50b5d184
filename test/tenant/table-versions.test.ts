import { describe, expect, test } from 'vitest';
import type { EmulatorOptions } from '../../emulator/index.js';
import type { KnownTable, TableCursor } from '../../engine/plan/table-version.js';
import { COMMIT_LIMIT_BYTES } from '../../fabric/delta/commit.js';
import { COMMIT_LIMIT } from '../../fabric/delta/versions.js';
import type { FabricClientOptions } from '../../fabric/index.js';
import { readTable } from '../../tenant/table-versions.js';
import { emulated } from '../fabric/servers.js';

const lakehouses = [
  { name: 'raw', tables: ['dbo.orders', 'Sales EU.Größe #1'] },
  { name: 'flat', schemas: false, tables: ['Orders'] },
  { name: 'linked', shortcuts: [{ name: 'dbo.sold', lakehouse: 'raw', table: 'dbo.orders' }] },
];
const at = (minute: number) => Date.UTC(2026, 0, 1, 0, minute);

async function setUp(client: FabricClientOptions = {}, options: EmulatorOptions = {}) {
  const { emulator, fabric, refOf } = await emulated({ workspaces: { Sales: { lakehouses } }, ...options }, client);
  const ref = { ...refOf('raw'), schema: 'dbo', table: 'orders' };
  const read = (since?: TableCursor, { needDataTime = false, ...other } = {}) =>
    readTable(fabric, { ...ref, ...other }, since, { needDataTime }, {}) as Promise<KnownTable>;
  return { emulator, fabric, refOf, ref, read, orders: emulator.item('raw').table('dbo.orders') };
}

describe('whether a table changed', () => {
  test('with no cursor it has, and then a quiet table costs two calls', async () => {
    const { emulator, read, orders } = await setUp({}, { pageSize: 2, clockOffsetMs: 3_600_000 });
    for (let count = 0; count < 4; count++) orders.commit();
    const first = await read(undefined, { needDataTime: true });
    expect(first).toMatchObject({ changed: true, cursor: { path: 'Tables/dbo/orders', version: 4 } });
    expect(Math.abs(first.now - Date.now() - 3_600_000)).toBeLessThan(10_000);
    const before = emulator.calls.length;
    expect(await read(first.cursor, { needDataTime: true })).toMatchObject({ changed: false, cursor: first.cursor });
    expect(emulator.calls.slice(before).map(({ status }) => status)).toEqual([404, 200]);
  });

  test('data and schema count, and maintenance only moves the cursor', async () => {
    const { read, orders } = await setUp();
    const { cursor } = await read(undefined, { needDataTime: true });
    orders.optimize({ at: at(1) });
    expect(await read(cursor)).toMatchObject({ changed: false, cursor: { version: 1, dataAt: cursor.dataAt } });
    orders.alter({ at: at(2) });
    expect(await read(cursor)).toMatchObject({
      changed: true,
      firstChangeAt: at(2),
      cursor: { dataAt: cursor.dataAt },
    });
    for (const minute of [3, 4]) orders.commit({ at: at(minute) });
    orders.optimize({ at: at(5) });
    expect(await read(cursor, { needDataTime: true })).toMatchObject({
      firstChangeAt: at(2),
      cursor: { version: 5, dataAt: at(4) },
    });
  });

  test('a table that was recreated up to the same version, or cleaned past the cursor, has', async () => {
    const { read, orders } = await setUp();
    const { cursor } = await read();
    orders.recreate({ at: at(1) });
    const recreated = await read(cursor);
    expect(recreated).toMatchObject({ changed: true, firstChangeAt: at(1), cursor: { version: 0 } });
    orders.commit();
    orders.optimize();
    orders.cleanUp();
    expect(await read(recreated.cursor)).toMatchObject({ changed: true, cursor: { version: 2 } });
  });

  test('so has one that is recreated between the two calls', async () => {
    const { emulator, read, orders } = await setUp();
    const { cursor } = await read();
    emulator.fault({ on: ['readFile', 'headFile'], skip: 1, run: () => orders.recreate() });
    expect(await read(cursor)).toMatchObject({ changed: true });
  });

  test('too many commits, or too large a one, count as a change', async () => {
    const { emulator, read, orders } = await setUp();
    const { cursor } = await read();
    for (let count = 0; count < 3 * COMMIT_LIMIT; count++) orders.optimize();
    const capped = await read(cursor, { needDataTime: true });
    expect(capped).toMatchObject({ changed: true, cursor: { version: 3 * COMMIT_LIMIT, noData: true } });
    expect(emulator.calls.length).toBeLessThan(2 * COMMIT_LIMIT + 25);
    const line = `${JSON.stringify({ add: { path: 'p'.repeat(50_000), dataChange: false } })}\n`;
    orders.commit({ text: line.repeat((1.1 * COMMIT_LIMIT_BYTES) / line.length) });
    expect(await read(capped.cursor)).toMatchObject({ changed: true });
  });

  test('a busy table costs a few calls, however many commits it has had', async () => {
    const { emulator, fabric, ref, read, orders } = await setUp();
    const { cursor } = await read();
    for (let minute = 1; minute <= 1000; minute++) orders.commit({ at: at(minute) });
    const before = emulator.calls.length;
    expect(await readTable(fabric, ref, cursor, { untilChange: true })).toMatchObject({ firstChangeAt: at(1) });
    expect(emulator.calls.length - before).toBe(2);
    expect(await read(cursor)).toMatchObject({ changed: true, firstChangeAt: at(1), cursor: { version: 1000 } });
    expect(emulator.calls.length - before).toBeLessThan(32);
  });

  test("a long log is not listed to its end, unless its checkpoint's hint is of no use", async () => {
    const { emulator, read, orders } = await setUp({}, { pageSize: 10 });
    for (let count = 0; count < 205; count++) orders.commit();
    const pages = async () => {
      const before = emulator.calls.length;
      expect((await read()).cursor.version).toBe(orders.version);
      return emulator.calls.slice(before).filter(({ operation }) => operation === 'listPaths').length;
    };
    expect(await pages()).toBeGreaterThan(20);
    orders.cleanUp();
    for (let count = 0; count < 205; count++) orders.commit();
    expect(await pages()).toBe(2);
    for (const body of ['{"vers', '{"version":7}']) {
      emulator.fault({ on: 'readFile', reply: { status: 200, headers: { etag: '"1"' }, body } });
      expect(await pages()).toBeGreaterThan(20);
    }
  });

  test('a commit is read only as far as its first change', async () => {
    const { emulator, read } = await setUp();
    const { cursor } = await read();
    const reply = { status: 200, headers: { etag: '"1"' }, body: '{"add":{"dataChange":true}}\n'.repeat(10) };
    emulator.fault({ on: 'readFile', reply, hang: 'body' });
    expect(await read(cursor)).toMatchObject({ changed: true, cursor: { etag: '1' } });
  });

  test('the time of the last data is read back only when asked for', async () => {
    const { read, orders } = await setUp();
    orders.commit({ at: at(7) });
    orders.alter();
    orders.optimize();
    const { cursor } = await read();
    expect(cursor.dataAt).toBeUndefined();
    expect(await read(cursor, { needDataTime: true })).toMatchObject({ changed: false, cursor: { dataAt: at(7) } });
    orders.commit({ text: `{"commitInfo":{"inCommitTimestamp":${at(9) + 1}}}\n{"add":{}}` });
    expect((await read(cursor, { needDataTime: true })).cursor.dataAt).toBe(at(9) + 1);
  });

  test('a truncate is a change that leaves no data, and the wait for more costs two calls a poll', async () => {
    const { emulator, read, orders } = await setUp();
    const poll = (since?: TableCursor) => read(since, { needDataTime: true });
    const loaded = await poll();
    orders.truncate({ at: at(1) });
    const emptied = await poll(loaded.cursor);
    expect(emptied).toMatchObject({ changed: true, firstChangeAt: at(1) });
    expect(await read()).toMatchObject({ newestAt: at(1) });
    const before = emulator.calls.length;
    expect((await poll(emptied.cursor)).cursor.dataAt).toBeUndefined();
    expect(emulator.calls.length - before).toBe(2);
    orders.commit({ at: at(2) });
    expect((await poll(emptied.cursor)).cursor.dataAt).toBe(at(2));
  });
});

describe('finding a table', () => {
  test('in any letter case, without schemas and through a shortcut, and never by the cursor of another', async () => {
    const { emulator, read, refOf } = await setUp();
    const { cursor } = await read();
    for (const [name, path] of [
      [{ schema: 'sales eu', table: 'größe #1' }, 'Tables/Sales EU/Größe #1'],
      [{ ...refOf('flat'), schema: 'DBO' }, 'Tables/Orders'],
      [{ ...refOf('linked'), table: 'sold' }, 'Tables/dbo/sold'],
    ] as const) {
      const first = await read(cursor, name);
      expect(first).toMatchObject({ changed: true, cursor: { path } });
      const before = emulator.calls.length;
      expect(await read(first.cursor, name)).toMatchObject({ changed: false });
      expect(emulator.calls.length - before).toBe(2);
    }
  });

  test("the workspace's endpoint is asked for once, and OneLake has its own token", async () => {
    const { emulator, read } = await setUp({ oneLakeUrl: undefined, oneLakeToken: 'storage-token' });
    await Promise.all([read(), read(), read()]);
    const [lookup, ...reads] = emulator.calls;
    expect(lookup).toMatchObject({ operation: 'getWorkspace', token: emulator.token });
    expect(reads.map(({ token, status }) => [token, status])).toEqual(Array(6).fill(['storage-token', 200]));
  });

  test('a credential is asked for the storage scope', async () => {
    const getToken = async (scope) => ({ token: scope, expiresOnTimestamp: Date.now() + 3_600_000 });
    const { emulator, read } = await setUp({ credential: { getToken } });
    await read();
    expect(emulator.calls[0].token).toBe('https://storage.azure.com/.default');
  });
});

describe('what is unknown', () => {
  const unknown = (text: RegExp, transient: boolean) => ({ unknown: expect.stringMatching(text), transient });

  test('a table that is denied, missing or misnamed, with the fix', async () => {
    const { read, orders } = await setUp();
    const { cursor } = await read();
    orders.deny();
    expect(await read(cursor)).toMatchObject(unknown(/403.*ReadAll.*apps external to Fabric/, false));
    orders.allow();
    expect(await read(undefined, { table: 'order' })).toMatchObject(unknown(/Did you mean "orders"/, false));
    expect(await read(undefined, { schema: 'x' })).toMatchObject(unknown(/no such schema/, false));
    expect(await read(undefined, { itemId: 'gone' })).toMatchObject(unknown(/no such lakehouse/, false));
    expect(await read(undefined, { table: '../x' })).toMatchObject(unknown(/slash/, false));
    expect(await read(undefined, { table: '..' })).toMatchObject(unknown(/not a path/, false));
    orders.drop();
    expect(await read(cursor)).toMatchObject(unknown(/dbo\.orders.*no such table/, false));
  });

  test.each(['', '{"commitInfo":{}}\n{"add":{"pa'])(
    'a commit that is unfinished, until another follows: %j',
    async (text) => {
      const { read, orders } = await setUp();
      const { cursor } = await read();
      orders.commit({ text });
      for (const since of [cursor, undefined])
        expect(await read(since)).toMatchObject(unknown(/Commit 1 .*cut short/, true));
      orders.optimize();
      expect(await read(cursor)).toMatchObject({ changed: true, cursor: { version: 2 } });
    },
  );

  test('a table whose commits a catalog manages', async () => {
    const { read, orders } = await setUp();
    const { cursor } = await read();
    orders.commit({ text: '{"protocol":{"writerFeatures":["catalogManaged"]}}' });
    expect(await read(cursor)).toMatchObject(unknown(/catalog manages/, false));
  });

  test('any failure of either call', async () => {
    const { emulator, read } = await setUp();
    const { cursor } = await read();
    for (const on of ['readFile', 'headFile'] as const) {
      emulator.fault({ on, drop: true });
      expect(await read(cursor)).toMatchObject(unknown(/ONELAKE_URL/, true));
      emulator.fault({ on, reply: { status: 503, headers: { 'x-ms-error-code': 'ServerBusy' } } });
      expect(await read(cursor)).toMatchObject(unknown(/ServerBusy/, true));
      emulator.fault({ on, reply: { status: 200, body: '<html>Sign in</html>' } });
      expect(await read(cursor)).toMatchObject(unknown(/ETag/, true));
    }
    emulator.expireTokens();
    expect(await read(cursor)).toMatchObject(unknown(/ONELAKE_ACCESS_TOKEN/, false));
  });

  test("throttling, which does not hold up Fabric's calls", async () => {
    const { emulator, fabric, read } = await setUp({ requestsPerMinute: 2 });
    for (let count = 0; count < 3; count++) expect(await read()).toMatchObject({ changed: true });
    emulator.fault({ on: 'listPaths', reply: { status: 429, headers: { 'retry-after': 30 } } });
    expect(await read()).toMatchObject({ transient: true, retryAfterMs: 30_000 });
    expect(await read()).toMatchObject(unknown(/held back/, true));
    expect(await fabric.workspaces.list()).toHaveLength(1);
  });

  test('a workspace outside MLVCHAIN_WORKSPACES, which is not called', async () => {
    const { emulator, fabric, ref } = await setUp({ workspaces: ['other'] });
    const reading = await readTable(fabric, ref, undefined, {}, {});
    expect(reading).toEqual(unknown(/MLVCHAIN_WORKSPACES/, false));
    expect(emulator.calls).toEqual([]);
  });
});

test("the emulator's completed refreshes write to the views that they cover", async () => {
  const tables = ['dbo.raw', { name: 'dbo.a', view: true }, { name: 'b', view: true }];
  const { emulator, fabric, refOf } = await emulated({
    jobMs: 0,
    workspaces: { W: { lakehouses: [{ name: 'lh', tables }] } },
  });
  const lakehouse = emulator.item('lh');
  const { jobId } = await fabric.jobs.refreshViews(refOf('lh'));
  lakehouse.startJob({ fail: { errorCode: 'Broken' } });
  const { id: definitionId } = await fabric.definitions.create(refOf('lh'), {
    displayName: 'B',
    currentLakehouseExecutionContext: { mode: 'Selected', selectedMlvs: ['DBO.B'] },
  });
  await fabric.jobs.refreshViews(refOf('lh'), { definitionId });
  lakehouse.startJob({ durationMs: Number.POSITIVE_INFINITY });
  lakehouse.startJob();
  expect(['raw', 'a', 'b'].map((name) => lakehouse.table(name).version)).toEqual([0, 1, 2]);
  expect(lakehouse.table('a').commits[1]).toEqual({ version: 1, kind: 'data', jobId, at: lakehouse.jobs[0].endedAt });
  expect(() => lakehouse.table('c')).toThrow('addTable');
});
