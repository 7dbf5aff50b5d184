import { describe } from 'vitest';
import { callsTo, chainOf, FOREVER, ourJobs, QUICK, statuses, test } from '../support/world.js';

const BROKEN = { fail: { errorCode: 'MLV_COLUMN_DQ_CHECK_FAILED', message: 'valid_id was broken' } };

describe.concurrent('a chain', () => {
  test('starts each step as soon as its own dependencies end, and no sooner', async ({ world, expect }) => {
    const { fabric, start, jobOn } = await world();
    fabric.item('b').script(FOREVER);
    const run = await start(chainOf({ a: {}, b: {}, c: { dependsOn: 'a' }, d: { dependsOn: ['b', 'c'] } }));

    const open = await run.until(({ steps }) => steps.c?.status === 'succeeded');
    expect(open.steps.d).toMatchObject({ status: 'pending', reason: 'after b' });
    (await jobOn('b')).finish();
    const report = await run.result();

    const [a, b, c, d] = ['a', 'b', 'c', 'd'].map((name) => fabric.item(name).jobs[0]);
    expect(c.createdAt).toBeGreaterThanOrEqual(a.endedAt);
    expect(d.createdAt).toBeGreaterThanOrEqual(b.endedAt);
    expect(fabric.jobs).toHaveLength(4);
    expect(report).toMatchObject({ chain: 'test', status: 'succeeded' });
    expect(report.steps.d).toMatchObject({
      status: 'succeeded',
      jobId: d.id,
      attempts: 1,
      endedAt: expect.stringMatching(/Z$/),
    });
    expect(callsTo(fabric, 'listWorkspaces')).toHaveLength(1);
    expect(callsTo(fabric, 'listItems')).toHaveLength(1);
  });

  test('keeps to its concurrency, and gives the slot to the longest path', async ({ world, expect }) => {
    const { fabric, start, jobOn } = await world();
    for (const [name, minutes] of Object.entries({ a: 5, b: 1, c: 30, d: 20 }))
      fabric.item(name).addHistory([minutes * 60_000]);
    fabric.item('b').script(FOREVER);
    const run = await start(chainOf({ a: {}, b: {}, c: { dependsOn: 'b' }, d: {} }, { concurrency: 1 }));

    const open = await run.until(({ steps }) => steps.b?.jobId);
    expect(open.steps.a).toMatchObject({ status: 'waiting', reason: 'no free slot' });
    expect(open.forecast).toMatchObject({ criticalPath: ['b', 'c'], guessedSteps: 0 });
    expect((Date.parse(open.forecast.endsAt) - Date.parse(open.startedAt)) / 60_000).toBeCloseTo(56, -0.5);
    (await jobOn('b')).finish();
    await run.result();

    const jobs = ourJobs(fabric);
    expect(jobs.map(({ itemId }) => fabric.item(itemId).name)).toEqual(['b', 'c', 'd', 'a']);
    for (const [index, job] of jobs.slice(1).entries())
      expect(job.createdAt).toBeGreaterThanOrEqual(jobs[index].endedAt);
  });

  test('reads no history ahead when every step is sure of a slot', async ({ world, expect }) => {
    const { fabric, run } = await world();
    await run(chainOf({ a: {}, b: { dependsOn: 'a' } }, { concurrency: 1 }));
    // One before each job, and one after it.
    expect(callsTo(fabric, 'listJobs')).toHaveLength(4);
  });

  test('under continue, blocks what is below a failure, finishes the rest, and fails', async ({ world, expect }) => {
    const { fabric, start } = await world();
    fabric.item('a').script(BROKEN);
    const failure = await (
      await start(chainOf({ a: {}, b: { dependsOn: 'a' }, c: { dependsOn: 'b' }, d: {} }))
    ).failure();

    expect(failure).toMatchObject({ type: 'ChainFailed', nonRetryable: true });
    expect(failure.message).toMatch(
      /Step "a" failed: MLV_COLUMN_DQ_CHECK_FAILED: .*valid_id was broken.*Fix the source data.*request id/,
    );
    const [report] = failure.details;
    expect(statuses(report)).toEqual({ a: 'failed', b: 'blocked', c: 'blocked', d: 'succeeded' });
    expect(report.steps.a).toMatchObject({
      attempts: 1,
      error: { code: 'MLV_COLUMN_DQ_CHECK_FAILED', requestId: expect.any(String) },
    });
    expect(report.steps.c.reason).toBe('"a" did not succeed.');
    expect(fabric.jobs).toHaveLength(2);
  });

  test('is only degraded by an optional step, which blocks nothing', async ({ world, expect }) => {
    const { fabric, start } = await world();
    fabric.item('a').script(BROKEN);
    const report = await (
      await start(chainOf({ a: { optional: true }, b: { dependsOn: 'a' } }, { onFailure: 'cancel' }))
    ).result();
    expect(report.status).toBe('degraded');
    expect(statuses(report)).toEqual({ a: 'failed', b: 'succeeded' });
  });

  for (const [onFailure, ending, jobStatus] of [
    ['stop', 'succeeded', 'Completed'],
    ['cancel', 'cancelled', 'Cancelled'],
  ]) {
    test(`under ${onFailure}, starts nothing new, and a running step ends ${ending}`, async ({ world, expect }) => {
      const { fabric, start, jobOn } = await world({ emulator: { jobMs: Number.POSITIVE_INFINITY } });
      const run = await start(chainOf({ a: {}, b: {}, c: { dependsOn: 'b' } }, { onFailure }));
      const running = await jobOn('b');
      (await jobOn('a')).finish(BROKEN.fail);
      await run.until(({ steps }) => steps.a.status === 'failed');
      if (onFailure === 'stop') running.finish();

      const report = await run.ended();
      expect(report.status).toBe('failed');
      expect(statuses(report)).toMatchObject({
        a: 'failed',
        b: ending,
        c: onFailure === 'stop' ? 'skipped' : 'blocked',
      });
      expect(report.steps[onFailure === 'stop' ? 'c' : 'b'].reasonCode).toBe('runStopped');
      expect(running.status).toBe(jobStatus);
      expect(fabric.item('c').jobs).toEqual([]);
    });
  }

  test('finds names on any page and in any letter case, and passes the definition', async ({ world, expect }) => {
    const lakehouses = ['x', 'y', { name: 'Gold', definitions: ['p', 'q', 'Gold Chain'] }];
    const { fabric, run } = await world({
      emulator: { pageSize: 1, workspaces: { One: {}, Two: {}, Sales: { lakehouses } } },
    });
    const report = await run(chainOf({ gold: { workspace: 'sales', definition: 'gold chain' } }));
    const gold = fabric.item('Gold');
    expect(report.status).toBe('succeeded');
    expect(gold.jobs).toMatchObject([{ definitionId: gold.definitions[2].id }]);
  });

  test('is refused, before any job, for bad input or an unknown name', async ({ world, expect }) => {
    const { fabric, start } = await world({ emulator: { workspaces: { Sales: { lakehouses: ['a', 'gold'] } } } });
    const cases = [
      [
        chainOf({ a: {}, glod: { dependsOn: 'a' } }),
        /steps.glod.lakehouse: There is no lakehouse "glod".*Did you mean "gold"/,
      ],
      [chainOf({ a: { workspace: 'Sale' } }), /no workspace "Sale".*Did you mean "Sales"/],
      [chainOf({ a: { definition: 'none' } }), /no execution definition "none"/],
      [chainOf({ a: { dependsOn: 'a' } }), /wait for each other/],
      [{ chain: chainOf({ a: {} }), dryrun: true }, /Did you mean "dryRun"/],
      [{ chain: chainOf({ a: {} }), select: 'z' }, /Unknown step "z"/],
      ['nightly', /no named chains/],
      [undefined, /The input is/],
      [[1], /The input is/],
    ];
    for (const [input, message] of cases) {
      expect(await (await start(input)).failure()).toMatchObject({
        type: 'InvalidChain',
        message: expect.stringMatching(message),
      });
    }
    expect(fabric.jobs).toEqual([]);
  });

  test('is refused if it reaches outside the allowed workspaces', async ({ world, expect }) => {
    const id = '11111111-2222-4333-8444-55555555555a';
    const workspaces = {
      Sales: { id, lakehouses: [{ name: 'a', definitions: [{ name: 'wide', extendedLineage: true }] }] },
      Finance: { lakehouses: ['b'] },
    };
    const { fabric, start, run } = await world({
      emulator: { workspaces },
      activities: { workspaces: [id.toUpperCase()] },
    });
    const failure = await (await start(chainOf({ a: {}, b: { workspace: 'Finance', dependsOn: 'a' } }))).failure();
    expect(failure).toMatchObject({
      type: 'InvalidChain',
      message: expect.stringMatching(/"Finance".*MLVCHAIN_WORKSPACES/),
    });
    const throughLineage = await (await start(chainOf({ a: { definition: 'wide' } }))).failure();
    expect(throughLineage.message).toMatch(/extended lineage of "wide" can reach outside MLVCHAIN_WORKSPACES/);
    expect(fabric.jobs).toEqual([]);
    expect((await run(chainOf({ a: {} }))).status).toBe('succeeded');
  });

  test('fails as FabricUnavailable if its names cannot be looked up', async ({ world, expect }) => {
    const { fabric, start } = await world();
    fabric.fault({
      on: 'listWorkspaces',
      times: Number.POSITIVE_INFINITY,
      reply: { status: 503, body: '<html>down</html>' },
    });
    const failure = await (await start(chainOf({ a: {} }, { defaults: { waitTimeout: '2s' } }))).failure();
    expect(failure).toMatchObject({
      type: 'FabricUnavailable',
      message: expect.stringMatching(/Could not look up workspaces/),
    });
    expect(callsTo(fabric, 'listWorkspaces').length).toBeGreaterThan(1);
  });

  test('runs the same when every workflow task is replayed', async ({ world, expect }) => {
    const { fabric, run } = await world({ worker: { maxCachedWorkflows: 0 } });
    fabric.item('a').script({ fail: { errorCode: 'MLV_ARTIFACT_NOT_FOUND' } });
    expect((await run(chainOf({ a: {}, b: { dependsOn: 'a', syncSqlEndpoint: true } }))).status).toBe('succeeded');
    expect(fabric.jobs).toHaveLength(3);
  });
});

test('fabricRefreshLakehouse refreshes one lakehouse', async ({ world, expect }) => {
  const { fabric, start } = await world();
  const type = 'fabricRefreshLakehouse';
  const report = await (await start({ workspace: 'Sales', lakehouse: 'a', ...QUICK }, { type })).result();
  expect(report).toMatchObject({ status: 'succeeded', steps: { a: { jobId: fabric.jobs[0].id } } });
  expect(await (await start({ lakehouse: 'a' }, { type })).failure()).toMatchObject({ type: 'InvalidChain' });
});
