import { expect, vi } from 'vitest';
import { type Call, startEmulator } from '../../emulator/index.js';
import { FabricClient, type ScheduleInput } from '../../fabric/index.js';

const forever = Number.POSITIVE_INFINITY;
const window = { startDateTime: '2090-01-01T00:00:00Z', endDateTime: '2091-01-01T00:00:00Z', localTimeZoneId: 'UTC' };
const monthly = { type: 'Monthly', times: ['06:00'], recurrence: 3, ...window } as const;
const configurations = [
  { type: 'Cron', interval: 30, ...window },
  { type: 'Daily', times: ['06:00', '18:00'], ...window, startDateTime: '2090-01-01T00:00:00' },
  { type: 'Weekly', times: ['06:00'], weekdays: ['Monday'], ...window },
  { ...monthly, occurrence: { occurrenceType: 'DayOfMonth', dayOfMonth: 31 } },
  { ...monthly, occurrence: { occurrenceType: 'OrdinalWeekday', weekIndex: 'First', weekday: 'Friday' } },
] as ScheduleInput['configuration'][];

/** Calls every method of the client, in each of its forms. Gives the emulator's record, and any method left out. */
export async function tour(): Promise<{ calls: readonly Call[]; unvisited: string[] }> {
  const fabric = await startEmulator({
    jobMs: forever,
    pageSize: 1,
    pollRetryAfterSeconds: 2,
    workspaces: {
      Empty: {},
      Sales: {
        lakehouses: [
          { name: 'gold', definitions: ['Gold Chain'], tables: ['dbo.daily'] },
          { name: 'silver', shortcuts: ['a', 'b'].map((name) => ({ name, lakehouse: 'gold', table: 'daily' })) },
        ],
        notebooks: ['ingest'],
        pipelines: ['copy'],
        semanticModels: ['model'],
        environments: ['spark'],
      },
    },
  });
  const client = new FabricClient({ url: fabric.url, powerBiUrl: fabric.powerBiUrl, credential: fabric.token });
  const { allowedWorkspaces: _setting, ...groups } = client;
  const spies = Object.entries(groups).flatMap(([group, methods]) =>
    Object.getOwnPropertyNames(Object.getPrototypeOf(methods))
      .filter((name) => name !== 'constructor')
      .map((name) => ({ name: `${group}.${name}`, spy: vi.spyOn(methods, name) })),
  );
  const refOf = (name: string) => ({ workspaceId: fabric.item(name).workspaceId, itemId: fabric.item(name).id });
  const gold = refOf('gold');

  async function lookups() {
    expect(await client.workspaces.list()).toHaveLength(2);
    expect(await client.workspaces.listCapacities()).toHaveLength(2);
    expect(await client.workspaces.listByRole(['Admin', 'Contributor'])).toHaveLength(2);
    expect(await client.shortcuts.list(refOf('silver'))).toMatchObject([{ path: 'Tables/dbo/a', target: gold }, {}]);
    for (const ownEndpoints of [false, true]) {
      expect(await client.workspaces.get(gold.workspaceId, { ownEndpoints })).toMatchObject({ displayName: 'Sales' });
    }
    for (const type of ['Lakehouse', 'Notebook', 'DataPipeline', 'SemanticModel', 'Environment'] as const) {
      expect(await client.items.list(gold.workspaceId, type)).toHaveLength(type === 'Lakehouse' ? 2 : 1);
    }
  }

  async function jobs() {
    const first = await client.jobs.refreshViews(gold);
    await client.jobs.refreshViews(gold, { definitionId: fabric.item('gold').definitions[0].id });
    expect((await client.jobs.get(gold, first.jobId)).job.status).toBe('InProgress');
    await client.jobs.cancel(gold, first.jobId);
    await expect(client.jobs.cancel(gold, first.jobId)).rejects.toMatchObject({ code: 'JobAlreadyCompleted' });
    fabric.item('gold').addHistory([1000], { jobType: 'MaterializedLakeViews' });
    fabric.item('gold').startJob({ durationMs: 0, fail: { errorCode: 'MLV_NOT_FOUND' } });
    fabric.item('gold').startJob({ queueMs: forever });
    const statuses = (await client.jobs.list(gold)).jobs.map(({ status }) => status);
    expect(statuses.sort()).toEqual(['Cancelled', 'Completed', 'Deduped', 'Failed', 'NotStarted']);

    for (const parameters of [undefined, { text: 'a', whole: 1, fraction: 0.5, flag: true }]) {
      await client.jobs.runNotebook(refOf('ingest'), { parameters });
      await client.jobs.runPipeline(refOf('copy'), { parameters });
      expect(fabric.jobs.slice(-2).map((job) => job.parameters)).toEqual([parameters, parameters]);
    }
    for (const compute of [undefined, 'Jupyter'] as const) {
      await client.jobs.runNotebook(refOf('ingest'), { defaultLakehouse: gold, environment: refOf('spark'), compute });
    }
    await client.jobs.runPipeline(refOf('copy'), { parameters: { days: [1, 2], window: { from: 'a' } } });
  }

  async function definitions() {
    const { id } = await client.definitions.create(gold, {
      displayName: 'Daily',
      description: 'One view',
      currentLakehouseExecutionContext: { mode: 'Selected', selectedMlvs: ['dbo.daily'] },
      extendedLineageExecutionContext: {
        mode: 'Selected',
        selectedLakehouses: [{ referenceType: 'ById', ...refOf('silver') }],
      },
      settings: { refreshMode: 'Optimal', environment: { referenceType: 'ById', ...refOf('spark') } },
    });
    const change = { settings: { refreshMode: 'Full' }, extendedLineageExecutionContext: { mode: 'All' } } as const;
    await client.definitions.update(gold, id, change);
    expect(await client.definitions.get(gold, id)).toMatchObject(change);
    expect(await client.definitions.list(gold)).toHaveLength(2);
    await client.definitions.delete(gold, id);
  }

  async function schedules() {
    const executionData = { mlvExecutionDefinitionId: fabric.item('gold').definitions[0].id };
    for (const configuration of configurations) await client.schedules.create(gold, { enabled: false, configuration });
    const [{ id }] = await client.schedules.list(gold);
    await client.schedules.update(gold, id, { enabled: true, configuration: configurations[2], executionData });
    expect(await client.schedules.get(gold, id)).toMatchObject({ enabled: true, executionData });
    await client.schedules.delete(gold, id);
  }

  async function syncs() {
    const endpoint = { ...gold, itemId: (await client.items.getLakehouse(gold)).sqlEndpoint.id };
    const failing = { durationMs: 0, fail: { errorCode: 'Timeout' } };
    fabric.item('gold').scriptSync({ immediate: true }, {}, { durationMs: 0, failedTables: ['dbo.weekly'] }, failing);
    expect(await client.sqlEndpoints.sync(endpoint)).toMatchObject({ tables: [{ name: 'dbo.daily' }] });
    for (const status of ['running', 'succeeded', 'failed']) {
      const { operationId } = (await client.sqlEndpoints.sync(endpoint)) as { operationId: string };
      expect(await client.sqlEndpoints.getSync(operationId)).toMatchObject({ status });
    }
  }

  async function semanticModels() {
    const model = refOf('model');
    const { jobId } = await client.semanticModels.refresh(model);
    await expect(client.semanticModels.refresh(model)).rejects.toMatchObject({ kind: 'busy' });
    expect((await client.semanticModels.get(model, jobId)).job.status).toBe('InProgress');
    await client.semanticModels.cancel(model, jobId);
    expect((await client.semanticModels.list(model)).jobs).toMatchObject([{ id: jobId, status: 'Cancelled' }]);
    expect(await client.semanticModels.isOnSharedCapacity(model.workspaceId)).toBe(false);
    await client.semanticModels.standardRefresh(model);
  }

  async function oneLake() {
    const log = 'Tables/dbo/daily/_delta_log';
    const [{ name }] = await client.oneLake.list(gold, log);
    const { etag } = await client.oneLake.head(gold, `${log}/${name}`);
    expect(await client.oneLake.read(gold, `${log}/${name}`, async () => 'read')).toMatchObject({
      etag,
      content: 'read',
    });
  }

  async function expiry() {
    for (const status of [401, 403] as const) {
      fabric.expireTokens(status);
      await expect(client.workspaces.list()).rejects.toMatchObject({ status });
    }
  }

  try {
    for (const leg of [lookups, jobs, definitions, schedules, syncs, semanticModels, oneLake, expiry]) await leg();
  } finally {
    await fabric.close();
  }
  const unvisited = spies.filter(({ spy }) => spy.mock.calls.length === 0).map(({ name }) => name);
  // OneLake speaks Azure Storage's API, which is not in Fabric's swagger.
  const calls = fabric.calls.filter(({ path }) => !path.startsWith('/onelake/'));
  return { calls: [...calls, ...(await throttling())], unvisited };
}

async function throttling(): Promise<readonly Call[]> {
  const fabric = await startEmulator({ requestsPerMinute: 1 });
  try {
    const client = new FabricClient({ url: fabric.url, powerBiUrl: fabric.powerBiUrl, credential: fabric.token });
    await client.workspaces.list();
    await expect(client.workspaces.list()).rejects.toMatchObject({ status: 429 });
    return fabric.calls;
  } finally {
    await fabric.close();
  }
}
