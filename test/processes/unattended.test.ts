// A worker as a monitor and a browser see it, and the command beside it.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import getPort from 'get-port';
import { request } from 'undici';
import { expect, onTestFinished } from 'vitest';
import { localFolder } from '../support/local-folder.js';
import { receiver, slackTitle } from '../support/receiver.js';
import { envOf, eventually, terminal } from '../support/terminal.js';
import { test } from '../support/world.js';
import { currentShop } from '../workflows/shop.js';

test('a worker serves the page, its health and its metrics, and the command agrees', async ({ world }) => {
  const here = await currentShop(world, { views: { 'gold.dbo.daily': { targetLag: '10m', owner: 'sales' } } });
  await here.worker.stop();
  here.fabric
    .item('raw')
    .table('dbo.orders')
    .commit({ at: Date.now() - 11 * 60_000 });
  const beats = [];
  const monitor = createServer(({ url }, response) => response.end(String(beats.push(url)))).listen(0, '127.0.0.1');
  await once(monitor, 'listening');
  onTestFinished(() => void monitor.close());
  const [port, metricsPort] = [await getPort(), await getPort()];
  const cli = terminal(dirname(here.file), { ...envOf(here), MLVCHAIN_CHAINS: '.' });
  const worker = cli.start('worker', {
    MLVCHAIN_STATUS_PORT: `${port}`,
    MLVCHAIN_METRICS_PORT: `${metricsPort}`,
    MLVCHAIN_HEARTBEAT_URL: `http://127.0.0.1:${monitor.address().port}/secret-beat`,
  });
  const page = `http://127.0.0.1:${port}`;
  await worker.says(page);
  await eventually(() => expect(beats).toContain('/secret-beat'));
  expect((await fetch(`${page}/healthz`)).status).toBe(200);

  // This worker has run nothing, so they come from the records.
  const scrape = async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
  await eventually(async () => expect(await scrape()).toMatch(/^mlvchain_checked_timestamp_seconds\{.*\} 1\d{9}/m));
  for (const line of [
    /^mlvchain_output_state\{.*output="gold.dbo.daily".*owner="sales".*state="late".*taskQueue=.*\} 1$/m,
    /^mlvchain_output_target_lag_seconds\{.*\} 600$/m,
    /^mlvchain_output_lag_seconds\{.*\} [67]\d\d$/m,
    /^mlvchain_attention\{.*\} 1$/m,
  ])
    expect(await scrape()).toMatch(line);

  const states = ({ views }) => views.map(({ name, state }) => [name, state]);
  expect(states(await cli.json('freshness', 1))).toEqual(states(await (await fetch(`${page}/api/freshness`)).json()));
  const { stdout } = await cli.run('freshness gold.dbo.daily');
  expect(stdout).toContain('Up to the cause: gold.dbo.daily <- silver.dbo.sales <- silver.dbo.orders');

  const { jobTime } = await cli.json('history test');
  expect(jobTime.map(({ item, owner }) => `${item} ${owner ?? '-'}`).sort()).toEqual([
    'gold -',
    'gold sales',
    'silver -',
  ]);
  expect((await cli.run('doctor .')).stdout).toMatch(
    /owner sales.*no destination of its own.*MLVCHAIN_TEAMS_URL_SALES/,
  );

  const readings = () => here.fabric.calls.filter(({ operation }) => operation === 'headFile').length;
  const before = readings();
  const replies = await Promise.all(Array.from({ length: 100 }, () => fetch(page)));
  await fetch(`${page}/api/freshness`);
  expect(readings() - before).toBeLessThan(25);
  expect(replies[0].headers.get('content-security-policy')).toContain("default-src 'none'");
  expect((await request(page, { headers: { host: 'other.example' } })).statusCode).toBe(403);
  expect((await fetch(page, { method: 'POST' })).status).toBe(404);

  here.fabric.expireTokens();
  await eventually(async () => expect(await (await fetch(`${page}/healthz`)).text()).toContain('no valid token'));
  expect(worker.output.stderr).not.toContain('secret-beat');
});

test('a local run delivers its alert before it exits', async () => {
  const { fabric, run } = await localFolder();
  const slack = Object.assign(await receiver(onTestFinished, 429), { headers: { 'Retry-After': 3 } });
  fabric.item('a').script({ fail: { errorCode: 'Broken' } });
  const ending = run('run c.json --local', { MLVCHAIN_SLACK_URL: slack.url });
  await eventually(() => expect(slack.received).toHaveLength(1));
  slack.status = 200;
  expect([(await ending).code, ...slack.received.map(slackTitle)]).toEqual([1, 'test failed', 'test failed']);
});

test('a chain with no runs is no mistake', async () => {
  const { run } = await localFolder();
  const status = (name) => run(`status ${name} --local`, { MLVCHAIN_CHAINS: '.' });
  expect([(await status('test')).code, (await status('tset')).code]).toEqual([0, 2]);
});
