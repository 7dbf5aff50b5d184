import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { watchStatus } from '../../client/watches.js';
import { watchWorkflowId } from '../../engine/wire-names.js';
import { receiver } from '../support/receiver.js';
import { scratch } from '../support/scratch.js';
import { envOf, eventually, terminal } from '../support/terminal.js';
import { chainOf, FOREVER, ourJobs, test } from '../support/world.js';

const lakehouses = [
  { name: 'raw', tables: ['dbo.orders', 'dbo.stores'] },
  ...['a', 'b', 'c'].map((name) => ({ name, tables: [{ name: 'dbo.v', view: true }] })),
];
const steps = {
  a: { sources: 'raw.dbo.orders' },
  b: { sources: 'a.dbo.v', dependsOn: 'a' },
  c: { sources: 'raw.dbo.stores' },
};

test('a watch keeps a chain within its lag, through a failure and a maintenance window', { timeout: 240_000 }, async ({
  world,
}) => {
  const cwd = scratch({ 'w.json': chainOf(steps, { name: 'watched', targetLag: '1m' }) });
  const chat = await receiver(onTestFinished);
  const here = await world({
    emulator: { workspaces: { Sales: { lakehouses } } },
    activities: { chains: cwd, webhookUrl: chat.url },
  });
  const { fabric, client } = here;
  const { run, start } = terminal(cwd, envOf(here));
  const jobs = () => ['a', 'b', 'c'].map((name) => ourJobs(fabric.item(name)).length);
  const watchId = watchWorkflowId(here.taskQueue, 'watched');
  const until = (report) => eventually(async () => expect(await watchStatus(client, watchId)).toMatchObject(report));
  const orders = fabric.item('raw').table('dbo.orders');

  expect((await run('apply .')).stdout).toContain('keeps watched within 1m of its sources');
  await until({ status: 'current', lagMs: 0, lastRun: { status: 'succeeded' } });
  expect(jobs()).toEqual([1, 1, 1]);

  // A new commit can wait, so the run is only planned.
  orders.commit();
  expect((await run('apply .')).stdout).toContain('Nothing to change.');
  await until({ status: 'behind', steps: ['a', 'b'] });
  expect((await run('status watched')).stdout).toMatch(
    /Its lag is \d+ s, against a target of 60 s.\nThe next run starts .*, with a, b/,
  );
  fabric.item('b').script({ fail: { errorCode: 'MLV_SELECTED_NOT_FOUND' } });
  expect((await run('schedules trigger watched')).code).toBe(0);
  await until({ status: 'behind', steps: ['b'], lastRun: { status: 'failed' } });
  await until({ status: 'current', lastRun: { status: 'succeeded' } });
  expect(jobs()).toEqual([2, 3, 1]);

  fabric.item('a').script(FOREVER);
  orders.commit({ at: Date.now() - 65_000 });
  const job = await here.jobOn('a', 3);
  orders.commit({ at: Date.now() - 55_000 });
  const pausing = start('pause --all --wait');
  await pausing.says(/Waiting for watched\/a/);
  job.finish();
  expect(await pausing.ended).toMatchObject({ code: 0, stderr: expect.stringContaining('No job is running') });
  expect(jobs()).toEqual([3, 3, 1]);

  // The commit that landed during the job gets a run of its own.
  await run('resume --all');
  await eventually(() => expect(jobs()).toEqual([4, 5, 1]));
  await until({ status: 'current' });

  expect(await fabric.waitFor(() => chat.received.find(({ event }) => event === 'late'))).toMatchObject({
    chain: 'watched',
    text: expect.stringContaining('against a target of 60 s'),
  });
  expect((await run(`apply ${scratch()} --prune`)).stdout).toContain(`remove  ${watchId}`);
  expect((await client.workflow.getHandle(watchId).describe()).status.name).toBe('TERMINATED');
});

test('a watch shows that its run holds, and ends its back-off once a rerun has succeeded', async ({ world }) => {
  const chain = chainOf({ a: steps.a }, { name: 'repaired', targetLag: '1h', onFailure: 'hold' });
  const here = await world({ emulator: { workspaces: { Sales: { lakehouses } } }, activities: { chains: [chain] } });
  here.fabric.item('a').script({ fail: { errorCode: 'MLV_SELECTED_NOT_FOUND' } });
  const { handle, workflowId } = await here.start({ chain: 'repaired' }, { type: 'fabricRefreshWatch' });
  // Its looks are minutes apart.
  const once = (expected) =>
    eventually(async () => {
      await handle.signal('mlvchainRecheck');
      await sleep(300);
      const report = await watchStatus(here.client, workflowId);
      expect(report).toMatchObject(expected);
      return report;
    });

  const { openRun } = await once({ openRun: { status: 'holding' } });
  await here.chains.getRun(openRun.workflowId).cancel();
  const { nextRunAt } = await once({
    status: 'behind',
    nextRunAt: expect.any(String),
    lastRun: { status: 'cancelled' },
  });
  expect(Date.parse(nextRunAt) - Date.now()).toBeGreaterThan(200_000);

  expect((await here.run({ rerunFrom: openRun.workflowId })).status).toBe('succeeded');
  await once({ status: 'current', lagMs: 0 });
  expect(ourJobs(here.fabric).map(({ status }) => status)).toEqual(['Failed', 'Completed']);
  await handle.terminate();
});
