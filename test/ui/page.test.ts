// The status page of the retail example, in Chromium. With SCREENSHOTS set, it makes the README's picture.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { tenantFor } from '../../cli/fabric/emulated-tenant.js';
import { startEmulator } from '../../emulator/index.js';
import { loadChainFile } from '../../planning/chain-file.js';
import { scratch } from '../support/scratch.js';
import { terminal } from '../support/terminal.js';
import { launchBrowser, openPage } from './browser.js';
import { screenshot } from './operator.js';

const MESSAGE = 'The column amount is now array<string>.';

async function troubledRetail() {
  const folder = scratch({});
  cpSync(new URL('../../examples/retail', import.meta.url), folder, { recursive: true });
  const file = join(folder, 'retail.yaml');
  writeFileSync(file, stringify({ ...parse(readFileSync(file, 'utf8')), defaults: { poll: { min: '250ms' } } }));
  const workspaces = tenantFor([(await loadChainFile(file)).chain]);
  const fabric = await startEmulator({ workspaces, jobMs: 300, retryAfterSeconds: 0 });
  onTestFinished(() => fabric.close());
  const cli = terminal(folder, { ...fabric.env, MLVCHAIN_CHAINS: '.', FABRIC_REQUESTS_PER_MINUTE: '10000' });
  const worker = cli.start('worker --local');
  await worker.says(/status page/i);
  await cli.json('run retail --local');
  const landing = fabric.item('lh_landing');
  landing.table('erp.payments').commit({ at: Date.now() - 3 * 3_600_000 });
  const fail = { errorCode: 'MLV_SCHEMA_MISMATCH', message: MESSAGE };
  fabric.item('lh_silver').always({ views: [{ name: 'silver.payments', fail }] });
  await cli.json('run retail --local', 1);
  landing.table('erp.stores').commit({ at: Date.now() - 41 * 60_000 });
  return { worker, url: /status page.*?(http:[^\s",]+)/i.exec(worker.output.stderr)[1] };
}

test('the page leads from what needs attention to its cause, and says when it is out of date', async () => {
  const { url, worker } = await troubledRetail();
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await openPage(browser);
  const errors = [];
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on('pageerror', (error) => errors.push(error.message));
  const look = (name) =>
    process.env.SCREENSHOTS_TO &&
    page.screenshot({ path: join(process.env.SCREENSHOTS_TO, `${name}.png`), fullPage: true });
  const names = () => page.locator('.rows tbody th').allTextContents();

  await page.goto(url);
  await page
    .getByText(MESSAGE)
    .waitFor()
    .finally(() => look('front'));
  expect((await names())[0]).toBe('lh_silver.silver.payments');
  await screenshot('page', page.locator('header'), page.locator('.rows tbody tr').nth(7));
  await page.getByRole('navigation', { name: 'States' }).getByRole('link', { name: 'late' }).click();
  await page.waitForURL(/state=late/);
  expect(await names()).toEqual(['lh_sales.gold.dim_store', 'retail/sales-report']);

  await page.goto(url);
  await page.getByLabel('Owner').selectOption('finance');
  await page.waitForURL(/owner=finance/);
  await page.getByLabel('Search').fill('gold.ledger');
  await page.keyboard.press('Enter');
  await page.waitForURL(/q=gold.ledger/);
  await page.getByRole('link', { name: 'lh_finance.gold.ledger' }).press('Enter');
  await page.getByRole('heading', { name: 'Up to the cause' }).waitFor();
  expect(await page.locator('.path a').last().textContent()).toBe('lh_silver.silver.payments');
  expect(await names()).toContain('retail/month-end');
  await look('view');
  await page.getByRole('link', { name: 'Show in the graph' }).click();
  await page.locator('.box.chosen').waitFor();
  await page.getByRole('link', { name: 'Show all' }).click();
  await page.waitForURL(/graph$/);
  expect(await page.locator('.box').count()).toBe(32);
  await look('graph');
  await page.getByRole('link', { name: 'Job time' }).click();
  await page.getByText('lh_silver').first().waitFor();
  await look('time');

  await page.setViewportSize({ width: 375, height: 800 });
  await page.emulateMedia({ colorScheme: 'dark' });
  await page.goto(`${url}/?state=blocked`);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(375);
  await look('phone');
  expect(errors).toEqual([]);
  worker.child.kill();
  await page.getByText('The worker does not answer').waitFor();
});
