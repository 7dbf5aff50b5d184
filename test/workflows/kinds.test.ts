import { describe } from 'vitest';
import { tenantFor } from '../../cli/fabric/emulated-tenant.js';
import { FabricClient } from '../../fabric/index.js';
import { loadChainFile } from '../../planning/chain-file.js';
import { callsTo, chainOf, FOREVER, ourJobs, QUICK, test } from '../support/world.js';

const Sales = {
  lakehouses: [{ name: 'a', definitions: [{ name: 'wide', extendedLineage: true }], tables: ['dbo.v'] }],
  notebooks: ['load'],
  pipelines: ['copy'],
  semanticModels: ['model'],
  environments: ['big'],
};
const emulator = { workspaces: { Sales } };
const activities = { requestTimeoutMs: 2000 };
const KINDS = { load: { notebook: 'load' }, copy: { pipeline: 'copy' }, model: { semanticModel: 'model' } };

describe.concurrent('kinds of step', () => {
  test('the Formula 1 example runs from notebook to report, and its second run creates no definition', async ({
    world,
    expect,
  }) => {
    const { chain, document } = await loadChainFile('examples/formula-1/formula-1.yaml');
    const { fabric, run } = await world({ emulator: { workspaces: tenantFor([chain]) } });
    expect((await run({ ...document, defaults: QUICK })).status).toBe('succeeded');

    const drivers = fabric.item('lh_f1_drivers');
    expect(fabric.item('ingest').jobs[0].parameters).toEqual({
      season: '2026',
      until: expect.stringMatching(/^\d{4}-\d\d-\d\d$/),
    });
    expect(drivers.definitions).toMatchObject([
      {
        id: drivers.jobs[0].definitionId,
        currentLakehouseExecutionContext: { selectedMlvs: ['dbo.driver_standings', 'dbo.driver_form'] },
      },
    ]);
    const synced = callsTo(fabric, 'getOperationResult').map(({ at }) => at);
    expect(synced).toHaveLength(2);
    expect(fabric.item('Championship').jobs[0].createdAt).toBeGreaterThanOrEqual(Math.max(...synced));

    expect((await run({ ...document, defaults: QUICK })).status).toBe('succeeded');
    expect(callsTo(fabric, 'createDefinition')).toHaveLength(2);
  });

  for (const [name, step] of Object.entries(KINDS)) {
    const [kind] = Object.keys(step);
    test(`a ${kind} step adopts a lost start, and is cancelled in Fabric`, async ({ world, expect }) => {
      const { fabric, start } = await world({ emulator, activities });
      fabric.item(name).script(FOREVER);
      fabric.fault({ on: 'startJob', after: true, drop: true });
      const run = await start(chainOf({ [name]: step }));
      await run.until(({ steps }) => steps[name]?.jobId);
      await run.cancel();
      expect((await run.ended()).steps[name]).toMatchObject({ status: 'cancelled', adopted: true });
      expect(fabric.jobs.map(({ status }) => status)).toEqual(['Cancelled']);
    });
  }

  test('a notebook or pipeline gets a second attempt only if the step itself asks', async ({ world, expect }) => {
    const { fabric, run } = await world({ emulator });
    for (const name of ['load', 'copy']) fabric.item(name).script({ fail: { errorCode: 'Flaky', isRetriable: true } });
    const copy = { ...KINDS.copy, retry: { attempts: 2 }, parameters: { day: 3, dry: false } };
    const { steps } = await run(
      chainOf({ load: KINDS.load, copy }, { defaults: { retry: { attempts: 5, backoff: '50ms' } } }),
    );
    expect(steps).toMatchObject({
      load: { status: 'failed', attempts: 1 },
      copy: { status: 'succeeded', attempts: 2 },
    });
    expect(JSON.stringify(callsTo(fabric.item('copy'), 'startJob')[0].body)).toMatch(/"day".*3.*"dry".*false/);
  });

  test('a busy semantic model is waited for', async ({ world, expect }) => {
    const { fabric, run } = await world({ emulator });
    fabric.fault({ on: 'startJob', run: () => fabric.item('model').startJob({ durationMs: 500 }) });
    const { steps } = await run(chainOf({ model: KINDS.model }));
    expect(callsTo(fabric, 'startJob').map(({ status }) => status)).toEqual([400, 202]);
    expect(steps.model).toMatchObject({ status: 'succeeded', attempts: 1, jobId: ourJobs(fabric)[0].id });
  });
});

describe.concurrent('scope', () => {
  test('gets one definition, even if the reply to its creation is lost', async ({ world, expect }) => {
    const { fabric, run } = await world({ emulator, activities });
    fabric.fault({ on: 'createDefinition', after: true, drop: true });
    await run(chainOf({ a: { views: 'V', refreshMode: 'full', sparkEnvironment: 'big' } }));
    const a = fabric.item('a');
    expect(a.definitions.slice(1)).toMatchObject([
      {
        id: a.jobs[0].definitionId,
        currentLakehouseExecutionContext: { mode: 'Selected', selectedMlvs: ['dbo.v'] },
        settings: { refreshMode: 'Full', environment: { itemId: fabric.item('big').id } },
      },
    ]);
  });

  test('does not use, or fix, a definition of ours that someone has edited', async ({ world, expect }) => {
    const { fabric, run } = await world({ emulator });
    const a = fabric.item('a');
    const chain = chainOf({ a: { views: ['dbo.v', 'dbo.w'] } });
    await run(chain);
    const narrowed = { currentLakehouseExecutionContext: { mode: 'Selected', selectedMlvs: ['dbo.v'] } };
    const portal = new FabricClient({ url: fabric.url, credential: fabric.token });
    await portal.definitions.update({ workspaceId: a.workspaceId, itemId: a.id }, a.definitions[1].id, narrowed);
    await run(chain);
    await run(chainOf({ a: { views: ['dbo.W', 'dbo.v'] } }));
    expect(a.jobs.map(({ definitionId }) => definitionId)).toEqual([1, 2, 2].map((index) => a.definitions[index].id));
    expect(callsTo(a, 'updateDefinition')).toHaveLength(1);
  });

  test("under full, copies a step's own definition and leaves it as it was", async ({ world, expect }) => {
    const { fabric, run } = await world({ emulator });
    const a = fabric.item('a');
    const before = structuredClone(a.definitions[0]);
    await run({ chain: chainOf({ a: { definition: 'wide' } }), full: true });
    const copy = {
      id: a.jobs[0].definitionId,
      settings: { refreshMode: 'Full' },
      extendedLineageExecutionContext: before.extendedLineageExecutionContext,
    };
    expect(a.definitions).toMatchObject([before, copy]);
  });
});

describe.concurrent('a SQL endpoint sync', () => {
  for (const immediate of [true, false]) {
    test(`with a failed table fails the step, whose retry repeats only the sync (immediate: ${immediate})`, async ({
      world,
      expect,
    }) => {
      const { fabric, start } = await world({ emulator });
      fabric.item('a').scriptSync({ failedTables: ['dbo.v'], immediate });
      const run = await start(chainOf({ a: { syncSqlEndpoint: true } }, { onFailure: 'hold' }));
      const held = await run.until(({ status }) => status === 'holding');
      expect(held.steps.a.error.message).toMatch(/are refreshed, but.*1 table did not sync \(dbo.v\)/);
      await run.retryStep('a');
      expect((await run.result()).steps.a).toMatchObject({
        status: 'succeeded',
        attempts: 1,
        jobId: fabric.jobs[0].id,
      });
      expect(fabric.jobs).toHaveLength(1);
      expect(callsTo(fabric, 'syncSqlEndpoint')).toHaveLength(2);
    });
  }

  test('rides out throttling, an early 404, a lost reply and a transient failure, without another refresh', async ({
    world,
    expect,
  }) => {
    const { fabric, run } = await world({ emulator });
    fabric.item('a').scriptSync({ fail: { errorCode: 'Hiccup', isRetriable: true } });
    fabric.fault({ on: 'syncSqlEndpoint', drop: true });
    fabric.fault({ on: 'getOperation', times: 4, reply: { status: 404 } });
    fabric.fault({ on: 'getOperation', reply: { status: 429, headers: { 'Retry-After': 1 } } });
    expect((await run(chainOf({ a: { syncSqlEndpoint: true } }))).status).toBe('succeeded');
    expect(callsTo(fabric, 'syncSqlEndpoint')).toHaveLength(3);
    expect(fabric.jobs).toHaveLength(1);
  });
});

describe.concurrent('a sync that Fabric holds', () => {
  test("is sent once, and warns of another's table and of a stuck job", async ({ world, expect }) => {
    const { fabric, run } = await world({ emulator, activities: { requestTimeoutMs: 1000 } });
    const stuck = fabric.item('a').addStuckJob(72 * 3_600_000);
    fabric.item('a').scriptSync({ holdMs: 4000, failedTables: ['dbo.other'] });
    const { steps } = await run(chainOf({ a: { views: 'v', syncSqlEndpoint: true } }));
    expect(steps.a).toMatchObject({
      status: 'succeeded',
      warnings: [expect.stringContaining(stuck.id), expect.stringContaining('did not sync (dbo.other)')],
    });
    expect(callsTo(fabric, 'syncSqlEndpoint').map(({ body }) => body)).toEqual([
      { timeout: { value: 900, timeUnit: 'Seconds' } },
    ]);
  });

  test("ends at the step's timeout, or at once on a cancel", async ({ world, expect }) => {
    const { fabric, run, start } = await world({ emulator, activities: { requestTimeoutMs: 1000 } });
    const held = { holdMs: Number.POSITIVE_INFINITY };
    fabric.item('a').always({ durationMs: 0 });
    fabric.item('a').scriptSync(held, held);
    expect((await run(chainOf({ a: { syncSqlEndpoint: true, timeout: '4s' } }))).steps.a.error).toMatchObject({
      code: 'Timeout',
      message: expect.stringContaining('The sync had not ended after 4 s'),
    });
    const cancelled = await start(chainOf({ a: { syncSqlEndpoint: true } }));
    await fabric.waitFor(() => callsTo(fabric, 'syncSqlEndpoint').length === 2);
    await cancelled.cancel();
    expect((await cancelled.ended()).steps.a.status).toBe('cancelled');
  });
});
