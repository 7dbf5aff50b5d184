import { expect } from 'vitest';
import { eventually } from '../support/terminal.js';
import { callsTo, FOREVER, openWorkflows, ourJobs, test } from '../support/world.js';
import { RELEASES } from './release.js';
import { chain, NEVER, openStage } from './stage.js';

const BROKEN = { fail: { errorCode: 'MLV_SELECTED_NOT_FOUND' } };
const SITUATIONS = ['polling', 'lost', 'holding', 'paused', 'turn', 'sharing', 'syncing', 'scheduled', 'failed'];
const SETTINGS = {
  syncing: { step: { syncSqlEndpoint: true } },
  holding: { onFailure: 'hold' },
  sharing: { overlap: 'allow' },
  scheduled: { schedule: NEVER },
};

/** The chain refreshes the lakehouse of its name, then another, whose step only today's worker can have started. */
function chainFor(name) {
  const { step, ...settings } = SETTINGS[name] ?? {};
  const steps = { first: { lakehouse: name, ...step }, next: { lakehouse: `after-${name}`, dependsOn: 'first' } };
  return chain(name, steps, settings);
}

test.for(RELEASES)(
  "runs that $version left open finish on today's worker, with no second job",
  async (release, { world }) => {
    const lakehouses = SITUATIONS.flatMap((name) => [name, `after-${name}`]);
    const { fabric, client, chains, start, jobOn, released, today, upgrade } = await openStage(world, release, {
      chains: SITUATIONS.map(chainFor),
      emulator: { workspaces: { Sales: { lakehouses } } },
      env: { FABRIC_REQUEST_TIMEOUT: '5s' },
    });

    for (const name of ['polling', 'paused', 'turn', 'sharing', 'scheduled']) fabric.item(name).script(FOREVER);
    for (const name of ['holding', 'after-failed']) fabric.item(name).script(BROKEN);
    const syncGoesOn = fabric.fault({
      on: 'getOperation',
      times: Number.POSITIVE_INFINITY,
      reply: { status: 200, body: { status: 'Running' } },
    });
    const inTheWay = fabric.item('sharing').startJob(FOREVER);

    expect(await released.run('run polling --detach')).toMatchObject({ code: 0 });
    expect(await released.run('apply')).toMatchObject({ code: 0 });
    const schedule = client.schedule.getHandle('mlvchain-scheduled');
    await schedule.trigger();
    const [holding, paused, turn, syncing, failed, ...sharing] = await Promise.all(
      ['holding', 'paused', 'turn', 'syncing', 'failed', 'sharing', 'sharing'].map((name) => start(name)),
    );
    await Promise.all(['polling', 'paused', 'turn', 'scheduled'].map((name) => jobOn(name)));
    await holding.until(({ status }) => status === 'holding');
    await paused.pause();
    (await jobOn('paused')).finish();
    await paused.until(({ steps }) => steps.first.status === 'succeeded');
    const waitingForTurn = await start('turn');
    await waitingForTurn.until(({ status }) => status === 'waiting');
    for (const run of sharing) await run.until(({ steps }) => steps.first?.status === 'waiting');
    inTheWay.finish();
    await jobOn('sharing');
    await fabric.waitFor(() => syncGoesOn.hits > 1);
    expect((await failed.ended()).status).toBe('failed');

    fabric.fault({ on: 'startJob', item: 'lost', after: true, hang: 'headers' });
    const lost = await start('lost');
    await jobOn('lost');

    const newWorker = await upgrade('SIGKILL');
    const newcomer = await start('polling');
    await newcomer.until(({ status }) => status === 'waiting');
    expect(await today.run(`retry ${holding.workflowId} first`)).toMatchObject({ code: 0 });
    expect(await today.run(`resume ${paused.workflowId}`)).toMatchObject({ code: 0 });
    expect(await today.json('status scheduled')).toMatchObject({ status: 'running' });
    expect(await today.json('apply')).toMatchObject([{ action: 'keep' }]);
    const [{ action }] = (await schedule.describe()).info.recentActions;
    const [polling, scheduled] = ['mlvchain-polling', action.workflow.workflowId].map((id) => chains.getRun(id));
    syncGoesOn.remove();
    for (const name of ['polling', 'turn', 'sharing', 'scheduled']) (await jobOn(name)).finish();

    const open = { polling, lost, holding, paused, turn, waitingForTurn, syncing, scheduled, newcomer, ...sharing };
    const reports = {};
    for (const [name, run] of Object.entries(open)) reports[name] = await run.result();
    for (const [name, { status }] of Object.entries(reports)) expect(status, name).toBe('succeeded');
    expect(reports.lost.steps.first.adopted).toBe(true);
    expect([reports[0], reports[1]].filter(({ steps }) => steps.first.shared)).toHaveLength(1);
    expect(Date.parse(reports.newcomer.steps.first.startedAt)).toBeGreaterThan(Date.parse(reports.polling.endedAt));
    expect(callsTo(fabric, 'syncSqlEndpoint')).toHaveLength(1);
    const rerun = await today.json(`run failed --rerun-from ${failed.workflowId}`);
    expect(rerun.steps).toMatchObject({ first: { carriedFrom: {} }, next: { status: 'succeeded' } });

    // Two are those of a second run, or of a retry.
    expect(Object.fromEntries(SITUATIONS.map((name) => [name, ourJobs(fabric.item(name)).length]))).toEqual({
      ...{ lost: 1, paused: 1, sharing: 1, syncing: 1, scheduled: 1, failed: 1 },
      ...{ polling: 2, holding: 2, turn: 2 },
    });
    await schedule.trigger();
    await jobOn('after-scheduled', 2);
    await eventually(async () => expect(await openWorkflows(client)).toEqual([]));
    expect(newWorker.output.stderr).not.toMatch(/nondeterminism/i);
  },
);
