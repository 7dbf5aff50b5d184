import { describe, expect, test } from 'vitest';
import { emulate, unknownId } from './support.js';

const window = { startDateTime: '2090-01-01T00:00:00', endDateTime: '2091-01-01T00:00:00Z', localTimeZoneId: 'UTC' };
const hourly = { type: 'Cron', interval: 60, ...window };
const monthly = { type: 'Monthly', times: ['06:00'], recurrence: 1, ...window };
const all = { mode: 'All' };

async function lakehouse(collection = 'lakehouses') {
  const { fabric, call, pathOf } = await emulate();
  const schedules = `${pathOf('gold', collection)}/jobs/refreshMaterializedLakeViews/schedules`;
  const gold = fabric.item('gold');
  return {
    gold,
    call,
    schedules,
    definitions: `${pathOf('gold', 'lakehouses')}/mlvexecutiondefinitions`,
    executionData: { mlvExecutionDefinitionId: gold.definitions[0].id },
    schedule: (body = {}) => call('POST', schedules, { enabled: true, configuration: hourly, ...body }),
  };
}

describe('schedules', () => {
  test.each(['lakehouses', 'items'])('under %s one is created, read, replaced and deleted', async (collection) => {
    const { call, schedules, schedule, executionData } = await lakehouse(collection);
    const { status, headers, body } = await schedule({ executionData });
    expect({ status, ...body }).toMatchObject({ status: 201, configuration: hourly, executionData });
    expect((await call('GET', headers.location)).body).toEqual(body);
    expect((await call('PATCH', headers.location, { enabled: false })).status).toBe(400);
    const change = { enabled: false, configuration: { type: 'Daily', times: ['23:59'], ...window } };
    await call('PATCH', headers.location, change);
    expect((await call('GET', schedules)).body.value).toEqual([{ ...body, ...change, executionData: undefined }]);
    expect(await call('DELETE', headers.location)).toMatchObject({ status: 200, body: '' });
    expect((await call('DELETE', headers.location)).body.errorCode).toBe('ScheduleNotFound');
  });

  test.each([
    [{ ...hourly, interval: 5_270_400 }, 201],
    [{ ...hourly, interval: 5_270_401 }, 400],
    [{ ...hourly, interval: 0 }, 400],
    [{ ...hourly, endDateTime: window.startDateTime }, 400],
    [{ type: 'Daily', times: ['24:00'], ...window }, 400],
    [{ type: 'Daily', times: Array(101).fill('01:00'), ...window }, 400],
    [{ type: 'Weekly', times: ['01:00'], weekdays: ['Friday'], ...window }, 201],
    [{ type: 'Weekly', times: ['01:00'], weekdays: [], ...window }, 400],
    [{ ...monthly, occurrence: { occurrenceType: 'OrdinalWeekday', weekIndex: 'Fifth', weekday: 'Monday' } }, 201],
    [{ ...monthly, occurrence: { occurrenceType: 'DayOfMonth', dayOfMonth: 32 } }, 400],
  ])('the bounds hold: case %#', async (configuration, status) => {
    const { schedule } = await lakehouse();
    expect((await schedule({ configuration })).status).toBe(status);
  });

  test('a lakehouse holds 20, with one active for each definition', async () => {
    const { schedule, executionData } = await lakehouse();
    expect((await schedule({ executionData: { mlvExecutionDefinitionId: unknownId } })).status).toBe(404);
    expect([(await schedule()).status, (await schedule()).status]).toEqual([201, 409]);
    expect((await schedule({ executionData })).status).toBe(201);
    for (let i = 0; i < 18; i++) expect((await schedule({ enabled: false })).status).toBe(201);
    expect((await schedule({ enabled: false })).body.errorCode).toBe('ScheduleExceedsLimit');
  });

  test.each([
    [true, window.endDateTime, 1],
    [false, window.endDateTime, 0],
    [true, '2021-01-01T00:00:00', 0],
  ])('a past start, enabled: %s, ending %s, fires %i run', async (enabled, endDateTime, runs) => {
    const { gold, schedule, executionData } = await lakehouse();
    const configuration = { ...hourly, startDateTime: '2020-01-01T00:00:00', endDateTime };
    expect((await schedule({ enabled, configuration, executionData })).status).toBe(201);
    const run = { invokeType: 'Scheduled', byApi: false, definitionId: executionData.mlvExecutionDefinitionId };
    expect(gold.jobs).toMatchObject(Array(runs).fill(run));
  });
});

describe('definitions', () => {
  test('an update merges, inside settings too, but replaces a context whole', async () => {
    const { gold, call, definitions } = await lakehouse();
    const environment = { referenceType: 'ById', itemId: unknownId, workspaceId: gold.workspaceId };
    const { headers, body } = await call('POST', definitions, {
      displayName: 'Daily',
      settings: { environment, refreshMode: 'Optimal' },
      currentLakehouseExecutionContext: { mode: 'Selected', selectedMlvs: ['dbo.daily'] },
    });
    await call('PATCH', headers.location, { settings: { refreshMode: 'Full' }, currentLakehouseExecutionContext: all });
    expect((await call('GET', headers.location)).body).toEqual({
      ...body,
      settings: { environment, refreshMode: 'Full' },
      currentLakehouseExecutionContext: all,
    });
    expect(gold.calls[0].responseBody).toEqual(body);
  });

  test('a request may not refer by variable', async () => {
    const { call, definitions } = await lakehouse();
    const settings = { environment: { referenceType: 'ByVariable', variableReference: '$(/**/a/b)' } };
    const { body } = await call('POST', definitions, {
      displayName: 'a',
      settings,
      currentLakehouseExecutionContext: all,
    });
    expect(body).toMatchObject({
      errorCode: 'InvalidRequest',
      message: expect.stringContaining('settings.environment'),
    });
  });

  test('deleting one deletes its schedules and no others', async () => {
    const { gold, call, definitions, schedule, executionData } = await lakehouse();
    await schedule({ executionData });
    const kept = (await schedule()).body;
    await call('DELETE', `${definitions}/${executionData.mlvExecutionDefinitionId}`);
    expect([gold.schedules, (await call('GET', definitions)).body.value]).toEqual([[kept], []]);
  });
});
