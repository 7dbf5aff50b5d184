import { describe } from 'vitest';
import { receiver, slackTitle, slackTitles, teamsTexts } from '../support/receiver.js';
import { chainOf, FOREVER, test } from '../support/world.js';

const BROKEN = { fail: { errorCode: 'Broken', message: 'It broke.' } };
const clockIn = (ms) => new Date(Date.now() + ms).toISOString().slice(11, 19);

describe.concurrent('alerts', () => {
  test('tell a chat of a failed step at once, the webhook of the run, and of the first success after it', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const [webhook, teams, slack] = await Promise.all(
      [200, 202, 200].map((status) => receiver(onTestFinished, status)),
    );
    const activities = {
      webhookUrl: webhook.url,
      teamsUrl: teams.url,
      slackUrl: slack.url,
      uiUrl: 'http://127.0.0.1:1/',
    };
    const { fabric, start, run, jobOn } = await world({ activities });
    const chain = chainOf({ a: {}, b: {} });
    fabric.item('a').script(BROKEN);
    fabric.item('b').script(FOREVER);
    const first = await start(chain);
    await fabric.waitFor(() => teams.received.length === 1);
    const reference = `${first.workflowId}/${first.runId}`;
    expect(teamsTexts(teams.received[0])).toEqual(expect.arrayContaining(['Step: a', `mlvchain retry ${reference} a`]));
    (await jobOn('b')).finish();

    await first.ended();
    await fabric.waitFor(() => webhook.received.length === 1);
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
    await run(chain);
    // Alerts keep their order, so no other was sent before this one.
    await run(chainOf({ nowhere: {} }, { name: 'last' }));
    expect(await slackTitles({ fabric }, slack, 3)).toEqual([
      'test has a failed step',
      'test has recovered',
      'last failed',
    ]);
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
    expect((await run.result()).status).toBe('succeeded');
  });

  test("do not call a watch's chain recovered while a skipped step is behind", async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const slack = await receiver(onTestFinished, 200);
    const { fabric, start, run } = await world({ activities: { slackUrl: slack.url } });
    const request = chainOf({ a: {} }, { onFailure: 'hold' });
    const asWatch = { memo: { mlvchainTrigger: 'watch' } };
    fabric.item('a').script(BROKEN);
    const held = await start(request, asWatch);
    await fabric.waitFor(() => slack.received.length === 1);
    await held.skipStep('a');
    await held.result();
    await run(chainOf({ nowhere: {} }, { name: 'between' }));
    await slackTitles({ fabric }, slack, 2);
    await run(request, asWatch);
    expect(await slackTitles({ fabric }, slack, 3)).toEqual([
      'test is holding for an operator',
      'between failed',
      'test has recovered',
    ]);
  });

  test('say recovered once, and not for a part of the chain or for another target', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const slack = await receiver(onTestFinished, 200);
    const { fabric, run } = await world({ activities: { slackUrl: slack.url } });
    const chain = chainOf(
      { a: { lakehouse: `\${lake}` }, b: {} },
      { vars: { lake: 'a' }, targets: { dev: { lake: 'c' }, prod: { lake: 'a' } } },
    );
    fabric.item('a').script(BROKEN);
    await run({ chain, target: 'prod', select: 'a' });
    await Promise.all([run({ chain, target: 'prod', select: 'b' }), run({ chain, target: 'dev' })]);
    await run(chainOf({ nowhere: {} }, { name: 'between' }));
    await slackTitles({ fabric }, slack, 2);
    for (const _ of ['recovers', 'is no news']) await run({ chain, target: 'prod' });
    await run(chainOf({ nowhere: {} }, { name: 'last' }));
    expect(await slackTitles({ fabric }, slack, 4)).toEqual([
      'test (prod) failed',
      'between failed',
      'test (prod) has recovered',
      'last failed',
    ]);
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
