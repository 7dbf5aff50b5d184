import { describe, expect, test } from 'vitest';
import { emulate, forever, unknownId } from './support.js';

const fabricTime = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,7})?$/;

describe('starting', () => {
  test.each([
    ['gold', 'lakehouses', 'refreshMaterializedLakeViews/instances', 'RefreshMaterializedLakeViews'],
    ['gold', 'lakehouses', 'RefreshMaterializedLakeViews/instances', 'RefreshMaterializedLakeViews'],
    ['gold', 'items', 'RefreshMaterializedLakeViews/instances', 'RefreshMaterializedLakeViews'],
    ['gold', 'lakehouses', 'instances?jobType=RefreshMaterializedLakeViews', 'RefreshMaterializedLakeViews'],
    ['gold', 'items', 'instances?jobType=TableMaintenance', 'TableMaintenance'],
    ['ingest', 'notebooks', 'execute/instances?beta=false', 'RunNotebook'],
    ['ingest', 'items', 'instances?jobType=RunNotebook', 'RunNotebook'],
    ['copy', 'dataPipelines', 'execute/instances', 'Pipeline'],
    ['copy', 'items', 'Pipeline/instances', 'Pipeline'],
  ])('%s starts under %s at jobs/%s', async (name, collection, route, jobType) => {
    const { fabric, call, pathOf } = await emulate();
    const { status, headers, body } = await call('POST', `${pathOf(name, collection)}/jobs/${route}`);
    expect({ status, body, wait: headers['retry-after'] }).toEqual({ status: 202, body: '', wait: '1' });
    expect(headers.location).toBe(`${fabric.url}${pathOf(name)}/jobs/instances/${fabric.jobs[0].id}`);
    const job = (await call('GET', headers.location)).body;
    expect(job).toMatchObject({ jobType, invokeType: 'Manual', rootActivityId: headers.requestid });
  });

  test.each([
    ['gold', 'items', 'MaterializedLakeViews/instances', undefined, 'InvalidJobType'],
    ['gold', 'items', 'instances', undefined, 'InvalidJobType'],
    ['ingest', 'lakehouses', 'RefreshMaterializedLakeViews/instances', undefined, 'ItemNotFound'],
    ['ingest', 'notebooks', 'execute/instances', undefined, 'InvalidRequest'],
    ['copy', 'items', 'Pipeline/instances', { parameters: { day: 1 } }, 'InvalidRequest'],
  ])('%s under %s refuses jobs/%s', async (name, collection, route, body, errorCode) => {
    const { fabric, call, pathOf } = await emulate();
    const reply = await call('POST', `${pathOf(name, collection)}/jobs/${route}`, body);
    expect(reply.body).toMatchObject({ errorCode, requestId: reply.headers.requestid });
    expect(reply.headers['x-ms-public-api-error-code']).toBe(errorCode);
    expect(fabric.jobs).toEqual([]);
  });

  test('the record has the definition, which the API never shows, and an unknown one starts nothing', async () => {
    const { fabric, call, start } = await emulate();
    const { id } = fabric.item('gold').definitions[0];
    expect((await start('gold', { executionData: { mlvExecutionDefinitionId: unknownId } })).status).toBe(404);
    const { headers } = await start('gold', { executionData: { mlvExecutionDefinitionId: id.toUpperCase() } });
    expect(fabric.jobs).toMatchObject([{ definitionId: id, byApi: true }]);
    expect(JSON.stringify((await call('GET', headers.location)).body)).not.toContain(id);
  });

  test('notebooks and pipelines take parameters, and a refresh does not', async () => {
    const { fabric, call, pathOf, start } = await emulate();
    const parameters = [{ name: 'season', type: 'Integer', value: 2024 }];
    await call('POST', `${pathOf('ingest')}/jobs/RunNotebook/instances`, { parameters });
    await call('POST', `${pathOf('copy')}/jobs/Pipeline/instances`, { executionData: { parameters: { day: 'Mon' } } });
    expect((await start('gold', { parameters })).body.errorCode).toBe('FeatureNotAvailable');
    expect(fabric.jobs).toMatchObject([{ parameters: { season: 2024 } }, { parameters: { day: 'Mon' } }]);
  });
});

describe('running', () => {
  test('a job is queued, runs and completes by the clock alone', async () => {
    const { fabric, call, start } = await emulate({ queueMs: 20, jobMs: 30 });
    const { headers } = await start();
    const [job] = fabric.jobs;
    await fabric.waitFor(() => job.endedAt);
    expect([job.startedAt - job.createdAt, job.endedAt - job.startedAt]).toEqual([20, 30]);
    const { body } = await call('GET', headers.location);
    expect(body).toMatchObject({ status: 'Completed', failureReason: null });
    expect(body.startTimeUtc).toMatch(fabricTime);
    expect(Date.parse(`${body.endTimeUtc}Z`)).toBe(job.endedAt);
  });

  test.each([
    [{ queueMs: forever }, 'NotStarted'],
    [{ durationMs: forever }, 'InProgress'],
    [{ durationMs: forever, status: 'Paused' }, 'Paused'],
  ])('the plan %o shows %s until finish()', async (plan, status) => {
    const { fabric, call, start } = await emulate({ pollRetryAfterSeconds: 0 });
    fabric.item('gold').script(plan);
    const { location } = (await start()).headers;
    expect(await call('GET', location)).toMatchObject({
      headers: { 'retry-after': '0' },
      body: { status, startTimeUtc: expect.stringMatching(fabricTime), endTimeUtc: null },
    });
    fabric.jobs[0].finish();
    const ended = await call('GET', location);
    expect([ended.body.status, ended.headers['retry-after']]).toEqual(['Completed', undefined]);
  });

  test('scripted plans come first, borrow only timings from always(), and then give way to it', async () => {
    const { fabric, call, start } = await emulate({ jobMs: forever });
    fabric.item('gold').always({ durationMs: 0, fail: { errorCode: 'LASTING' } });
    fabric.item('gold').script({ fail: { errorCode: 'FIRST', message: 'No room', isRetriable: true } }, {});
    const reasons = [];
    for (let i = 0; i < 3; i++) reasons.push((await call('GET', (await start()).headers.location)).body.failureReason);
    expect(reasons).toMatchObject([
      { errorCode: 'FIRST', message: 'No room', isRetriable: true },
      null,
      { errorCode: 'LASTING', isRetriable: false },
    ]);
  });

  test('the clock offset moves what is sent, and not the record', async () => {
    const { fabric, call, start } = await emulate({ clockOffsetMs: -600_000, jobMs: 0 });
    const { headers, body } = await call('GET', (await start()).headers.location);
    expect(Date.parse(`${body.startTimeUtc}Z`)).toBe(fabric.jobs[0].startedAt - 600_000);
    expect(headers.date).toBe(new Date(fabric.calls[1].repliedAt - 600_000).toUTCString());
  });

  test("a job is found under either route, and not under another item's", async () => {
    const { fabric, call, pathOf } = await emulate();
    const { id } = fabric.item('gold').startJob();
    expect((await call('GET', `${pathOf('gold', 'lakehouses')}/jobs/instances/${id}`)).status).toBe(200);
    expect((await call('GET', `${pathOf('silver')}/jobs/instances/${id}`)).status).toBe(404);
  });
});

describe('overlap', () => {
  test.each([
    ['Deduped', { status: 'Deduped', failureReason: null }],
    ['Cancelled', { status: 'Cancelled', failureReason: null }],
    ['MLV_REFRESH_CONFLICT', { status: 'Failed', failureReason: { errorCode: 'MLV_REFRESH_CONFLICT' } }],
  ] as const)('a refresh during another is accepted, ends as %s and uses no plan', async (overlap, ending) => {
    const { fabric, call, start } = await emulate({ overlap });
    const gold = fabric.item('gold');
    gold.script({ durationMs: 0, fail: { errorCode: 'PLANNED' } });
    const other = gold.startJob({ jobType: 'MaterializedLakeViews', durationMs: forever });
    expect((await call('GET', (await start()).headers.location)).body).toMatchObject(ending);
    other.finish();
    await start();
    expect(gold.jobs).toMatchObject([{ byApi: false }, { dropped: true }, { failure: { errorCode: 'PLANNED' } }]);
  });

  test('other job types, other lakehouses and notebooks are no obstacle', async () => {
    const { fabric, start } = await emulate({ jobMs: forever });
    fabric.item('gold').startJob({ jobType: 'TableMaintenance' });
    for (const name of ['silver', 'ingest', 'ingest']) fabric.item(name).startJob();
    await start();
    expect(fabric.jobs.map((job) => job.status)).toEqual(Array(5).fill('InProgress'));
  });
});

describe('cancelling', () => {
  test.each(['items', 'lakehouses'])('under %s it takes cancelMs, and then is too late', async (collection) => {
    const { fabric, call, pathOf, start } = await emulate({ jobMs: forever, cancelMs: 30 });
    const { location } = (await start()).headers;
    const [job] = fabric.jobs;
    const cancel = () => call('POST', `${pathOf('gold', collection)}/jobs/instances/${job.id}/cancel`);
    expect(await cancel()).toMatchObject({ status: 202, headers: { location, 'retry-after': '1' } });
    await fabric.waitFor(() => job.status === 'Cancelled');
    expect(job.endedAt - job.cancelRequestedAt).toBe(30);
    expect(await cancel()).toMatchObject({ status: 400, body: { errorCode: 'JobAlreadyCompleted' } });
  });

  test('a job can still complete after its cancel was accepted', async () => {
    const { fabric, call, start } = await emulate({ jobMs: forever, cancelMs: forever });
    await call('POST', `${(await start()).headers.location}/cancel`);
    fabric.jobs[0].finish();
    expect(fabric.jobs[0]).toMatchObject({ status: 'Completed', cancelRequestedAt: expect.any(Number) });
  });

  test("a person's cancel is no request, and an ended job stays as it ended", async () => {
    const { fabric } = await emulate({ jobMs: forever });
    const job = fabric.item('gold').startJob();
    job.cancel();
    job.finish();
    expect([job.status, job.cancelRequestedAt]).toEqual(['Cancelled', undefined]);
  });
});

describe('listing', () => {
  test('it holds every active job and the latest 100 finished', async () => {
    const { fabric, call, pathOf } = await emulate({ pageSize: 500 });
    const gold = fabric.item('gold');
    const active = gold.startJob({ durationMs: forever });
    gold.addHistory(Array.from({ length: 120 }, (_, i) => (i + 1) * 1000));
    const [first, ...finished] = (await call('GET', `${pathOf('gold')}/jobs/instances`)).body.value;
    const seconds = finished.map(
      (job) => (Date.parse(`${job.endTimeUtc}Z`) - Date.parse(`${job.startTimeUtc}Z`)) / 1e3,
    );
    expect(first.id).toBe(active.id);
    expect(seconds).toEqual(Array.from({ length: 100 }, (_, i) => 120 - i));
  });

  test('the list of refreshes has both labels and no other type', async () => {
    const { fabric, call, pathOf } = await emulate();
    const types = ['TableMaintenance', 'MaterializedLakeViews', 'RefreshMaterializedLakeViews'];
    for (const jobType of types) fabric.item('gold').addHistory([1], { jobType });
    const { body } = await call('GET', `${pathOf('gold', 'lakehouses')}/jobs/RefreshMaterializedLakeViews/instances`);
    expect(body.value.map((job) => job.jobType)).toEqual(types.slice(1));
  });

  test('under listLagMs a new job can be read but is not yet listed', async () => {
    const { fabric, call, pathOf, start } = await emulate({ listLagMs: 600_000 });
    fabric.item('gold').addHistory([1000]);
    expect((await call('GET', (await start()).headers.location)).status).toBe(200);
    expect((await call('GET', `${pathOf('gold')}/jobs/instances`)).body.value).toMatchObject([{ status: 'Completed' }]);
  });
});
