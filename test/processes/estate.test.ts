import { expect } from 'vitest';
import { scratch } from '../support/scratch.js';
import { envOf, eventually, terminal } from '../support/terminal.js';
import { chainOf, FOREVER, ourJobs, test } from '../support/world.js';

// On a leap day, so that it does not fire by itself.
const schedule = { cron: '0 2 29 2 *' };

test('an operator reads the line and the schedules, and pauses everything for a while', async ({ world }) => {
  const cwd = scratch({
    'hourly.json': chainOf({ a: {}, b: { dependsOn: 'a' } }, { name: 'es-hourly', schedule }),
    'weekly.json': chainOf({ c: {} }, { name: 'es-weekly', schedule }),
  });
  const elsewhere = scratch({
    'finance.json': {
      name: 'es-finance',
      workspace: 'Sales',
      schedule,
      steps: { sales: { chain: 'es-hourly', select: 'b', freshFor: '1h' } },
    },
  });
  const here = await world({ activities: { chains: cwd, maxSparkJobs: 1 } });
  const { run, json, start } = terminal(cwd, { ...envOf(here), MLVCHAIN_CHAINS: cwd });
  const [applied, stray] = await Promise.all([run('apply'), run(`apply ${elsewhere}/finance.json --dry-run`)]);
  expect(applied.stdout).toContain('starts that come while its run is open fold into one more run');
  expect(stray.stderr).toContain('has no readable chain called "es-finance"');
  await eventually(async () => expect((await json('schedules')).schedules).toHaveLength(2));

  here.fabric.item('a').script(FOREVER);
  await Promise.all([run('schedules trigger es-hourly'), run('schedules pause es-weekly')]);
  const job = await here.jobOn('a');
  const other = await here.start(chainOf({ d: {} }, { name: 'other' }));
  await other.until(({ steps }) => steps.d?.reasonCode === 'capacityWait');
  await other.pause();
  expect((await run('queue')).stdout).toMatch(
    /1 of 1 in use, 1 waiting\nrunning {2}es-hourly\/a, .*\n +1 {2}other\/d, /,
  );

  const pausing = start('pause --all --wait');
  await pausing.says(/Waiting for/);
  job.finish();
  expect(await pausing.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('window is open') });
  expect(ourJobs(here.fabric).map(({ status }) => status)).toEqual(['Completed']);
  expect((await run('queue')).stdout).toMatch(/0 of 1 in use.*other\/d, .*maintenance window/s);

  await run('resume --all');
  await eventually(async () =>
    expect((await json('schedules')).schedules).toMatchObject([
      { chain: 'es-hourly', paused: false, lastRun: { status: 'succeeded' }, folded: 0, missed: 0 },
      { chain: 'es-weekly', paused: true },
    ]),
  );
  expect((await json(`run ${elsewhere}/finance.json`)).steps).toMatchObject({ 'sales.b': { reused: true } });
});

test('plan says what would run, and doctor reads each source', async ({ world }) => {
  const lakehouses = [{ name: 'raw', tables: ['dbo.orders', 'dbo.stores'] }, 'a', 'b'];
  const here = await world({ emulator: { workspaces: { Sales: { lakehouses } } } });
  const chain = chainOf({ a: { sources: 'raw.dbo.orders' }, b: { sources: 'raw.dbo.stores' } }, { targetLag: '5m' });
  const { run } = terminal(scratch({ 'c.json': chain }), envOf(here));
  here.fabric.item('a').addHistory([600_000, 600_000, 600_000]);
  await here.run(chain);
  here.fabric.item('raw').table('dbo.stores').deny();
  const [plan, doctor] = await Promise.all([run('plan c.json'), run('doctor c.json')]);
  expect(plan.stdout).toMatch(/ a .*would be reused: unchanged since.*\n.* b .*would run: Could not read dbo.stores/s);
  expect(doctor).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/failed +b: .*403.*Contributor.*\nwarning targetLag: .*cannot be kept/s),
  });
});

test('the ids of a backfill and a watch work in pause, status and resume', async ({ world }) => {
  const lakehouses = [{ name: 'raw', tables: ['dbo.orders'] }, 'a', 'b'];
  const watched = chainOf({ a: { sources: 'raw.dbo.orders' } }, { name: 'es-watched', targetLag: '1h' });
  const here = await world({ emulator: { workspaces: { Sales: { lakehouses } } }, activities: { chains: [watched] } });
  const { run, json } = terminal(scratch({ 'w.json': watched }), envOf(here));
  here.fabric.item('b').script(FOREVER);
  const days = { from: '2026-01-01', to: '2026-01-02' };
  const { backfill } = await here.chains.backfill({ chain: chainOf({ b: {} }, { name: 'es-days' }), ...days });
  const [[{ scheduleId: watchId }], job] = await Promise.all([json('apply .'), here.jobOn('b'), here.jobOn('a')]);

  const [ofBackfill, ofWatch] = await Promise.all([run(`pause ${backfill.workflowId}`), json(`pause ${watchId}`)]);
  expect([ofBackfill.code, ofWatch.watch.status]).toEqual([0, 'paused']);
  job.finish();
  await eventually(async () => expect((await backfill.status()).runs[0].status).toBe('succeeded'));
  expect((await run(`status ${watchId}`)).stdout).toMatch(/^es-watched is watched, and paused.*\nes-watched: /s);
  expect((await run(`status ${backfill.workflowId}`)).stdout).toMatch(/^The backfill of .* is paused: 1 pending/);
  expect(here.fabric.item('b').jobs).toHaveLength(1);

  await run(`resume ${backfill.workflowId}`);
  expect((await backfill.result()).status).toBe('succeeded');
  await here.client.workflow.getHandle(watchId).terminate();
});
