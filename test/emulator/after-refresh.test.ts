import { describe, expect, test } from 'vitest';
import { emulate, forever } from './support.js';

describe('SQL endpoint syncs', () => {
  async function sync(plan) {
    const { fabric, call, pathOf } = await emulate({ jobMs: 0 });
    const gold = fabric.item('gold');
    gold.scriptSync(plan);
    const { id } = (await call('GET', pathOf('gold', 'lakehouses'))).body.properties.sqlEndpointProperties;
    const post = (endpoint) => call('POST', `/workspaces/${gold.workspaceId}/sqlEndpoints/${endpoint}/refreshMetadata`);
    return { gold, call, post, reply: await post(id) };
  }

  test("a sync is asked of the endpoint's id, and its result can hold failed tables", async () => {
    const { gold, call, post, reply } = await sync({ failedTables: ['dbo.weekly'] });
    expect(reply.headers.location).toContain(reply.headers['x-ms-operation-id']);
    const state = await call('GET', reply.headers.location);
    expect(state.body.status).toBe('Succeeded');
    expect((await call('GET', state.headers.location)).body.value).toMatchObject([
      { tableName: 'dbo.daily', status: 'Success' },
      { tableName: 'dbo.weekly', status: 'Failure', error: { errorCode: expect.any(String) } },
    ]);
    expect((await post(gold.id)).status).toBe(404);
    const operations = ['getLakehouse', 'syncSqlEndpoint', 'getOperation', 'getOperationResult'];
    expect(gold.calls.map(({ operation }) => operation)).toEqual(operations);
  });

  test.each([
    [{ durationMs: forever }, { status: 'Running' }],
    [{ fail: { errorCode: 'Timeout' } }, { status: 'Failed', error: { errorCode: 'Timeout' } }],
  ])('a sync planned as %o has no result', async (plan, state) => {
    const { call, reply } = await sync(plan);
    expect((await call('GET', reply.headers.location)).body).toMatchObject(state);
    expect((await call('GET', `${reply.headers.location}/result`)).body.errorCode).toBe('OperationHasNoResult');
  });

  test('an immediate sync answers with its result', async () => {
    const { reply } = await sync({ immediate: true });
    expect(reply).toMatchObject({ status: 200, body: { value: [{ status: 'Success' }] } });
  });
});

describe('semantic models', () => {
  async function refresh(body: object = { type: 'full' }) {
    const { fabric, call } = await emulate({ jobMs: forever });
    const { id, workspaceId } = fabric.item('model');
    const refreshes = `${fabric.powerBiUrl}/groups/${workspaceId}/datasets/${id}/refreshes`;
    const { headers } = await call('POST', refreshes, body);
    return { fabric, call, refreshes, headers, job: fabric.jobs[0] };
  }

  test('a running refresh is Unknown, and a second one is refused', async () => {
    const { fabric, call, refreshes, headers, job } = await refresh();
    expect(headers).toMatchObject({ location: `${refreshes}/${job.id}`, 'x-ms-request-id': job.id });
    expect(await call('GET', headers.location)).toMatchObject({ status: 202, body: { status: 'Unknown' } });
    const second = await call('POST', refreshes, { type: 'full' });
    expect(second).toMatchObject({ status: 400, body: { error: { code: 'InvalidRequest' } } });
    job.finish();
    expect(await call('GET', headers.location)).toMatchObject({ status: 200, body: { status: 'Completed' } });
    expect(fabric.calls.map(({ operation }) => operation)).toEqual(['startJob', 'getJob', 'startJob', 'getJob']);
    expect(fabric.jobs).toHaveLength(1);
  });

  test('a failure shows in the details and in the history', async () => {
    const { call, refreshes, headers, job } = await refresh();
    job.finish({ errorCode: 'ModelRefreshFailed', message: 'No credentials' });
    const { messages } = (await call('GET', headers.location)).body;
    expect(messages).toEqual([{ code: 'ModelRefreshFailed', message: 'No credentials', type: 'Error' }]);
    const [listed] = (await call('GET', `${refreshes}?$top=1`)).body.value;
    expect(JSON.parse(listed.serviceExceptionJson).errorCode).toBe('ModelRefreshFailed');
  });

  test('DELETE cancels once', async () => {
    const { call, headers, job } = await refresh();
    expect([(await call('DELETE', headers.location)).status, job.status]).toEqual([200, 'Cancelled']);
    expect((await call('DELETE', headers.location)).status).toBe(409);
  });

  test('a refresh with no options is found only by its request id, and cannot be cancelled', async () => {
    const { call, refreshes, headers, job } = await refresh({});
    expect(headers.location).toBeUndefined();
    expect((await call('GET', refreshes)).body.value).toMatchObject([{ requestId: headers.requestid }]);
    expect((await call('DELETE', `${refreshes}/${job.id}`)).status).toBe(400);
  });
});
