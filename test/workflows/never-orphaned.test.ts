import { describe } from 'vitest';
import { callsTo, chainOf, FOREVER, statuses, test, throttled } from '../support/world.js';

const endless = { emulator: { jobMs: Number.POSITIVE_INFINITY } };

describe.concurrent('cancel', () => {
  test('reaches Fabric, waits until the job has ended, and ends the run as Canceled', async ({ world, expect }) => {
    const { fabric, start, jobOn } = await world();
    fabric.item('a').script({ ...FOREVER, cancelMs: 1000 });
    const run = await start(chainOf({ a: {}, b: { dependsOn: 'a' } }));
    const job = await jobOn('a');
    await run.cancel();
    const report = await run.ended();
    expect(job.status).toBe('Cancelled');
    expect((await run.handle.describe()).status.name).toBe('CANCELLED');
    expect(statuses(report)).toEqual({ a: 'cancelled', b: 'cancelled' });
    expect(report.steps.a.reason).toBe(`The run was cancelled. Job ${job.id} ended Cancelled.`);
    expect(callsTo(fabric, 'cancelJob')).toHaveLength(1);
  });

  test('is not delayed by a polling hint', async ({ world, expect }) => {
    const { fabric, start } = await world({ emulator: { ...endless.emulator, retryAfterSeconds: 3600 } });
    const run = await start(chainOf({ a: {} }));
    await run.until(({ steps }) => steps.a?.jobId);
    await run.cancel();
    await fabric.waitFor(() => fabric.jobs[0].status === 'Cancelled');
    expect(callsTo(fabric, 'getJob')).toEqual([]);
  });

  test("while waiting leaves the other's run alone", async ({ world, expect }) => {
    const { fabric, start } = await world();
    fabric.item('a').startJob(FOREVER);
    const run = await start(chainOf({ a: {} }));
    await run.until(({ steps }) => steps.a?.status === 'waiting');
    await run.cancel();
    expect((await run.ended()).steps.a.reason).toContain('No job was started.');
    expect(fabric.jobs.map(({ status }) => status)).toEqual(['InProgress']);
  });

  test('during the start call lets it finish, then cancels its job', async ({ world, expect }) => {
    const { fabric, client, taskQueue, start } = await world(endless);
    const owner = client.workflow.getHandle(`mlvchain-job/${taskQueue}/${fabric.item('a').id}`);
    const ownerKnows = async () =>
      (await owner.fetchHistory()).events.some((event) => event.workflowExecutionSignaledEventAttributes);
    const called = fabric.waitFor(() => callsTo(fabric, 'startJob').length > 0);
    fabric.fault({ on: 'startJob', until: called.then(() => fabric.waitFor(ownerKnows)) });
    const run = await start(chainOf({ a: {} }));
    await called;
    await run.cancel();
    await run.ended();
    expect(fabric.jobs.map(({ status }) => status)).toEqual(['Cancelled']);
  });

  test('while throttled goes out when the wait is over', async ({ world, expect }) => {
    const { fabric, start } = await world(endless);
    fabric.fault({ on: 'getJob', reply: throttled(3) });
    const run = await start(chainOf({ a: {} }));
    await run.until(({ steps }) => steps.a?.reason?.startsWith('throttled'));
    await run.cancel();
    await run.ended();
    expect(callsTo(fabric, 'cancelJob')[0].at - callsTo(fabric, 'getJob')[0].repliedAt).toBeGreaterThanOrEqual(3000);
    expect(fabric.jobs[0].status).toBe('Cancelled');
  });

  test('just as the job completes reports the success', async ({ world, expect }) => {
    const { fabric, start, jobOn } = await world(endless);
    const run = await start(chainOf({ a: {}, b: { dependsOn: 'a' } }));
    const job = await jobOn('a');
    fabric.fault({ on: 'cancelJob', run: () => job.finish() });
    await run.cancel();
    const report = await run.ended();
    expect(report.status).toBe('cancelled');
    expect(statuses(report)).toEqual({ a: 'succeeded', b: 'cancelled' });
  });

  test('is sent again after an early 404 and a 500', async ({ world, expect }) => {
    const { fabric, start, jobOn } = await world(endless);
    for (const status of [404, 500]) fabric.fault({ on: 'cancelJob', reply: { status } });
    const run = await start(chainOf({ a: {} }));
    const job = await jobOn('a');
    await run.cancel();
    await run.ended();
    expect(callsTo(fabric, 'cancelJob').map(({ status }) => status)).toEqual([404, 500, 202]);
    expect(job.status).toBe('Cancelled');
  });

  test('follows when the chain is terminated, and the id can be used again at once', async ({ world, expect }) => {
    const { fabric, start, jobOn, taskQueue } = await world();
    fabric.item('a').script({ ...FOREVER, cancelMs: 2500 });
    const first = await start(chainOf({ a: {} }), { id: taskQueue });
    const job = await jobOn('a');
    await first.handle.terminate();
    const second = await start(chainOf({ a: {} }), { id: taskQueue });
    expect((await second.result()).steps.a.jobId).toBe(fabric.jobs[1].id);
    expect(job.status).toBe('Cancelled');
    expect(await first.status()).toMatchObject({ status: 'cancelled', reason: expect.stringContaining('terminated') });
  });

  test("follows when a step's workflow is terminated, and the run fails", async ({ world, expect }) => {
    const { fabric, client, start, jobOn } = await world(endless);
    const run = await start(chainOf({ a: {} }));
    const job = await jobOn('a');
    await client.workflow.getHandle(`${run.workflowId}/a`).terminate();
    expect((await run.ended()).steps.a.error.code).toBe('StepWorkflowEnded');
    await fabric.waitFor(() => job.status === 'Cancelled');
  });
});

describe.concurrent('timeout', () => {
  test('cancels the job, and fails the step without another attempt', async ({ world, expect }) => {
    const { fabric, run } = await world(endless);
    const { steps } = await run(chainOf({ a: { timeout: '1s' } }));
    expect(fabric.jobs.map(({ status }) => status)).toEqual(['Cancelled']);
    expect(steps.a.error).toMatchObject({
      code: 'Timeout',
      message: expect.stringContaining(`Job ${fabric.jobs[0].id} ended Cancelled`),
    });
  });

  test('just as the job completes is a success', async ({ world, expect }) => {
    const { fabric, run } = await world(endless);
    fabric.fault({ on: 'cancelJob', run: () => fabric.jobs[0].finish() });
    expect((await run(chainOf({ a: { timeout: '500ms' } }))).status).toBe('succeeded');
  });
});
