import { setTimeout as sleep } from 'node:timers/promises';
import { describe } from 'vitest';
import { jobWorkflowId, turnWorkflowId } from '../../engine/wire-names.js';
import { reportOf } from '../../index.js';
import { locksWithoutOwner } from '../../runs/parents.js';
import { dated, daysLoaded, WITH_NOTEBOOK } from '../support/dated.js';
import { detailsOf } from '../support/details.js';
import { reset } from '../support/reset.js';
import { chainOf, FOREVER, ourJobs, statuses, test } from '../support/world.js';

const BROKEN = { fail: { errorCode: 'MLV_SELECTED_NOT_FOUND' } };
const line = (rest) => chainOf({ a: {}, b: { dependsOn: 'a' } }, rest);
const stepStarted = (name) => (event) =>
  event.childWorkflowExecutionStartedEventAttributes?.workflowExecution.workflowId.endsWith(`/${name}`);

/** A run whose first step's job goes on until it is finished. */
async function underway(world, rest = {}, options = {}) {
  const opened = await world(options);
  const { fabric, client, chains, taskQueue } = opened;
  fabric.item('a').script(FOREVER);
  const run = await opened.start(line(rest));
  const job = await opened.jobOn('a');
  await run.until(({ steps }) => steps.a.jobId);
  const id = run.workflowId;
  const current = chains.getRun(id);
  const statusOf = async (workflowId) => (await client.workflow.getHandle(workflowId).describe()).status.name;
  return {
    ...opened,
    id,
    job,
    current,
    jobId: jobWorkflowId(taskQueue, fabric.item('a').id),
    turnId: turnWorkflowId(taskQueue, 'test'),
    ended: () => current.result().catch((error) => reportOf(error) ?? current.status()),
    until: (holds) => fabric.waitFor(async () => holds(await current.status()) || sleep(250)),
    closed: (workflowId) =>
      fabric.waitFor(async () => {
        const status = await statusOf(workflowId);
        return status === 'RUNNING' ? sleep(250) : status;
      }),
  };
}

describe.concurrent('a run that is reset', () => {
  for (const overlap of ['wait', 'skip', 'allow']) {
    test(`to its start cancels its old job, runs and closes, under overlap ${overlap}`, async ({ world, expect }) => {
      const { fabric, client, id, job, ended } = await underway(world, { overlap });
      await reset(client, id, 'start');
      const report = await ended();
      expect(statuses(report)).toEqual({ a: 'succeeded', b: 'succeeded' });
      expect(job.status).toBe('Cancelled');
      expect(report.steps.a.jobId).toBe(ourJobs(fabric.item('a'))[1].id);
    });
  }

  test('to a later task keeps its open step, hears of its progress, and gives up its turn', async ({
    world,
    expect,
  }) => {
    const { fabric, client, id, job, ended, turnId, closed, until } = await underway(world);
    await reset(client, id, 'end');
    fabric.fault({ on: 'getJob', reply: { status: 429, headers: { 'Retry-After': 2 }, body: {} } });
    await until(({ steps }) => steps.a.reasonCode === 'throttled');
    job.finish();
    expect((await ended()).steps.a).toMatchObject({ status: 'succeeded', jobId: job.id });
    expect(await closed(turnId)).toBe('COMPLETED');
  });

  test('twice still obeys a cancel', async ({ world, expect }) => {
    const { client, id, job, current, ended, until } = await underway(world);
    for (const _ of [1, 2]) {
      await reset(client, id, 'end');
      await until(({ status }) => status === 'running');
    }
    await current.cancel();
    expect((await ended()).status).toBe('cancelled');
    expect(job.status).toBe('Cancelled');
  });

  test('and then terminated leaves no lock and no job', async ({ world, expect }) => {
    const { fabric, client, id, job, run, until, closed, jobId } = await underway(world);
    await reset(client, id, 'end');
    await until(({ status }) => status === 'running');
    await client.workflow.getHandle(id).terminate();
    expect((await run(line())).status).toBe('succeeded');
    await closed(jobId);
    expect([job.status, ourJobs(fabric.item('a')).length]).toEqual(['Cancelled', 2]);
  });

  test('while no worker runs has locks that doctor names', async ({ world, expect }) => {
    const { client, id, worker, taskQueue, turnId } = await underway(world);
    expect(await locksWithoutOwner(client, taskQueue)).toEqual([]);
    await worker.stop();
    await reset(client, id, 'start');
    expect(await locksWithoutOwner(client, taskQueue)).toEqual([turnId]);
  });

  for (const overlap of ['wait', 'skip']) {
    test(`after it had closed follows overlap ${overlap}`, async ({ world, expect }) => {
      const { fabric, client, chains, start, jobOn } = await world();
      const first = await start(line({ overlap }));
      await first.result();
      fabric.item('a').script(FOREVER);
      const second = await start(line({ overlap }));
      const job = await jobOn('a', 2);
      await reset(client, first.workflowId, stepStarted('a'));
      const again = chains.getRun(first.workflowId);
      const heldBack = (report) => report.reasonCode === (overlap === 'wait' ? 'overlapWait' : 'overlapSkipped');
      await fabric.waitFor(async () => heldBack(await again.status()) || sleep(250));
      expect(ourJobs(fabric.item('b'))).toHaveLength(1);
      job.finish();
      await second.result();
      expect((await again.result()).status).toBe(overlap === 'wait' ? 'succeeded' : 'skipped');
    });
  }
});

describe.concurrent('an inner workflow that is reset', () => {
  for (const [what, to] of [
    ['step', 'start'],
    ['step', 'end'],
    ['job', 'start'],
    ['job', 'end'],
  ]) {
    test(`a ${what}, to its ${to}, still has its job cancelled with the run`, async ({ world, expect }) => {
      const { fabric, client, id, jobId, current, ended } = await underway(world);
      fabric.item('a').script(FOREVER);
      await reset(client, what === 'step' ? `${id}/a` : jobId, to);
      await current.cancel();
      const report = await ended();
      expect(report.steps.a.status).toBe('cancelled');
      expect(report.steps.a.reason).not.toContain('No job was started');
      expect(new Set(ourJobs(fabric.item('a')).map(({ status }) => status))).toEqual(new Set(['Cancelled']));
    });
  }

  test('a job, to its start, goes on following the same job', async ({ world, expect }) => {
    const { fabric, client, jobId, job, ended } = await underway(world);
    await reset(client, jobId, 'start');
    job.finish();
    expect((await ended()).steps.a).toMatchObject({ status: 'succeeded', jobId: job.id });
    expect(ourJobs(fabric.item('a'))).toHaveLength(1);
  });

  test('a failed step does not turn green, or start a job, while its run holds', async ({ world, expect }) => {
    const { fabric, client, start } = await world();
    fabric.item('a').script(BROKEN);
    const run = await start(line({ onFailure: 'hold' }));
    await run.until(({ status }) => status === 'holding');
    const stepId = `${run.workflowId}/a`;
    await reset(client, stepId, 'start');
    const error = await client.workflow
      .getHandle(stepId)
      .result()
      .catch((thrown) => thrown);
    expect(error.cause.message).toMatch(/Its run no longer waits for this workflow/);
    expect(await detailsOf(client, stepId)).toContain(`(/namespaces/default/workflows/${run.workflowId})`);
    expect(ourJobs(fabric.item('a'))).toHaveLength(1);
  });

  test("an old job's, which ends the live one of its id, cancels that job and fails its step", async ({
    world,
    expect,
  }) => {
    const { fabric, client, run, start, jobOn, taskQueue } = await world();
    await run(line());
    const jobId = jobWorkflowId(taskQueue, fabric.item('a').id);
    const { runId } = await client.workflow.getHandle(jobId).describe();
    fabric.item('a').script(FOREVER);
    const live = await start(line());
    const job = await jobOn('a', 2);
    await live.until(({ steps }) => steps.a.jobId);
    await reset(client, jobId, 'start', { runId });
    expect((await live.ended()).steps.a).toMatchObject({ status: 'failed', error: { code: 'JobWorkflowEnded' } });
    expect([job.status, ourJobs(fabric.item('a')).length]).toEqual(['Cancelled', 2]);
  });

  test('a turn is still given up, and one that is terminated is taken again', async ({ world, expect }) => {
    const { fabric, client, turnId, job, ended, closed } = await underway(world);
    const turn = client.workflow.getHandle(turnId);
    await turn.terminate();
    await fabric.waitFor(async () => (await turn.describe()).status.name === 'RUNNING' || sleep(250));
    await fabric.waitFor(() => reset(client, turnId, 'start').catch(() => sleep(250)));
    job.finish();
    expect((await ended()).status).toBe('succeeded');
    expect(await closed(turnId)).toBe('COMPLETED');
  });
});

describe.concurrent('a backfill', () => {
  async function filling(world, ...earlier) {
    const opened = await world({ emulator: WITH_NOTEBOOK });
    const { fabric, chains, taskQueue, jobOn } = opened;
    const start = () =>
      chains.backfill({ chain: dated(), from: '2026-01-01', to: '2026-01-02', stopOnFailure: true }, { id: taskQueue });
    fabric.item('load').script(...earlier, FOREVER);
    const before = earlier.length > 0 ? await (await start()).backfill.result() : undefined;
    const { backfill } = await start();
    const job = await jobOn('load', earlier.length + 1);
    return { ...opened, id: taskQueue, backfill, before, job, day: (await backfill.status()).runs[0].workflowId };
  }

  test('that is reset to its start cancels its open run, and runs that day again', async ({ world, expect }) => {
    const { fabric, client, id, backfill, job } = await filling(world);
    await reset(client, id, 'start');
    expect((await backfill.result()).status).toBe('succeeded');
    expect([job.status, ...daysLoaded(fabric)]).toEqual(['Cancelled', '2026-01-01', '2026-01-01', '2026-01-02']);
  });

  for (const [which, to] of [
    ['id', 'start'],
    ['id', 'end'],
    ['day', 'end'],
  ]) {
    test(`obeys a cancel after a reset of ${which === 'id' ? 'itself' : 'its run'} to its ${to}`, async ({
      world,
      expect,
    }) => {
      const opened = await filling(world);
      await reset(opened.client, opened[which], to);
      await opened.backfill.cancel();
      expect([(await opened.backfill.result()).status, opened.job.status]).toEqual(['cancelled', 'Cancelled']);
    });
  }

  test('fails a day whose run is ended by the reset of an earlier try', async ({ world, expect }) => {
    const { client, backfill, before, day } = await filling(world, BROKEN);
    await reset(client, day, 'start', { runId: before.runs[0].runId });
    expect((await backfill.result()).runs[0]).toMatchObject({
      status: 'failed',
      reason: expect.stringMatching(/reset|erminated/),
    });
  });
});
