import { expect, onTestFinished } from 'vitest';
import { parseChain } from '../../index.js';
import { dated, daysLoaded, WITH_NOTEBOOK } from '../support/dated.js';
import { receiver, slackTitles } from '../support/receiver.js';
import { scratch } from '../support/scratch.js';
import { envOf, eventually, expectRefusal, terminal } from '../support/terminal.js';
import { FOREVER, test } from '../support/world.js';

const BROKEN = { fail: { errorCode: 'Broken', message: 'It broke.' } };
const today = () => new Date().toISOString().slice(0, 10);

/** Paused, so that it never fires by itself. */
async function applied({ chains, client }, chain) {
  for (const change of await chains.planSchedules([parseChain(chain)])) await change.apply();
  const schedule = client.schedule.getHandle(`mlvchain-${chain.name}`);
  await schedule.pause();
  return schedule;
}

test("Temporal's own backfill gives each run its date and is not late, but a start that was held up is", async ({
  world,
}) => {
  const slack = await receiver(onTestFinished);
  const chain = dated({ name: 'own', schedule: { cron: '0 22 * * *', timeZone: 'UTC' }, dueBy: '23:00' });
  const chains = [chain];
  const here = await world({ emulator: WITH_NOTEBOOK, activities: { chains, slackUrl: slack.url } });
  const schedule = await applied(here, chain);
  expect((await schedule.describe()).policies).toMatchObject({
    overlap: 'BUFFER_ALL',
    catchupWindow: 365 * 86_400_000,
  });
  await schedule.backfill({ start: new Date('2026-01-01'), end: new Date('2026-01-04') });
  await eventually(async () => expect(await here.chains.listRuns({ statuses: ['succeeded'] })).toHaveLength(3));
  expect(daysLoaded(here.fabric)).toEqual(['2026-01-01', '2026-01-02', '2026-01-03']);
  expect(slack.received).toEqual([]);

  await here.worker.stop();
  await schedule.trigger();
  const [{ at: none, workflowId }] = await eventually(async () => {
    const open = await here.chains.listRuns({ statuses: ['running'] });
    expect(open).toHaveLength(1);
    return open;
  });
  const scheduledFor = Date.parse(workflowId.slice(-20));
  chains[0] = { ...chain, dueBy: new Date(scheduledFor + 2000).toISOString().slice(11, 19) };
  await eventually(() => expect(Date.now()).toBeGreaterThan(scheduledFor + 2000));
  await here.addWorker();
  const { at } = await here.chains.getRun(workflowId).result();
  expect([none, Date.parse(at)]).toEqual([undefined, scheduledFor]);
  expect(await slackTitles(here, slack, 2)).toEqual(['own is late', 'own has recovered']);
});

test('a 30-day backfill outlives its terminal and its worker, and lets a scheduled run cut in', async ({ world }) => {
  const chain = dated({ name: 'month', schedule: { cron: '0 2 * * *' } });
  const cwd = scratch({ 'month.json': chain });
  const here = await world({ emulator: { ...WITH_NOTEBOOK, jobMs: 0 }, activities: { chains: cwd } });
  const { start, run, json } = terminal(cwd, envOf(here));
  const schedule = await applied(here, chain);
  const command = 'backfill month --from 2026-04-01 --to 2026-04-30';
  const april = Array.from({ length: 30 }, (_, day) => `2026-04-${String(day + 1).padStart(2, '0')}`);
  here.fabric.item('load').script({}, BROKEN, FOREVER);

  const backfill = start(command);
  await backfill.says('3/30 2026-04-03');
  backfill.child.kill('SIGHUP');
  expect(await backfill.ended).toMatchObject({ code: 3, stderr: expect.stringContaining('The backfill goes on') });
  const job = await here.jobOn('load', 3);
  await schedule.trigger();
  await eventually(async () => expect(await here.chains.listRuns({ statuses: ['waiting'] })).toHaveLength(1));
  await here.worker.stop();
  job.finish();
  await here.addWorker();

  const ended = await run('status mlvchain-month-backfill --watch');
  expect(ended).toMatchObject({ code: 1, stdout: expect.stringContaining('1 day did not succeed: 2026-04-02.') });
  expect(ended.stdout).toContain(`To redo what did not succeed: mlvchain ${command}\n`);
  expect(await json(command)).toMatchObject({ status: 'succeeded' });
  expect(daysLoaded(here.fabric)).toEqual([...april.slice(0, 3), today(), ...april.slice(3), '2026-04-02']);

  const [history, failed, latest] = await Promise.all([
    json('history month'),
    run('runs --status failed --since 1h'),
    json('status month'),
  ]);
  expect(history).toMatchObject({ runs: 32, failed: 1, backfills: 31, steps: { load: { runs: 32, failed: 1 } } });
  expect(latest.at).toContain(today());
  const [, row, end] = failed.stdout.split('\n');
  expect([row, end]).toEqual([expect.stringMatching(/ failed .* month +- +2026-04-02 02:00:00 UTC$/), '']);
  expect(await json(`status ${row.split(' ')[0]}`)).toMatchObject({ status: 'failed' });
}, 240_000);

test('a mistyped command alerts nobody, and doctor tries each destination', async ({ world }) => {
  const [teams, slack] = await Promise.all([202, 404].map((status) => receiver(onTestFinished, status)));
  const here = await world({ activities: { chains: [dated()], teamsUrl: teams.url } });
  const { run } = terminal(scratch({}), {
    ...envOf(here),
    MLVCHAIN_TEAMS_URL: teams.url,
    MLVCHAIN_SLACK_URL: slack.url,
  });
  const typos = ['run tset', 'run tets --detach', 'backfill tset --from 2026-01-01 --to 2026-01-02 --detach'];
  for (const result of await Promise.all(typos.map((line) => run(line))))
    expect(result).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('no chain called') });
  expectRefusal(await run('run test --at 2026-11-31'), 2, /does not exist/);
  expect(teams.received).toEqual([]);

  const { code, stdout } = await run('doctor --send-test-alert');
  expect([code, teams.received.length, slack.received.length]).toEqual([3, 1, 1]);
  expect(stdout).toMatch(/^ok +teams: .*\nfailed +slack: Slack did not take the alert \(404\)/m);
  expect(stdout).not.toContain('secret-path');
});
