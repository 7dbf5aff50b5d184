import { describe } from 'vitest';
import { callsTo, chainOf, FOREVER, statuses, test } from '../support/world.js';

const BROKEN = { fail: { errorCode: 'MLV_SELECTED_NOT_FOUND' } };
const line = { a: {}, b: { dependsOn: 'a' }, c: { dependsOn: 'b' }, d: {} };
const jobCounts = (fabric) => ['a', 'b', 'c', 'd'].map((name) => fabric.item(name).jobs.length);

describe.concurrent('part of a chain', () => {
  test('keeps its order, and its failures, across a step that is left out', async ({ world, expect }) => {
    const { fabric, run } = await world({ emulator: { jobMs: 500 } });
    const input = { chain: chainOf(line), select: '+c', exclude: ['b'] };
    expect(statuses(await run(input))).toEqual({ a: 'succeeded', b: 'skipped', c: 'succeeded', d: 'skipped' });
    expect(fabric.item('c').jobs[0].createdAt).toBeGreaterThanOrEqual(fabric.item('a').jobs[0].endedAt);
    fabric.item('a').script(BROKEN);
    expect((await run(input)).steps).toMatchObject({
      b: { reasonCode: 'notSelected' },
      c: { status: 'blocked', reasonCode: 'upstreamFailed' },
    });
  });

  test('as a dry run resolves names, and starts and creates nothing', async ({ world, expect }) => {
    const { fabric, run } = await world();
    const report = await run({ chain: chainOf({ a: { views: ['dbo.v'] } }), dryRun: true, full: true });
    expect(report).toMatchObject({
      status: 'succeeded',
      dryRun: true,
      steps: {
        a: {
          status: 'skipped',
          reasonCode: 'dryRun',
          resolvedTo: 'lakehouse "a" in workspace "Sales"; views dbo.v; full refresh',
        },
      },
    });
    expect(report.steps.a.url).toContain(fabric.item('a').id);
    expect(fabric.calls.filter(({ method }) => method !== 'GET')).toEqual([]);
  });

  test('with rerunFrom redoes what failed or was edited, and all below it', async ({ world, expect }) => {
    const { fabric, start, run, taskQueue: id } = await world();
    fabric.item('b').script(BROKEN);
    const first = await start(chainOf(line), { id });
    await first.ended();
    // A rerun that is refused must not hide the run before it.
    await run({ chain: chainOf({ ...line, typo: {} }), rerunFrom: id }, { id });

    // Under the same id, as the command line does it. A longer timeout is no edit to a step's work.
    const second = await run({ chain: chainOf(line, { defaults: { timeout: '48h' } }), rerunFrom: id }, { id });
    expect(second.status).toBe('succeeded');
    expect(second.steps.a).toMatchObject({
      status: 'succeeded',
      carriedFrom: { workflowId: id, runId: first.handle.firstExecutionRunId },
      jobId: fabric.item('a').jobs[0].id,
    });
    expect(second.steps.b.carriedFrom).toBeUndefined();
    expect(jobCounts(fabric)).toEqual([1, 2, 1, 1]);

    await run({ chain: chainOf({ ...line, b: { dependsOn: 'a', refreshMode: 'full' } }), rerunFrom: id });
    expect(jobCounts(fabric)).toEqual([1, 3, 2, 1]);
  });

  test('with rerunFrom takes a cancelled run, but not an open, unknown or foreign one', async ({ world, expect }) => {
    const { fabric, start, run, jobOn } = await world();
    fabric.item('b').script(FOREVER);
    const chain = chainOf({ a: {}, b: { dependsOn: 'a' } });
    const first = await start(chain);
    const rerunFrom = first.workflowId;
    const refused = async (input, message) =>
      expect(await (await start(input)).failure()).toMatchObject({
        type: 'InvalidChain',
        message: expect.stringMatching(message),
      });
    await jobOn('b');
    await refused({ chain, rerunFrom }, /still open/);
    await first.cancel();
    await first.ended();
    await refused({ chain, rerunFrom: 'nothing' }, /No earlier run/);
    await refused({ chain: { ...chain, name: 'other' }, rerunFrom }, /ran test, not other/);
    expect((await run({ chain, rerunFrom })).status).toBe('succeeded');
    expect(jobCounts(fabric)).toEqual([1, 2, 0, 0]);
  });
});

describe.concurrent('two runs of one chain', () => {
  async function overlapping(world, overlap) {
    const chain = chainOf({ a: {}, b: { dependsOn: 'a' } }, { overlap, targets: { dev: {}, prod: {} } });
    const opened = await world({ activities: { chains: [chain], target: 'dev' } });
    opened.fabric.item('b').script(FOREVER);
    const first = await opened.start('test');
    return { ...opened, chain, first, job: await opened.jobOn('b') };
  }

  test('take turns by default, however each was started', async ({ world, expect }) => {
    const { fabric, start, chain, first, job } = await overlapping(world);
    const second = await start({ chain, target: 'DEV' });
    await second.until(
      ({ status, reason }) => status === 'waiting' && reason.startsWith('another run of this chain is open'),
    );
    job.finish();
    const [{ endedAt }] = await Promise.all([first.result(), second.result()]);
    expect(fabric.item('a').jobs[1].createdAt).toBeGreaterThan(Date.parse(endedAt));
  });

  test('under skip, the second does nothing, but one just after the first does', async ({ world, expect }) => {
    const { fabric, run, first, job } = await overlapping(world, 'skip');
    expect(await run('test')).toMatchObject({
      status: 'skipped',
      target: 'dev',
      steps: { a: { status: 'skipped', reasonCode: 'overlapSkipped' } },
    });
    expect(callsTo(fabric, 'startJob')).toHaveLength(2);
    job.finish();
    await first.result();
    expect((await run('test')).status).toBe('succeeded');
  });

  for (const [overlap, target] of [
    ['allow', 'dev'],
    ['skip', 'prod'],
  ]) {
    test(`run together under ${overlap} with the target ${target}`, async ({ world, expect }) => {
      const { start, job } = await overlapping(world, overlap);
      const second = await start({ chain: 'test', target, select: 'a' });
      // It has its turn, and waits only because the first is reading what it would write.
      await second.until(({ steps }) => steps.a?.reasonCode === 'lockWait');
      job.finish();
      expect((await second.ended()).steps.a.status).toBe('succeeded');
    });
  }

  test('the one that waits can be cancelled', async ({ world, expect }) => {
    const { fabric, start } = await overlapping(world);
    const second = await start('test');
    await second.until(({ status }) => status === 'waiting');
    await second.cancel();
    expect(statuses(await second.ended())).toEqual({ a: 'cancelled', b: 'cancelled' });
    expect(callsTo(fabric, 'cancelJob')).toEqual([]);
  });
});
