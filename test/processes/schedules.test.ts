import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ChainClient } from '../../client/index.js';
import { parseChain } from '../../index.js';
import { scratch, write } from '../support/scratch.js';
import { envOf, eventually, expectRefusal, terminal } from '../support/terminal.js';
import { chainOf, test } from '../support/world.js';

// On a leap day, so that none fires by itself.
const RARELY = '0 2 29 2 *';
const scheduled = (name, rest = {}) => chainOf({ a: {} }, { name, schedule: { cron: RARELY }, ...rest });
const actions = (changes) => Object.fromEntries(changes.map(({ scheduleId, action }) => [scheduleId, action]));

async function listed({ client }, prefix) {
  const ids = [];
  for await (const { scheduleId } of client.schedule.list()) ids.push(scheduleId);
  return ids.filter((id) => id.startsWith(prefix)).sort();
}

test('apply creates, keeps, updates and prunes, and a schedule starts its chain by name', async ({ world }) => {
  const cwd = scratch({ 'x.json': scheduled('ap-x', { targets: { prod: {} } }), 'y.json': scheduled('ap-y') });
  const here = await world({ activities: { chains: cwd } });
  const { run, json } = terminal(cwd, { ...envOf(here), MLVCHAIN_CHAINS: '.', MLVCHAIN_TARGET: 'prod' });
  const x = here.client.schedule.getHandle('mlvchain-ap-x-prod');

  expect((await run('apply --dry-run')).stdout).toMatch(
    /^create +mlvchain-ap-x-prod\n.*UTC: \w+ \d+-02-29 02:00, .*nothing was changed.\n$/s,
  );
  await expect(x.describe()).rejects.toThrow();
  expect(await json('apply')).toMatchObject(
    [0, 1].map(() => ({ action: 'create', applied: true, nextStarts: { length: 3 } })),
  );
  expect((await x.describe()).policies.catchupWindow).toBe(3_600_000);

  await x.trigger();
  await eventually(async () => expect(await here.chains.listRuns()).toMatchObject([{ status: 'succeeded' }]));
  const [second, report] = await Promise.all([run('apply'), json('status ap-x')]);
  expect(second.stdout).toMatch(/Nothing to change.\n$/);
  expect(report).toMatchObject({ chain: 'ap-x', target: 'prod', status: 'succeeded' });

  await x.pause();
  const schedule = { cron: '30 3 29 2 *', timeZone: 'europe/london' };
  write(cwd, { 'x.json': scheduled('ap-x', { targets: { prod: {} }, schedule }) });
  rmSync(join(cwd, 'y.json'));
  await eventually(async () => expect(await listed(here, 'mlvchain-ap-')).toHaveLength(2));
  expect((await run('apply')).stdout).toMatch(/^update +mlvchain-ap-x-prod \(stays paused\).*stale +mlvchain-ap-y/s);
  expect(await x.describe()).toMatchObject({ state: { paused: true }, spec: { timezone: 'Europe/London' } });

  write(cwd, { 'broken.yaml': 'name: [' });
  expect(await run('apply --prune')).toMatchObject({ code: 2, stderr: expect.stringContaining('broken.yaml:1') });
  rmSync(join(cwd, 'broken.yaml'));
  expect(actions(await json('apply --prune'))).toEqual({ 'mlvchain-ap-x-prod': 'keep', 'mlvchain-ap-y': 'remove' });
  await expect(here.client.schedule.getHandle('mlvchain-ap-y').describe()).rejects.toThrow();
});

test("a chain that takes an included chain's target is not applied beside its schedule without one", async ({
  world,
}) => {
  const here = await world();
  const outer = { name: 'in-outer', schedule: { cron: RARELY }, steps: { inner: { chain: 'in-inner' } } };
  const cwd = scratch({
    'outer.json': outer,
    'inner.json': chainOf({ a: {} }, { name: 'in-inner', targets: { prod: {} } }),
  });
  const { run } = terminal(cwd, { ...envOf(here), MLVCHAIN_CHAINS: cwd });
  expect((await run('apply')).code).toBe(0);
  expectRefusal(await run('apply --target prod'), 2, /would run twice. Delete the schedule "mlvchain-in-outer"/);
  await here.client.schedule.getHandle('mlvchain-in-outer').delete();
  expect((await run('apply --target prod')).stdout).toContain('mlvchain-in-outer-prod');
});

test("pruning spares other targets', other queues' and other people's schedules", async ({ world }) => {
  const here = await world();
  const parsed = (name, target) => parseChain(scheduled(name, { targets: { dev: {}, prod: {} } }), { target });
  const elsewhere = new ChainClient(here.client, { taskQueue: 'elsewhere' });
  const changes = [
    ...(await here.chains.planSchedules([parsed('pr-a', 'dev'), parsed('pr-a', 'prod'), parsed('pr-a')])),
    ...(await elsewhere.planSchedules([parsed('pr-b', 'prod')])),
  ];
  for (const change of changes) await change.apply();
  const action = { type: 'startWorkflow', workflowType: 'theirs', taskQueue: here.taskQueue } as const;
  await here.client.schedule.create({ scheduleId: 'mlvchain-pr-c-prod', spec: {}, action });
  await eventually(async () => expect(await listed(here, 'mlvchain-pr-')).toHaveLength(5));

  const unscheduled = { chain: { ...parsed('pr-a').chain, schedule: undefined }, target: 'prod' };
  const pruning = await here.chains.planSchedules([unscheduled], { target: 'prod' });
  expect(actions(pruning)).toEqual({ 'mlvchain-pr-a-prod': 'remove' });
  await expect(here.chains.planSchedules([parsed('pr-c', 'prod')])).rejects.toThrow('was not made by mlvchain');
});

test('a chain leaves alone the schedule and runs of another whose name and target spell its id', async ({ world }) => {
  const cwd = scratch({ 'x.json': scheduled('twin', { targets: { prod: {} } }) });
  const here = await world({ activities: { chains: cwd } });
  const onProd = parseChain(scheduled('twin', { targets: { prod: {} } }), { target: 'prod' });
  for (const change of await here.chains.planSchedules([onProd])) await change.apply();

  const { chain } = parseChain(scheduled('twin-prod'));
  await expect(here.chains.planSchedules([{ chain }])).rejects.toThrow('belongs to another chain');
  expect(await here.chains.planSchedules([{ chain: { ...chain, schedule: undefined } }])).toEqual([]);

  await here.client.schedule.getHandle('mlvchain-twin-prod').trigger();
  await eventually(async () => expect(await here.chains.listRuns()).toMatchObject([{ status: 'succeeded' }]));
  expectRefusal(await terminal(cwd, envOf(here)).run('status twin-prod'), 2, /There is no run "twin-prod"/);
});

test('Temporal takes each form of cron that a chain may have, and a second plan keeps it', async ({ world }) => {
  const { chains, client } = await world();
  const crons = [
    '@yearly',
    '*/15 1-3,22 29 FEB *',
    '0 2 29 2 mon-FRI',
    '5/10 0 29 2 7',
    '0 0 13 * FRI',
    '0 22-23,0-2 29 2 6-7',
  ];
  const all = crons.map((cron, index) => parseChain(scheduled(`cron-${index}`, { schedule: { cron } })));
  for (const change of await chains.planSchedules(all)) await change.apply();
  expect((await chains.planSchedules(all)).map(({ action }) => action)).toEqual(crons.map(() => 'keep'));
  const [next] = (await client.schedule.getHandle('mlvchain-cron-4').describe()).info.nextActionTimes;
  expect([next.getUTCDate(), next.getUTCDay()]).toEqual([13, 5]);
});
