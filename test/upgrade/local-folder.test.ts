import { expect, onTestFinished, test } from 'vitest';
import { startEmulator } from '../../emulator/index.js';
import { scratch } from '../support/scratch.js';
import { terminal } from '../support/terminal.js';
import { chainOf, FOREVER, ourJobs } from '../support/world.js';
import { RELEASES, SECOND } from './release.js';
import { commitOverdue, watched, watchedLakehouses } from './situations.js';
import { PATIENCE_MS, shows, succeeds } from './stage.js';

test.for(RELEASES)(
  'a .mlvchain folder of $version keeps its open run, its closed run and its schedule',
  async ({ bin }) => {
    const lakehouses = ['a', 'b', 'c'];
    const fabric = await startEmulator({ workspaces: { Sales: { lakehouses } }, retryAfterSeconds: 0 });
    onTestFinished(() => fabric.close());
    fabric.item('a').script(FOREVER);
    const cwd = scratch({
      'open.json': chainOf({ a: {}, b: { dependsOn: 'a' } }, { name: 'open', defaults: { poll: { min: '1s' } } }),
      'closed.json': chainOf({ c: {} }, { name: 'closed', schedule: { cron: '0 2 29 2 *' } }),
    });
    const [released, today] = [terminal(cwd, fabric.env, bin), terminal(cwd, fabric.env)];

    const interrupted = released.start('run open.json --local');
    await interrupted.says('a running');
    const job = await fabric.waitFor(() => ourJobs(fabric.item('a'))[0]);
    const closed = await released.json('run closed.json --local');
    expect(await released.run('apply closed.json --local')).toMatchObject({ code: 0 });
    interrupted.child.kill('SIGINT');
    expect(await interrupted.ended).toMatchObject({ code: 3 });

    const resumed = today.start('run open.json --local --json');
    await resumed.says(/Attached to mlvchain-open.*a running/s);
    expect(await today.json('status closed --local')).toEqual(closed);
    expect(await today.json('apply closed.json --local')).toMatchObject([{ action: 'keep' }]);
    job.finish();
    const { code, stdout } = await resumed.ended;
    expect(code).toBe(0);
    expect(JSON.parse(stdout).steps).toMatchObject({ a: { jobId: job.id }, b: { status: 'succeeded' } });
    expect(lakehouses.map((name) => fabric.item(name).jobs.length)).toEqual([1, 1, 1]);
  },
);

test('a .mlvchain folder of 0.2.0 keeps its watch, which then refreshes only what changed meanwhile', async () => {
  const lakehouses = watchedLakehouses('w');
  const fabric = await startEmulator({ workspaces: { Sales: { lakehouses } }, retryAfterSeconds: 0 });
  onTestFinished(() => fabric.close());
  const cwd = scratch({ 'w.json': watched('w') });
  const env = { ...fabric.env, MLVCHAIN_CHAINS: '.' };
  const [released, today] = [terminal(cwd, env, SECOND.bin), terminal(cwd, env)];
  const current = { watches: [{ chain: 'w', status: 'current', lastRun: { status: 'succeeded' } }] };

  const oldWorker = released.start('worker --local');
  await oldWorker.says('Worker started');
  await succeeds(released, 'apply --local');
  await fabric.waitFor(() => fabric.jobs.length === 2, PATIENCE_MS);
  await shows(released, 'schedules list --local', current);
  oldWorker.child.kill();
  expect(await oldWorker.ended).toMatchObject({ code: 0 });
  commitOverdue(fabric, 'w');

  const newWorker = today.start('worker --local');
  await fabric.waitFor(() => fabric.item('w').jobs[1], PATIENCE_MS);
  await shows(today, 'schedules list --local', current);
  expect(['w', 'w-still'].map((name) => fabric.item(name).jobs.length)).toEqual([2, 1]);
  expect(newWorker.output.stderr).not.toMatch(/nondeterminism/i);
});
