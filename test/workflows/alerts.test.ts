import { describe } from 'vitest';
import { receiver, slackTitle, teamsTexts } from '../support/receiver.js';
import { chainOf, FOREVER, test } from '../support/world.js';

const BROKEN = { fail: { errorCode: 'Broken', message: 'It broke.' } };
const clockIn = (ms) => new Date(Date.now() + ms).toISOString().slice(11, 19);

describe.concurrent('alerts', () => {
  test('tell of a failed step at once, of the run, and of the first success after it', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const [webhook, teams, slack] = await Promise.all(
      [200, 202, 404].map((status) => receiver(onTestFinished, status)),
    );
    const activities = {
      webhookUrl: webhook.url,
      teamsUrl: teams.url,
      slackUrl: slack.url,
      uiUrl: 'http://127.0.0.1:1/',
    };
    const { fabric, start, run, jobOn, chains } = await world({ activities });
    const chain = chainOf({ a: {}, b: {} });
    fabric.item('a').script(BROKEN);
    fabric.item('b').script(FOREVER);
    const first = await start(chain);
    await fabric.waitFor(() => teams.received.length === 1);
    const reference = `${first.workflowId}/${first.runId}`;
    expect(teamsTexts(teams.received[0])).toEqual(expect.arrayContaining(['Step: a', `mlvchain retry ${reference} a`]));
    (await jobOn('b')).finish();

    expect((await first.ended()).warnings).toEqual(
      ['stepFailed', 'failed'].map(
        (event) =>
          `The "${event}" alert was not delivered. Slack did not take the alert (404). Check MLVCHAIN_SLACK_URL.`,
      ),
    );
    const link = `http://127.0.0.1:1/namespaces/default/workflows/${reference}`;
    expect(webhook.received).toMatchObject([
      { event: 'failed', step: 'a', link, command: `mlvchain rerun ${reference}` },
    ]);
    const history = JSON.stringify(await first.handle.fetchHistory(), (_, value) =>
      value?.type === 'Buffer' ? Buffer.from(value).toString() : value,
    );
    expect(history).not.toContain('secret-path');

    await run(chainOf({ c: {} }, { name: 'other' }));
    await run({ rerunFrom: reference });
    await fabric.waitFor(async () => (await chains.listRuns({ statuses: ['succeeded'] })).length === 2);
    await run(chain);
    expect(slack.received.map(slackTitle)).toEqual(['test has a failed step', 'test failed', 'test has recovered']);
  });

  test('leave a failed step to the alert of a run that holds, and do not wait for a dead destination', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const [dead, slack] = await Promise.all([null, 200].map((status) => receiver(onTestFinished, status)));
    const { fabric, start } = await world({ activities: { teamsUrl: dead.url, slackUrl: slack.url } });
    fabric.item('a').script(BROKEN);
    const run = await start(chainOf({ a: {} }, { onFailure: 'hold' }));
    await fabric.waitFor(() => slack.received.length === 1);
    await run.retryStep('a');
    await fabric.waitFor(() => slack.received.length === 2);
    expect(slack.received.map(slackTitle)).toEqual(['test is holding for an operator', 'test has recovered']);
    expect((await run.status()).warnings).toBeUndefined();
    dead.close();
    const { status, warnings } = await run.result();
    expect([status, ...warnings.sort()]).toEqual(
      [/^succeeded$/, /holding/, /recovered/].map((text) => expect.stringMatching(text)),
    );
  });

  test("do not call a watch's chain recovered while a skipped step is behind", async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const slack = await receiver(onTestFinished, 200);
    const { fabric, start, run, chains } = await world({ activities: { slackUrl: slack.url } });
    const request = chainOf({ a: {} }, { onFailure: 'hold' });
    const asWatch = { memo: { mlvchainTrigger: 'watch' } };
    fabric.item('a').script(BROKEN);
    const held = await start(request, asWatch);
    await fabric.waitFor(() => slack.received.length === 1);
    await held.skipStep('a');
    await held.result();
    expect(slack.received).toHaveLength(1);
    await fabric.waitFor(async () => (await chains.listRuns({ statuses: ['succeeded'] })).length === 1);
    await run(request, asWatch);
    expect(slack.received.map(slackTitle)).toEqual(['test is holding for an operator', 'test has recovered']);
  });

  test('say recovered once, and not for a part of the chain or for another target', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const slack = await receiver(onTestFinished, 200);
    const { fabric, run } = await world({ activities: { slackUrl: slack.url } });
    const chain = chainOf({ a: {}, b: {} }, { vars: { n: 0 }, targets: { dev: { n: 1 }, prod: { n: 2 } } });
    fabric.item('a').script(BROKEN);
    await run({ chain, target: 'prod', select: 'a' });
    await Promise.all([run({ chain, target: 'prod', select: 'b' }), run({ chain, target: 'dev' })]);
    expect(slack.received).toHaveLength(1);
    for (const _ of ['recovers', 'is no news']) await run({ chain, target: 'prod' });
    expect(slack.received.map(slackTitle)).toEqual(['test (prod) failed', 'test (prod) has recovered']);
  });

  test('tell of a run that is late, or will be, but not of an old day', async ({ world, expect, onTestFinished }) => {
    const { url, received } = await receiver(onTestFinished);
    const { fabric, start, run, chains } = await world({ activities: { webhookUrl: url } });
    expect((await run({ chain: chainOf({ c: {} }, { dueBy: '06:00' }), at: '2020-01-01' })).dueAt).toBeUndefined();

    fabric.item('a').script(FOREVER);
    fabric.item('b').script(FOREVER);
    fabric.item('b').addHistory([7_200_000]);
    const runs = await Promise.all([
      start(chainOf({ a: {} }, { name: 'due', dueBy: clockIn(4000) })),
      start(chainOf({ b: {} }, { name: 'long', dueBy: clockIn(3_600_000) })),
    ]);
    await fabric.waitFor(() => received.length === 2);
    const byChain = Object.fromEntries(received.map((body) => [body.chain, body]));
    expect(byChain).toMatchObject({
      due: { event: 'late', text: expect.stringMatching(/^Due by [^,]*: due is running/) },
      long: { event: 'late', text: expect.stringMatching(/^Due by .*, and expected to end/) },
    });
    expect(await chains.history('due')).toMatchObject({ runs: 1, open: 1, deadlines: 1, late: 1 });
    await Promise.all(runs.map((some) => some.cancel().then(some.ended)));
    expect(received).toHaveLength(2);
  });
});
