import { describe } from 'vitest';
import { callsTo, chainOf, FOREVER, ourJobs, test } from '../support/world.js';

const waitsForAnother = ({ steps }) =>
  Object.values(steps).some(({ reason }) => reason?.includes('another step is running'));
const overlap = 'allow';

describe.concurrent("someone else's run", () => {
  for (const origin of [{ invokeType: 'Scheduled' }, { invokeType: 'Manual', jobType: 'MaterializedLakeViews' }]) {
    test(`is waited for and never counted: ${JSON.stringify(origin)}`, async ({ world, expect }) => {
      const { fabric, start } = await world();
      const theirs = fabric.item('a').startJob({ ...origin, ...FOREVER });
      const run = await start(chainOf({ a: {} }));
      await run.until(({ steps }) => steps.a?.status === 'waiting' && steps.a.reason.includes('is running on'));
      expect(callsTo(fabric, 'startJob')).toEqual([]);
      theirs.finish();
      expect((await run.result()).steps.a.jobId).toBe(ourJobs(fabric)[0].id);
    });
  }

  test('of another type is no obstacle', async ({ world, expect }) => {
    const { fabric, run } = await world();
    fabric.item('a').startJob({ jobType: 'TableMaintenance', ...FOREVER });
    expect((await run(chainOf({ a: {} }))).status).toBe('succeeded');
  });

  for (const dropped of ['Deduped', 'Cancelled', 'MLV_REFRESH_CONFLICT']) {
    test(`that gets in first, so that ours ends ${dropped}, costs no attempt`, async ({ world, expect }) => {
      const { fabric, run } = await world({ emulator: { overlap: dropped } });
      const a = fabric.item('a');
      fabric.fault({ on: 'startJob', run: () => a.startJob({ jobType: 'MaterializedLakeViews', durationMs: 800 }) });
      const { steps } = await run(chainOf({ a: { retry: { attempts: 1 } } }));
      const [theirs, first, second] = a.jobs;
      expect(a.jobs).toHaveLength(3);
      expect(first.dropped).toBe(true);
      expect(second.createdAt).toBeGreaterThanOrEqual(theirs.endedAt);
      expect(steps.a).toMatchObject({ status: 'succeeded', jobId: second.id, attempts: 1 });
    });
  }

  test('is left alone when waitTimeout passes', async ({ world, expect }) => {
    const { fabric, run } = await world();
    const theirs = fabric.item('a').startJob(FOREVER);
    const { steps } = await run(chainOf({ a: { waitTimeout: '1s' } }));
    expect(steps.a.error).toMatchObject({
      code: 'WaitTimeout',
      message: expect.stringContaining("a job from Fabric's own schedule is running"),
    });
    expect(theirs.status).toBe('InProgress');
  });

  test("that was dropped in our favour does not hide a person's cancel", async ({ world, expect }) => {
    const { fabric, start, jobOn } = await world({
      emulator: { overlap: 'Cancelled' },
      activities: { requestTimeoutMs: 2000 },
    });
    fabric.item('a').script(FOREVER);
    const run = await start(chainOf({ a: {}, b: { dependsOn: 'a' } }));
    const ours = await jobOn('a');
    await fabric.waitFor(() => callsTo(fabric, 'getJob').length > 0);
    fabric.item('a').startJob();
    ours.cancel();
    const report = await run.ended();
    expect(report).toMatchObject({ status: 'failed', steps: { a: { status: 'cancelled' }, b: { status: 'blocked' } } });
    expect(report.steps.a.reason).toMatch(/Someone cancelled/);
    expect(ourJobs(fabric)).toHaveLength(1);
  });
});

describe.concurrent('sharing', () => {
  test('eight chains that need one refresh cause at most two jobs, on two workers', async ({ world, expect }) => {
    const { fabric, start, jobOn, addWorker } = await world();
    await addWorker();
    fabric.item('a').always(FOREVER);
    const runs = await Promise.all(
      Array.from({ length: 8 }, (_, n) => start(chainOf({ a: {} }, { name: `chain-${n}` }))),
    );
    const all = (holds) => fabric.waitFor(async () => holds(await Promise.all(runs.map((run) => run.status()))));
    await all((reports) => reports.filter(waitsForAnother).length === 7);
    fabric.item('a').always({ durationMs: 3000 });
    (await jobOn('a')).finish();

    const reports = await Promise.all(runs.map((run) => run.result()));
    expect(fabric.jobs.length).toBeLessThanOrEqual(2);
    expect(reports.filter(({ steps }) => steps.a.shared)).toHaveLength(8 - fabric.jobs.length);
    for (const { startedAt, steps } of reports) {
      expect(fabric.jobs.find(({ id }) => id === steps.a.jobId).createdAt).toBeGreaterThan(Date.parse(startedAt));
    }
  });

  test('takes no job that began before its own upstream ended', async ({ world, expect }) => {
    const { fabric, start, jobOn } = await world();
    for (const name of ['a', 'b']) fabric.item(name).script(FOREVER);
    const downstream = await start(chainOf({ a: {}, b: { dependsOn: 'a' } }, { overlap }));
    const upstreamJob = await jobOn('a');
    const other = await start(chainOf({ b: {} }, { overlap }));
    const early = await jobOn('b');
    upstreamJob.finish();
    await downstream.until(waitsForAnother);
    early.finish();
    expect((await other.result()).steps.b.jobId).toBe(early.id);
    expect((await downstream.result()).steps.b.jobId).toBe(fabric.item('b').jobs[1].id);
  });

  /** Two runs that are both ready before the first one's job starts. */
  async function twoRuns(world, second = {}) {
    const opened = await world({
      emulator: { workspaces: { Sales: { lakehouses: [{ name: 'a', definitions: ['part'] }] } } },
      activities: { requestTimeoutMs: 4000 },
    });
    const { fabric, start, jobOn } = opened;
    fabric.item('a').script(FOREVER);
    const theirs = fabric.item('a').startJob(FOREVER);
    const holder = await start(chainOf({ a: {} }, { overlap }));
    await holder.until(({ steps }) => steps.a?.reason?.includes('is running on'));
    const waiter = await start(chainOf({ a: second }, { overlap }));
    await waiter.until(waitsForAnother);
    theirs.finish();
    return { ...opened, holder, waiter, job: await jobOn('a') };
  }

  test('takes no job that used another definition', async ({ world, expect }) => {
    const { fabric, waiter, job } = await twoRuns(world, { definition: 'part' });
    job.finish();
    const { jobId } = (await waiter.result()).steps.a;
    expect(ourJobs(fabric)[1]).toMatchObject({ id: jobId, definitionId: fabric.item('a').definitions[0].id });
  });

  test('shares a permanent failure', async ({ world, expect }) => {
    const { fabric, waiter, job } = await twoRuns(world);
    job.finish({ errorCode: 'MLV_SELECTED_NOT_FOUND' });
    expect((await waiter.ended()).steps.a).toMatchObject({
      status: 'failed',
      shared: true,
      error: { code: 'MLV_SELECTED_NOT_FOUND' },
    });
    expect(ourJobs(fabric)).toHaveLength(1);
  });

  test("shares a person's cancel", async ({ world, expect }) => {
    const { fabric, waiter, job } = await twoRuns(world);
    job.cancel();
    expect((await waiter.ended()).steps.a).toMatchObject({ status: 'cancelled', shared: true });
    expect(ourJobs(fabric)).toHaveLength(1);
  });

  test('cancelling the holder does not fail the waiter', async ({ world, expect }) => {
    const { fabric, holder, waiter, job } = await twoRuns(world);
    await holder.cancel();
    expect((await waiter.result()).steps.a.jobId).toBe(ourJobs(fabric)[1].id);
    expect(job.status).toBe('Cancelled');
  });

  test("cancelling the waiter leaves the holder's job alone", async ({ world, expect }) => {
    const { fabric, holder, waiter, job } = await twoRuns(world);
    await waiter.cancel();
    expect((await waiter.ended()).status).toBe('cancelled');
    job.finish();
    expect((await holder.result()).status).toBe('succeeded');
    expect(callsTo(fabric, 'cancelJob')).toEqual([]);
  });

  test('goes on after the holder is terminated, whose own step says so', async ({ world, expect }) => {
    const { fabric, client, taskQueue, holder, waiter, job } = await twoRuns(world);
    await client.workflow.getHandle(`mlvchain-job/${taskQueue}/${job.itemId}`).terminate();
    expect((await holder.ended()).steps.a.error.code).toBe('JobWorkflowEnded');
    job.finish();
    expect((await waiter.result()).steps.a.jobId).toBe(ourJobs(fabric)[1].id);
  });
});

test('a job that completed beside a refresh which began just after our listing is done again', async ({
  world,
  expect,
}) => {
  const { fabric, start, jobOn } = await world({ emulator: { overlap: 'Completed' } });
  let theirs;
  fabric.fault({
    on: 'startJob',
    item: 'a',
    run: () => {
      theirs = fabric.item('a').startJob(FOREVER);
    },
  });
  const run = await start(chainOf({ a: {}, b: { dependsOn: 'a' } }));
  await run.until(({ steps }) => steps.a?.reasonCode === 'scheduledJob');
  expect([(await jobOn('a')).status, fabric.item('b').jobs]).toEqual(['Completed', []]);
  theirs.finish();
  expect((await run.result()).steps.a).toMatchObject({ jobId: (await jobOn('a', 2)).id, attempts: 1 });
});

test('so is one that Fabric had queued until such a refresh was over', async ({ world, expect }) => {
  const { fabric, start } = await world({ emulator: { overlap: 'Completed', clockOffsetMs: 600_000 } });
  const item = fabric.item('a');
  item.script({ queueMs: 1500 });
  fabric.fault({ on: 'startJob', run: () => item.startJob({ durationMs: 1000 }) });
  const { steps } = await (await start(chainOf({ a: {} }))).result();
  expect(item.jobs.map(({ views }) => views[0].status)).toEqual(['refreshed', 'skipped', 'refreshed']);
  expect(steps.a).toMatchObject({ jobId: item.jobs[2].id, attempts: 1 });
});
