import { describe } from 'vitest';
import { chainOf, FOREVER, ourJobs, test } from '../support/world.js';

const BROKEN = { fail: { errorCode: 'MLV_SELECTED_NOT_FOUND' } };
const view = [{ name: 'dbo.v', view: true }];
const lakehouses = [
  { name: 'raw', tables: ['dbo.orders', { name: 'dbo.stores', ageMs: 86_400_000 }] },
  ...['a', 'b', 'c'].map((name) => ({ name, tables: view })),
];

async function estate(world, chain) {
  const opened = await world({ emulator: { workspaces: { Sales: { lakehouses } } } });
  return {
    ...opened,
    orders: opened.fabric.item('raw').table('dbo.orders'),
    /** Runs the chain, and resolves with its report and the lakehouses that got a job. */
    async refresh(options = {}) {
      const before = ourJobs(opened.fabric).length;
      const { steps, status } = await opened.run({ chain, ...options });
      const ran = ourJobs(opened.fabric)
        .slice(before)
        .map(({ itemId }) => opened.fabric.item(itemId).name);
      return { steps, status, ran: ran.sort().join('') };
    },
  };
}

describe.concurrent('freshFor', () => {
  const chain = chainOf({ a: { freshFor: '1h' }, b: { freshFor: '1h', dependsOn: 'a' } });

  test("reuses another chain's job, unless it is too old or the run is forced", async ({ world, expect }) => {
    const { fabric, refresh } = await estate(world, chain);
    await refresh({ chain: chainOf({ a: {} }, { name: 'other' }) });
    const { steps, ran } = await refresh();
    expect(ran).toBe('b');
    expect(steps.a).toMatchObject({
      status: 'succeeded',
      reused: true,
      attempts: 0,
      reasonCode: 'stillFresh',
      jobId: fabric.item('a').jobs[0].id,
    });
    expect(
      (await refresh({ chain: chainOf({ a: { freshFor: '1ms' }, b: { freshFor: '1h', dependsOn: 'a' } }) })).ran,
    ).toBe('ab');
    expect((await refresh({ force: true })).ran).toBe('ab');
  });

  test('sees a later job above that an include left out', async ({ world, expect }) => {
    const { refresh } = await estate(world, chain);
    const including = { chain: { name: 'outer', steps: { in: { chain: 'test', select: 'b' } } }, includes: [chain] };
    await refresh();
    expect((await refresh(including)).ran).toBe('');
    await refresh({ select: 'a', force: true });
    expect((await refresh(including)).ran).toBe('b');
  });

  test('sees a later job above that was not selected, and a later failure of anyone', async ({ world, expect }) => {
    const { fabric, refresh } = await estate(world, chain);
    await refresh();
    expect((await refresh({ select: 'b' })).ran).toBe('');
    fabric.item('a').startJob({ durationMs: 0 });
    expect((await refresh({ select: 'b' })).steps.b.reason).toBe('refreshed: "a" above it has a later job');
    fabric.item('a').startJob({ durationMs: 0 });
    expect((await refresh()).ran).toBe('b');
    const theirs = fabric.item('a').startJob({ durationMs: 0, ...BROKEN });
    expect((await refresh({ select: 'a' })).steps.a.reason).toContain(theirs.id);
  });
});

describe.concurrent('sources', () => {
  const chain = chainOf({
    a: { sources: 'raw.dbo.orders' },
    b: { sources: 'a.dbo.v', dependsOn: 'a' },
    c: { sources: 'Sales.RAW.dbo.stores' },
  });

  test('refresh only the branch whose data changed, as a dry run foretells', async ({ world, expect }) => {
    const { orders, refresh } = await estate(world, chain);
    expect((await refresh()).ran).toBe('abc');
    orders.optimize();
    expect(await refresh()).toMatchObject({
      ran: '',
      steps: { a: { reason: expect.stringMatching(/^unchanged since/) } },
    });
    orders.commit();
    expect((await refresh({ dryRun: true })).steps).toMatchObject({
      a: { preview: { reuse: false, reason: 'would run: raw.dbo.orders changed' } },
      b: { preview: { reuse: false } },
      c: { preview: { reuse: true } },
    });
    expect(await refresh()).toMatchObject({ ran: 'ab', steps: { a: { reasonCode: 'sourceChanged' } } });
  });

  test('miss no commit that lands during the job, and refresh when one cannot be read', async ({ world, expect }) => {
    const { fabric, orders, refresh, jobOn } = await estate(world, chain);
    fabric.item('a').script(FOREVER);
    const first = refresh({ select: 'a' });
    const job = await jobOn('a');
    orders.commit();
    job.finish();
    await first;
    expect((await refresh({ select: 'a' })).ran).toBe('a');
    orders.deny();
    expect((await refresh({ select: 'a' })).steps.a.reason).toMatch(/^refreshed: Could not read dbo.orders.*403/);
    orders.allow();
    expect((await refresh({ select: 'a' })).ran).toBe('a');
  });

  test('that leave out the lakehouse above are not trusted after it has run', async ({ world, expect }) => {
    const { refresh } = await estate(world, chainOf({ a: {}, b: { sources: 'raw.dbo.orders', dependsOn: 'a' } }));
    await refresh();
    expect((await refresh()).steps.b.reason).toContain('no source lies in its lakehouse');
  });
});

describe.concurrent('a table step', () => {
  const landed = { table: 'raw.dbo.stores', newerThan: '6h' };
  const chainWith = (step) => ({
    ...chainOf({ a: { dependsOn: 'landed' }, b: {} }, { concurrency: 1 }),
    steps: { landed: step, a: { lakehouse: 'a', dependsOn: 'landed' }, b: { lakehouse: 'b' } },
  });

  test('waits for data, not for an OPTIMIZE, and holds no slot', async ({ world, expect }) => {
    const { fabric, start } = await estate(world);
    const stores = fabric.item('raw').table('dbo.stores');
    stores.optimize();
    const run = await start(chainWith(landed));
    const waiting = await run.until(({ steps }) => steps.b?.status === 'succeeded');
    expect(waiting.steps.landed).toMatchObject({ status: 'waiting', reasonCode: 'waitingForData' });
    stores.commit();
    expect((await run.result()).steps.landed).toMatchObject({ status: 'succeeded', reasonCode: 'dataLanded' });
  });

  test('fails as SourceStale, which for an optional one only degrades the run', async ({ world, expect }) => {
    const { run } = await estate(world);
    expect(await run(chainWith({ ...landed, timeout: '1s', optional: true }))).toMatchObject({
      status: 'degraded',
      steps: { landed: { error: { code: 'SourceStale' } }, a: { status: 'succeeded' } },
    });
  });
});

describe.concurrent('a job is not reused', () => {
  for (const keys of [{ freshFor: '1h' }, { sources: 'raw.dbo.stores' }]) {
    test(`from before the data landed in a table step above, with ${Object.keys(keys)}`, async ({ world, expect }) => {
      const landed = { table: 'raw.dbo.orders', newerThan: '6h' };
      const { steps, ...rest } = chainOf({ a: { ...keys, dependsOn: 'landed' } });
      const { refresh, orders } = await estate(world, { ...rest, steps: { landed, ...steps } });
      expect([(await refresh()).ran, (await refresh()).ran]).toEqual(['a', '']);
      orders.commit();
      expect((await refresh()).ran).toBe('a');
      orders.commit();
      expect((await refresh({ select: 'a' })).ran).toBe('a');
    });
  }

  test('after its view has been dropped', async ({ world, expect }) => {
    const { refresh, fabric } = await estate(world, chainOf({ a: { views: 'dbo.v', sources: 'raw.dbo.orders' } }));
    expect([(await refresh()).ran, (await refresh()).ran]).toEqual(['a', '']);
    fabric.item('a').dropView('dbo.v');
    expect((await refresh()).steps.a.error.code).toBe('MLV_SELECTED_NOT_FOUND');
  });
});

test('a job over all views serves a step that asks for some', async ({ world, expect }) => {
  const { refresh } = await estate(world, chainOf({ a: { sources: ['raw.dbo.orders', 'raw.dbo.stores'] } }));
  await refresh();
  const { steps, ran } = await refresh({
    chain: chainOf({ a: { views: 'dbo.v', sources: 'raw.dbo.orders' } }, { name: 'part' }),
  });
  expect([ran, steps.a.reused]).toEqual(['', true]);
});
