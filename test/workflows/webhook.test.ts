import { defaultPayloadConverter } from '@temporalio/common';
import { describe } from 'vitest';
import { alertsWorkflowId } from '../../engine/wire-names.js';
import { unpacked } from '../../runs/packed.js';
import { receiver } from '../support/receiver.js';
import { chainOf, FOREVER, test } from '../support/world.js';

const BROKEN = { fail: { errorCode: 'Broken', message: 'See <!channel> [here](http://example.invalid)\nnow' } };

describe.concurrent('the webhook', () => {
  test('hears of a run that is slow, skipped, holding, failed, degraded or refused, and of no other', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const { received, url: webhookUrl } = await receiver(onTestFinished);
    const { fabric, start, run, jobOn } = await world({ activities: { webhookUrl } });
    await run(chainOf({ a: {} }, { warnAfter: '1h' }));

    fabric.item('b').script(FOREVER, BROKEN);
    const slow = await start(chainOf({ b: {} }, { warnAfter: '100ms', onFailure: 'hold', holdFor: '2s' }));
    const job = await jobOn('b');
    await fabric.waitFor(() => received.length === 1);
    await run(chainOf({ b: {} }, { overlap: 'skip' }));
    job.finish(BROKEN.fail);
    await slow.ended();
    await run(chainOf({ b: { optional: true } }));
    await run('unknown');
    await fabric.waitFor(() => received.length >= 6);

    expect(received.map(({ event }) => event)).toEqual(['slow', 'skipped', 'holding', 'failed', 'degraded', 'failed']);
    expect(received[3]).toMatchObject({
      workflowId: slow.workflowId,
      chain: 'test',
      status: 'failed',
      steps: { b: { jobId: job.id } },
    });
    expect(received[3].text).toMatch(
      /^test failed: 1 failed. Step "b" failed: Broken: .*‹!channel› \[here\] \(http.* now/,
    );
    expect(received[5].text).toMatch(/^unknown failed: This worker has no named chains/);
  });

  test('hears of a job that may still run, even from a run that succeeds', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const { received, url: webhookUrl } = await receiver(onTestFinished);
    const { fabric, client, taskQueue, start, jobOn } = await world({ activities: { webhookUrl } });
    fabric.item('a').script(FOREVER);
    const run = await start(chainOf({ a: {} }, { onFailure: 'hold' }));
    await client.workflow.getHandle(`mlvchain-job/${taskQueue}/${(await jobOn('a')).itemId}`).terminate();
    await fabric.waitFor(() => received.length === 1);
    await run.skipStep('a');
    await run.result();
    await fabric.waitFor(() => received.length >= 2);
    expect(received[1]).toMatchObject({ event: 'unconfirmed', steps: { a: { unconfirmed: true } } });
  });

  test('changes no outcome when it is dead, and its URL stays out of history', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const { received, url: webhookUrl } = await receiver(onTestFinished, 500);
    const { fabric, start, client, taskQueue } = await world({ activities: { webhookUrl } });
    fabric.item('a').script(BROKEN);
    const run = await start(chainOf({ a: { optional: true } }));
    expect((await run.result()).status).toBe('degraded');
    await fabric.waitFor(() => received.length >= 2);
    const { events } = await client.workflow.getHandle(alertsWorkflowId(taskQueue)).fetchHistory();
    const answers = events.flatMap((event) => event.activityTaskCompletedEventAttributes?.result.payloads ?? []);
    const passes = answers.map((payload) => defaultPayloadConverter.fromPayload(payload).value);
    const history = JSON.stringify(passes.map((pass) => [pass, unpacked(pass.state)]));
    expect(history).toContain('The webhook did not take the report (500)');
    expect(history).not.toContain('secret-path');
  });
});
