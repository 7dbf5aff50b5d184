import { describe, expect, it } from 'vitest';
import type { ScheduleInput } from '../../fabric/index.js';
import { answering, emulated, errorOf, jobId, ref } from './servers.js';

describe('lookups', () => {
  it('lists workspaces and items through every page', async () => {
    const { fabric, refOf } = await emulated({ pageSize: 1 });
    const { workspaceId } = refOf('gold');
    expect(await fabric.workspaces.list()).toEqual([{ id: workspaceId, displayName: 'Sales' }]);
    const lakehouses = await fabric.items.list(workspaceId, 'Lakehouse');
    expect(lakehouses.map(({ displayName }) => displayName).sort()).toEqual(['bronze', 'gold', 'silver']);
    expect(await fabric.items.list(workspaceId, 'Environment')).toMatchObject([{ displayName: 'spark' }]);
  });

  it('leaves out a SQL endpoint that is not provisioned yet', async () => {
    const sqlEndpointProperties = { id: null, connectionString: null, provisioningStatus: 'InProgress' };
    const { fabric } = await answering({ body: { id: 'a', displayName: 'b', properties: { sqlEndpointProperties } } });
    expect(await fabric.items.getLakehouse(ref)).toEqual({ id: 'a', displayName: 'b' });
  });
});

describe('jobs', () => {
  it('starts, polls, lists and cancels a refresh', async () => {
    const { fabric, refOf } = await emulated({ retryAfterSeconds: 60, pollRetryAfterSeconds: 7, clockOffsetMs: 6e5 });
    const gold = refOf('gold');
    const started = await fabric.jobs.refreshViews(gold);
    expect(started.retryAfterMs).toBe(60_000);
    expect(await fabric.jobs.get(gold, started.jobId)).toMatchObject({
      job: { id: started.jobId, status: 'InProgress', invokeType: 'Manual', endedAt: undefined },
      retryAfterMs: 7000,
    });
    expect(await fabric.jobs.cancel(gold, started.jobId)).toEqual({ retryAfterMs: 60_000 });
    const { jobs, listedAt } = await fabric.jobs.list(gold);
    expect(jobs).toMatchObject([{ id: started.jobId, status: 'Cancelled' }]);
    expect(listedAt).toBeGreaterThan(Date.now() + 5e5);
    expect(await errorOf(fabric.jobs.cancel(gold, started.jobId))).toMatchObject({ code: 'JobAlreadyCompleted' });
  });

  it('passes parameters in the form that each kind of item takes', async () => {
    const { fabric, emulator, refOf } = await emulated();
    const parameters = { day: 'monday', rows: 3, share: 0.5, full: true };
    await fabric.jobs.runNotebook(refOf('ingest'), { parameters });
    await fabric.jobs.runPipeline(refOf('land'), { parameters });
    await fabric.jobs.runPipeline(refOf('land'));
    const [, pipeline, bare] = emulator.jobs;
    expect(emulator.calls[0].body.parameters.map(({ type }) => type)).toEqual(['Text', 'Integer', 'Number', 'Boolean']);
    expect(pipeline?.executionData).toEqual({ parameters });
    expect(bare?.executionData).toBeUndefined();
  });

  it('takes only the id from Location, in lower case', async () => {
    const location = `http://127.0.0.1:1/elsewhere/${jobId.toUpperCase()}/?x=1`;
    const { fabric } = await answering({ status: 202, headers: { location } });
    expect(await fabric.jobs.refreshViews(ref)).toEqual({ jobId });
  });

  it.each([{}, { location: '/jobs/instances?jobType=Execute' }])('doubts a 202 with headers %o', async (headers) => {
    const { fabric } = await answering({ status: 202, headers });
    expect(await errorOf(fabric.jobs.refreshViews(ref))).toMatchObject({ kind: 'unavailable', sent: true });
  });

  it('reads times as UTC, and lets no odd entry hide the others', async () => {
    const failureReason = { errorCode: 'Broke', message: 'It broke.', requestId: 'r1', isRetriable: false };
    const value = [
      null,
      { status: 'Completed' },
      { id: 'A', status: 'Hibernating', startTimeUtc: '2026-05-27T14:02:41.4717908', endTimeUtc: null, novel: 1 },
      { id: 'b', status: 7, jobType: {}, startTimeUtc: 'soon', endTimeUtc: '0001-01-01T00:00:00' },
      { id: 'c', status: 'Failed', failureReason },
      { id: 'd', status: 'Failed', failureReason: 'Bare words' },
    ];
    const { fabric } = await answering({ body: { value } });
    expect((await fabric.jobs.list(ref)).jobs).toEqual([
      { id: 'a', status: 'Hibernating', startedAt: '2026-05-27T14:02:41.471Z' },
      { id: 'b', status: 'Unknown' },
      {
        id: 'c',
        status: 'Failed',
        failure: { code: 'Broke', message: 'It broke.', requestId: 'r1', isRetriable: false },
      },
      { id: 'd', status: 'Failed', failure: { code: 'Unknown', message: 'Bare words' } },
    ]);
  });
});

describe('semantic models', () => {
  it('shows a refresh as a job, and a second one as busy', async () => {
    const { fabric, emulator, refOf } = await emulated();
    const [models, model] = [fabric.semanticModels, refOf('model')];
    const first = await models.refresh(model);
    expect((await models.get(model, first.jobId)).job.status).toBe('InProgress');
    expect(await errorOf(models.refresh(model))).toMatchObject({ kind: 'busy', status: 400 });
    await models.cancel(model, first.jobId);
    expect((await models.get(model, first.jobId)).job.status).toBe('Cancelled');

    const second = await models.refresh(model, { type: 'calculate' });
    emulator.jobs[1]?.finish({ errorCode: 'NoCredentials', message: 'Sign in.' });
    const failed = { id: second.jobId, status: 'Failed', failure: { code: 'NoCredentials', message: 'Sign in.' } };
    expect((await models.get(model, second.jobId)).job).toMatchObject(failed);
    expect((await models.list(model)).jobs[0]).toMatchObject({ ...failed, invokeType: 'Manual' });
  });

  it.each([
    [409, 'Conflict', 'busy'],
    [400, 'RefreshInProgressException', 'busy'],
    [400, 'InvalidRequest', 'refused'],
  ])('takes %i %s as %s', async (status, code, kind) => {
    const { fabric } = await answering({ status, body: { error: { code, message: 'No.' } } });
    expect(await errorOf(fabric.semanticModels.refresh(ref))).toMatchObject({ kind, code, message: 'No.' });
  });

  it('fails a disabled refresh, which would otherwise be polled for ever', async () => {
    const { fabric } = await answering({ body: { status: 'Disabled' } });
    const { job } = await fabric.semanticModels.get(ref, jobId);
    expect(job).toMatchObject({ status: 'Failed', failure: { message: expect.stringContaining('Disabled') } });
  });
});

describe('SQL endpoint sync', () => {
  it('reports failed tables, at once or through an operation, and a failed operation', async () => {
    const { fabric, emulator, refOf } = await emulated();
    const { sqlEndpoint } = await fabric.items.getLakehouse(refOf('gold'));
    const sync = () => fabric.sqlEndpoints.sync({ ...refOf('gold'), itemId: sqlEndpoint?.id ?? '' });
    const syncAndAsk = async () => {
      const started = await sync();
      return 'operationId' in started && fabric.sqlEndpoints.getSync(started.operationId);
    };
    const done = { durationMs: 0, failedTables: ['stock'] };
    emulator.item('gold').scriptSync({ ...done, immediate: true }, done, { durationMs: 0, fail: { errorCode: 'No' } });
    const tables = [{ name: 'orders' }, { name: 'stock', status: 'Failure', failure: { code: expect.any(String) } }];
    expect(await sync()).toMatchObject({ tables });
    expect(await syncAndAsk()).toMatchObject({ status: 'succeeded', tables });
    expect(await syncAndAsk()).toMatchObject({ status: 'failed', failure: { code: 'No' } });
    expect(await syncAndAsk()).toMatchObject({ status: 'running' });
  });

  it('takes an operation without a result as having no tables', async () => {
    const noResult = { status: 400, body: { errorCode: 'OperationHasNoResult' } };
    const { fabric } = await answering([{ body: { status: 'Succeeded' } }, noResult]);
    expect(await fabric.sqlEndpoints.getSync(jobId)).toEqual({ status: 'succeeded', tables: [] });
  });
});

describe('definitions and schedules', () => {
  const period = { startDateTime: '2099-01-01T00:00:00Z', endDateTime: '2099-06-01T00:00:00Z', localTimeZoneId: 'UTC' };

  it('creates, reads, updates and deletes both', async () => {
    const { fabric, emulator, refOf } = await emulated();
    const gold = refOf('gold');
    const views = { currentLakehouseExecutionContext: { mode: 'Selected' as const, selectedMlvs: ['dbo.sales'] } };
    const { id } = await fabric.definitions.create(gold, { displayName: 'Sales', ...views });
    await fabric.definitions.update(gold, id, { settings: { refreshMode: 'Full' } });
    expect(await fabric.definitions.get(gold, id)).toMatchObject({ ...views, settings: { refreshMode: 'Full' } });
    await fabric.jobs.refreshViews(gold, { definitionId: id });
    expect(emulator.jobs).toMatchObject([{ definitionId: id }]);

    const input: ScheduleInput = {
      enabled: true,
      configuration: { ...period, type: 'Cron', interval: 10 },
      executionData: { mlvExecutionDefinitionId: id },
    };
    const schedule = await fabric.schedules.create(gold, input);
    await fabric.schedules.update(gold, schedule.id, { ...input, enabled: false });
    expect(await fabric.schedules.get(gold, schedule.id)).toMatchObject({ ...input, enabled: false });
    await fabric.schedules.delete(gold, schedule.id);
    await fabric.definitions.delete(gold, id);
    expect([await fabric.schedules.list(gold), await fabric.definitions.list(gold)]).toEqual([[], []]);
  });

  const monthly = { type: 'Monthly', times: ['06:00'], recurrence: 1 };
  it.each([
    ['interval', { type: 'Cron', interval: 0 }],
    ['interval', { type: 'Cron', interval: 5_270_401 }],
    ['times[0]', { type: 'Daily', times: ['24:00'] }],
    ['times', { type: 'Daily', times: Array(101).fill('06:00') }],
    ['weekdays', { type: 'Weekly', times: ['06:00'], weekdays: [] }],
    ['recurrence', { ...monthly, recurrence: 13, occurrence: { occurrenceType: 'DayOfMonth', dayOfMonth: 1 } }],
    ['occurrence.dayOfMonth', { ...monthly, occurrence: { occurrenceType: 'DayOfMonth', dayOfMonth: 32 } }],
    ['endDateTime', { type: 'Cron', interval: 1, endDateTime: '2099-01-01T00:00:00' }],
    ['startDateTime', { type: 'Cron', interval: 1, startDateTime: '2099-02-30T00:00:00Z' }],
  ])('refuses a bad %s before the call', async (field, timing) => {
    const { fabric, requests } = await answering({});
    const input = { enabled: true, configuration: { ...period, ...timing } } as ScheduleInput;
    const error = await errorOf(fabric.schedules.create(ref, input));
    expect(error).toMatchObject({ kind: 'refused', code: 'InvalidInput', sent: false });
    expect(error.message).toContain(`configuration.${field}: must be`);
    expect(requests).toEqual([]);
  });
});
