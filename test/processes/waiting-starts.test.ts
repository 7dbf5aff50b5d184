import { expect } from 'vitest';
import { resumedLines } from '../../cli/render/resumed-text.js';
import { listSchedules } from '../../client/schedule-list.js';
import { pauseSchedule, resumeSchedule } from '../../client/schedule-pause.js';
import { parseChain } from '../../index.js';
import { scratch } from '../support/scratch.js';
import { envOf, eventually, terminal } from '../support/terminal.js';
import { chainOf, FOREVER, ourJobs, test } from '../support/world.js';

const STARTS = 4;

/** A schedule whose first run holds, with three more starts behind it. */
async function behindHeldRun(world, name, step) {
  const chain = chainOf({ a: step }, { name, onFailure: 'hold', schedule: { cron: '0 2 29 2 *' } });
  const here = await world({
    emulator: { workspaces: { Sales: { notebooks: ['load'] } } },
    activities: { chains: [chain] },
  });
  here.fabric.item('load').script({ fail: { errorCode: 'NoFile' } });
  for (const change of await here.chains.planSchedules([parseChain(chain)])) await change.apply();
  const handle = here.client.schedule.getHandle(`mlvchain-${name}`);
  const state = async () => (await listSchedules(here.client, here.taskQueue))[0];
  await eventually(async () => expect(await state()).toBeDefined());

  // A cron cannot fire more often than once a minute.
  const first = Math.ceil(Date.now() / 1000) * 1000 + 3000;
  const times = Array.from({ length: STARTS }, (_, n) => new Date(first + n * 1000));
  const spec = { intervals: [{ every: '1s' }], startAt: times[0], endAt: times.at(-1) };
  await handle.update((schedule) => ({ ...schedule, spec }));
  await eventually(async () => {
    const { lastRun, waiting, folded } = await state();
    expect([lastRun?.status, waiting + folded]).toEqual(['holding', STARTS - 1]);
  });
  const held = here.chains.getRun((await state()).lastRun.workflowId);
  return {
    ...here,
    ...terminal(scratch(), envOf(here)),
    chain,
    handle,
    held,
    state,
    times: times.map((time) => time.toISOString().replace('.000', '')),
    async endHeldRun() {
      await held.cancel();
      await eventually(async () => expect(Number((await handle.describe()).raw.info.bufferSize ?? 0)).toBe(0));
    },
    untilIdle: () =>
      eventually(async () => {
        expect(await state()).toMatchObject({ waiting: 0, lastRun: { status: 'succeeded' } });
      }),
  };
}

const DATED = { notebook: 'load', parameters: { at: '${run.time}' } };
const loaded = ({ fabric }) => ourJobs(fabric).map(({ parameters }) => parameters.at);

test('starts behind a held run show as waiting and folded, and one run does their work', async ({ world }) => {
  const here = await behindHeldRun(world, 'ws-fold', { notebook: 'load' });
  expect((await here.run('schedules')).stdout).toMatch(/WAITING +FOLDED +MISSED\nws-fold +holding, .* UTC +1 +2 +0\n/);
  expect((await here.run('schedules trigger ws-fold')).stdout).toContain(
    `It waits for ${here.held.workflowId}, which is holding.`,
  );

  await here.run('schedules pause ws-fold');
  await here.endHeldRun();
  expect((await here.run('schedules resume ws-fold')).stdout).toMatch(/The start for .* will now run/);
  await here.untilIdle();
  expect(ourJobs(here.fabric).map(({ status }) => status)).toEqual(['Failed', 'Completed']);
});

test('a maintenance window loses no date that was waiting, though the open run ends in it', async ({ world }) => {
  const here = await behindHeldRun(world, 'ws-dated', DATED);
  await here.run('pause --all --wait');
  await here.held.cancel();
  await eventually(async () =>
    expect(await here.state()).toMatchObject({ lastRun: { status: 'waiting' }, waiting: 2 }),
  );
  expect(loaded(here)).toHaveLength(1);

  await here.run('resume --all');
  await here.untilIdle();
  expect(loaded(here)).toEqual(here.times);
});

async function editCron({ chains, chain }) {
  const [change] = await chains.planSchedules([parseChain({ ...chain, schedule: { cron: '0 3 29 2 *' } })]);
  await change.apply();
  return change.action;
}

const PAUSES = {
  mlvchain: ({ client, handle }) => pauseSchedule(client, handle.scheduleId, 'us'),
  ui: ({ handle }) => handle.pause('Back soon'),
  note: ({ handle, times }) =>
    handle.pause(`Paused by "us" at ${times[3]}. Waiting starts: 3, from ${times[1]} to ${times[3]}. Resume it.`),
};

test.for(Object.keys(PAUSES))('starts outlive a pause by %s and an edit of the cron', async (by, { world }) => {
  const here = await behindHeldRun(world, `ws-edit-${by}`, DATED);
  await PAUSES[by](here);
  await here.endHeldRun();
  expect(await editCron(here)).toBe('update');
  expect(await here.state()).toMatchObject({ paused: true, waiting: 3 });

  expect(await resumeSchedule(here.client, here.handle.scheduleId, 'us')).toMatchObject({ madeUp: { count: 3 } });
  await here.untilIdle();
  expect(loaded(here)).toEqual(here.times);
  expect(await resumeSchedule(here.client, here.handle.scheduleId, 'us')).toEqual({});
  expect(await editCron(here)).toBe('keep');
});

test('after a pause and a resume in the UI, the next run has the dropped starts made up', async ({ world }) => {
  const here = await behindHeldRun(world, 'ws-ui', DATED);
  await here.handle.pause();
  await here.endHeldRun();
  await here.handle.unpause();
  await eventually(async () => expect(await here.state()).toMatchObject({ paused: false, waiting: 3 }));

  // In the same second, the trigger would be the last start's run.
  await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(here.times[3]) + 1000));
  await here.handle.trigger('BUFFER_ALL');
  await eventually(() => expect(loaded(here)).toHaveLength(STARTS + 1));
  await here.untilIdle();
  expect(loaded(here).toSpliced(1, 1)).toEqual(here.times);
});

test('a window also holds back a start that was triggered behind the open run', async ({ world }) => {
  const chain = chainOf({ a: {}, b: { dependsOn: 'a' } }, { name: 'ws-next', schedule: { cron: '0 2 29 2 *' } });
  const here = await world({ activities: { chains: [chain] } });
  const { run, start } = terminal(scratch(), envOf(here));
  for (const change of await here.chains.planSchedules([parseChain(chain)])) await change.apply();
  const handle = here.client.schedule.getHandle('mlvchain-ws-next');
  here.fabric.item('b').script(FOREVER);
  await handle.trigger('BUFFER_ONE');
  const job = await here.jobOn('b');
  await eventually(async () => expect(await listSchedules(here.client, here.taskQueue)).toHaveLength(1));
  await run('schedules trigger ws-next');

  const pausing = start('pause --all --wait');
  await pausing.says(/Waiting for/);
  job.finish();
  expect((await pausing.ended).code).toBe(0);
  await eventually(async () => {
    const [{ lastRun }] = await listSchedules(here.client, here.taskQueue);
    expect((await here.chains.getRun(lastRun.workflowId).status()).reasonCode).toBe('maintenance');
  });
  expect(here.fabric.jobs).toHaveLength(2);

  // The run that waits has not taken the chain's turn.
  expect((await here.run('ws-next')).status).toBe('succeeded');
  await run('resume --all');
  await here.jobOn('b', 3);
});

test('starts that still wait at the resume run once', async ({ world }) => {
  const here = await behindHeldRun(world, 'ws-once', DATED);
  for (const command of ['one', 'two']) await pauseSchedule(here.client, 'mlvchain-ws-once', command);
  expect(await here.state()).toMatchObject({ note: expect.stringContaining('"two"'), waiting: 3 });
  expect(await resumeSchedule(here.client, 'mlvchain-ws-once', 'two')).toEqual({});
  await here.held.pause();
  expect((await here.run('retry ws-once a')).stderr).toMatch(/The run is paused.*mlvchain resume mlvchain-ws-once/);
  await here.held.resume();
  await here.untilIdle();
  expect(loaded(here)).toEqual([here.times[0], ...here.times]);
});

test('a resume names the dates that fell in the pause', async ({ world }) => {
  const { chains, client } = await world();
  const chain = chainOf({ a: DATED }, { name: 'ws-gap', schedule: { cron: '0 2 29 2 *' } });
  for (const change of await chains.planSchedules([parseChain(chain)])) await change.apply();
  await client.schedule.getHandle('mlvchain-ws-gap').pause('Paused by "us" at 2020-01-01T00:00:00.000Z.');
  const lines = resumedLines(await resumeSchedule(client, 'mlvchain-ws-gap', 'us'));
  expect(lines).toEqual([expect.stringMatching(/starts from 2020-02-29 02:00:00 UTC to .* will not run.*backfill/)]);
});
