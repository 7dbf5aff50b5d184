import { describe } from 'vitest';
import { detailsOf } from '../support/details.js';
import { chainOf, ourJobs, test } from '../support/world.js';

const BROKEN = { fail: { errorCode: 'MLV_SELECTED_NOT_FOUND' } };
const chain = chainOf(
  { load: { notebook: 'load', parameters: { day: '${day}' } }, a: { dependsOn: 'load' }, b: { dependsOn: 'a' } },
  { vars: { day: 'default' } },
);

async function estate(world) {
  const opened = await world({
    emulator: { workspaces: { Sales: { lakehouses: ['a', 'b'], notebooks: ['load'] } } },
    activities: { chains: [chain] },
  });
  const { fabric, start, client, taskQueue } = opened;
  let hour = 0;
  /** Runs to the end, and waits until Temporal's list has caught up. */
  async function finished(input, id) {
    const run = await start(input, { id });
    const report = await run.ended();
    await fabric.waitFor(
      async () => (await client.workflow.count(`RunId = "${run.runId}" AND ExecutionStatus != "Running"`)).count,
    );
    return { ...run, runId: run.runId, report };
  }
  return {
    ...opened,
    finished,
    manualId: `${taskQueue}-manual`,
    scheduled: (input = 'test') => finished(input, `${taskQueue}-2026-03-01T0${hour++}:00:00Z`),
    jobs: () => ['load', 'a', 'b'].map((name) => ourJobs(fabric.item(name)).length),
    refusal: async (input, id) => (await finished(input, id)).report.reason,
  };
}

describe.concurrent('a rerun', () => {
  test("by the chain's name repairs the scheduled run, where the manual run's id is refused", async ({
    world,
    expect,
  }) => {
    const { fabric, client, finished, scheduled, manualId, jobs, refusal } = await estate(world);
    await finished('test', manualId);
    fabric.item('a').script(BROKEN);
    const night = await scheduled();
    expect(await detailsOf(client, night.workflowId)).toContain(`{"rerunFrom":"${night.workflowId}"}`);

    for (const _ of ['first', 'again']) {
      const reason = await refusal({ chain: 'test', rerunFrom: manualId }, manualId);
      expect(reason).toContain(`To repair that one: mlvchain rerun ${night.workflowId}.`);
    }
    expect(jobs()).toEqual([2, 2, 1]);

    const { report } = await finished({ rerunFrom: 'TEST' }, manualId);
    expect(report).toMatchObject({ status: 'succeeded', at: night.report.at, rerunOf: { runId: night.runId } });
    expect(jobs()).toEqual([2, 3, 2]);
  });

  test('repeats the variables and the selection, and goes on from its own last try', async ({ world, expect }) => {
    const { fabric, finished, scheduled, jobs, refusal } = await estate(world);
    fabric.item('load').script(BROKEN);
    fabric.item('a').script(BROKEN);
    const { workflowId: rerunFrom } = await scheduled({ chain: 'test', vars: { day: 'monday' }, select: '+a' });
    expect(await refusal({ chain: 'test', rerunFrom })).toMatch(/was given day as variables.*mlvchain rerun /);

    expect((await finished({ rerunFrom })).report).toMatchObject({ status: 'failed', vars: { day: 'monday' } });
    expect((await finished({ rerunFrom })).report.status).toBe('succeeded');
    expect(ourJobs(fabric.item('load')).map(({ parameters }) => parameters.day)).toEqual(['monday', 'monday']);
    expect(jobs()).toEqual([2, 2, 0]);

    const { report } = await finished({ rerunFrom });
    expect(report).toMatchObject({ status: 'succeeded', reasonCode: 'nothingToRedo' });
    expect(jobs()).toEqual([2, 2, 0]);
  });

  test('of an id that started no step is refused with a chain, and starts afresh without one', async ({
    world,
    expect,
  }) => {
    const { fabric, finished, manualId, jobs, refusal } = await estate(world);
    const outage = fabric.fault({ on: 'listWorkspaces', times: 10, reply: { status: 401 } });
    const first = await finished('test', manualId);
    outage.remove();
    for (const _ of ['first', 'again']) {
      const reason = await refusal({ chain: 'test', rerunFrom: manualId }, manualId);
      expect(reason).toMatch(new RegExp(`started a step.*mlvchain rerun ${manualId}/${first.runId}`));
    }
    expect(jobs()).toEqual([0, 0, 0]);
    expect((await finished({ rerunFrom: manualId }, manualId)).report.status).toBe('succeeded');
    expect(await refusal({ rerunFrom: manualId, select: 'a' })).toMatch(/select/);
  });
});

test('a run says in its memo what it is, and a list finds it whatever its id', async ({ world, expect }) => {
  const { fabric, chains, finished, start } = await estate(world);
  await finished({ chain: 'test', dryRun: true });
  await finished({ ...chain, name: 'other' });
  fabric.item('load').script(BROKEN);
  const held = await start({ ...chain, onFailure: 'hold' });
  await held.until(({ status }) => status === 'holding');
  const listed = () => chains.listRuns({ chain: 'test' });
  await expect.poll(listed, { timeout: 30_000 }).toMatchObject([
    { workflowId: held.workflowId, trigger: 'manual', status: 'holding', chain: 'test' },
    { status: 'succeeded', dryRun: true },
  ]);
  await held.handle.terminate();
  await expect.poll(async () => (await listed())[0].status, { timeout: 30_000 }).toBe('cancelled');
});
