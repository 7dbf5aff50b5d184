import { expect, onTestFinished, test, vi } from 'vitest';
import type { EmulatedJob, EmulatorOptions } from '../../emulator/index.js';
import { emulate, forever } from './support.js';

// Listed against their order: gold reads silver, and the other reads a table of that name elsewhere.
const tables = [
  { name: 'dbo.gold', reads: ['Sales.lh.dbo.Silver'] },
  { name: 'dbo.silver', reads: ['dbo.raw'] },
  { name: 'dbo.other', reads: ['elsewhere.dbo.silver'] },
  'dbo.raw',
];
const statuses = (job: EmulatedJob) => job.views.map(({ name, status }) => `${name} ${status}`);

async function lakehouse(contents: object = { tables }, options: EmulatorOptions = {}) {
  const workspaces = { Sales: { lakehouses: [{ name: 'lh', ...contents }] } };
  const { fabric, call, pathOf, start } = await emulate({ workspaces, jobMs: 0, ...options });
  const lh = fabric.item('lh');
  async function refresh(selectedMlvs: string[], refreshMode = 'Optimal') {
    const { body } = await call('POST', `${pathOf('lh', 'lakehouses')}/mlvexecutiondefinitions`, {
      displayName: 'Some',
      settings: { refreshMode },
      currentLakehouseExecutionContext: { mode: 'Selected', selectedMlvs },
    });
    await start('lh', { executionData: { mlvExecutionDefinitionId: body.id } });
    return lh.jobs.at(-1);
  }
  return { lh, refresh, versions: () => ['silver', 'gold', 'other'].map((name) => lh.table(name).version) };
}

test("views commit in dependency order over the job's time, and a cancel keeps those that are done", async () => {
  const { lh, versions } = await lakehouse();
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const job = lh.startJob({ queueMs: 1000, durationMs: 3000 });
  vi.advanceTimersByTime(1999);
  expect(versions()).toEqual([0, 0, 0]);
  vi.advanceTimersByTime(1500);
  job.cancel();
  vi.advanceTimersByTime(5000);
  expect(versions()).toEqual([1, 1, 0]);
  expect(job.views).toEqual([
    { name: 'dbo.silver', status: 'refreshed', at: job.startedAt + 1000, policy: 'full' },
    { name: 'dbo.gold', status: 'refreshed', at: job.startedAt + 2000, policy: 'full' },
    { name: 'dbo.other', status: 'skipped' },
  ]);
});

test('a view that fails stops only what reads it, and fails only a job that covers it', async () => {
  const { lh, refresh, versions } = await lakehouse();
  const plan = { views: [{ name: 'silver', fail: { errorCode: 'Broken' } }] };
  const job = lh.startJob({ ...plan, durationMs: forever });
  job.finish();
  expect(job).toMatchObject({ status: 'Failed', failure: { errorCode: 'Broken' } });
  expect(statuses(job)).toEqual(['dbo.silver failed', 'dbo.gold skipped', 'dbo.other refreshed']);
  expect(versions()).toEqual([0, 0, 1]);
  lh.always(plan);
  expect(await refresh(['dbo.gold'])).toMatchObject({ status: 'Completed', views: [{ name: 'dbo.gold' }] });
});

test('a later refresh is incremental, unless its plan or its definition says otherwise', async () => {
  const { lh, refresh } = await lakehouse();
  const was = (full: boolean, policy: string) => ({ full, views: [{ policy }] });
  expect(await refresh(['dbo.gold'])).toMatchObject(was(false, 'full'));
  expect(await refresh(['dbo.gold'])).toMatchObject(was(false, 'incremental'));
  lh.script({ views: [{ policy: 'full' }] }, { policy: 'incremental' }, { policy: 'incremental' });
  expect(await refresh(['dbo.gold'])).toMatchObject(was(false, 'full'));
  expect(await refresh(['dbo.silver'])).toMatchObject(was(false, 'incremental'));
  expect(await refresh(['dbo.silver'], 'Full')).toMatchObject(was(true, 'full'));
  lh.table('gold').recreate();
  expect(await refresh(['dbo.gold'])).toMatchObject(was(false, 'full'));
});

test('a selected view must exist, once the lakehouse declares any', async () => {
  const notFound = { status: 'Failed', failure: { errorCode: 'MLV_SELECTED_NOT_FOUND' } };
  const { refresh, versions } = await lakehouse();
  expect(await refresh(['dbo.gold', 'dbo.typo'])).toMatchObject(notFound);
  expect(versions()).toEqual([0, 0, 0]);
  const undeclared = await lakehouse({});
  expect(statuses(await undeclared.refresh(['dbo.any']))).toEqual(['dbo.any refreshed']);
  undeclared.lh.dropView('any');
  expect(await undeclared.refresh(['dbo.any'])).toMatchObject(notFound);
});

test('a dropped view fails the job that has yet to reach it, and later jobs go without it', async () => {
  const { lh, refresh, versions } = await lakehouse();
  const job = lh.startJob({ durationMs: forever });
  lh.dropView('dbo.gold');
  job.finish();
  expect(job.failure).toMatchObject({ errorCode: 'MLV_NOT_FOUND' });
  expect(statuses(lh.startJob())).toEqual(['dbo.silver refreshed', 'dbo.other refreshed']);
  expect(versions()).toEqual([2, -1, 2]);
  expect((await refresh(['dbo.gold'])).failure).toMatchObject({ errorCode: 'MLV_SELECTED_NOT_FOUND' });
});

test.each([
  [{ overlap: 'Completed' }, {}],
  [{}, { overlap: 'Completed' }],
] as const)('an overlapped job can complete without the views that the other has left: %j %j', async (all, own) => {
  const { lh, versions } = await lakehouse({ tables }, all);
  lh.startJob({ durationMs: forever, ...own }).finishView();
  const job = lh.startJob();
  expect(job).toMatchObject({ status: 'Completed', dropped: false });
  expect(statuses(job)).toEqual(['dbo.silver refreshed', 'dbo.gold skipped', 'dbo.other skipped']);
  expect(versions()).toEqual([2, 0, 0]);
});
