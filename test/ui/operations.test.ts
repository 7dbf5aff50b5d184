import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from 'vitest';
import { eventually } from '../support/terminal.js';
import { launchBrowser, openPage } from './browser.js';
import {
  barLabels,
  bars,
  detailsOnce,
  markdownPane,
  openTab,
  openWorkflow,
  PATIENTLY,
  resetToStart,
  screenshot,
  sendUpdate,
  showOnlyChildWorkflows,
  startChain,
  untilStatus,
} from './operator.js';
import { openStage, type Stage } from './stage.js';

const defaults = { poll: { min: '250ms', max: '500ms' } };
const NEEDS_SOMEONE = 'ExecutionStatus = "Running" AND MlvchainStatus IN ("holding", "paused")';

let stage: Stage;
let browser: Browser;
let page: Page;

beforeAll(async () => {
  browser = await launchBrowser();
  stage = await openStage();
});
afterAll(() => Promise.all([browser?.close(), stage?.close()]));
beforeEach(async () => {
  page = await openPage(browser);
});
afterEach(() => page?.context().close());

const linksIn = async (pane: Locator): Promise<(string | null)[]> =>
  Promise.all((await pane.locator('a').all()).map((link) => link.getAttribute('href')));

test('an operator starts a chain by name, reads why it holds, and repairs it', async () => {
  const { fabric } = stage;
  const lakehouses = ['lh_bronze', 'lh_finance', 'lh_silver', 'lh_gold'];
  fabric.addWorkspace('Sales', { lakehouses, semanticModels: ['Revenue'] });
  await stage.addChain({
    name: 'nightly-sales',
    workspace: 'Sales',
    onFailure: 'hold',
    defaults,
    steps: {
      bronze: { lakehouse: 'lh_bronze' },
      finance: { lakehouse: 'lh_finance' },
      silver: { lakehouse: 'lh_silver', dependsOn: 'bronze' },
      gold: { lakehouse: 'lh_gold', dependsOn: ['silver', 'finance'] },
      report: { semanticModel: 'Revenue', dependsOn: 'gold' },
    },
  });
  const silver = fabric.item('lh_silver');
  const message = 'Constraint positive_amount failed on dbo.orders for 12 rows.';
  silver.script({ durationMs: Number.POSITIVE_INFINITY });
  const inTheWay = fabric.item('lh_finance').startJob({ durationMs: Number.POSITIVE_INFINITY });
  fabric.fault({ on: 'startJob', item: 'lh_bronze', reply: { status: 429, headers: { 'Retry-After': 2 } } });

  await startChain(page, stage.formUrl, 'nightly-sales', 'mlvchain-nightly-sales-manual');
  const running = await (await detailsOnce(page, /silver +running +since \d\d:\d\d/)).innerText();
  expect(running).toMatch(/bronze +succeeded +\d+ s/);
  expect(running).toMatch(/finance +waiting +since \S+\s+a job from Fabric's own schedule is\s+running/);
  expect(running).toMatch(/gold +pending\s+after silver/);

  inTheWay.finish();
  (await fabric.waitFor(() => silver.jobs[0])).finish({ errorCode: 'MLV_COLUMN_DQ_CHECK_FAILED', message });
  const details = await detailsOnce(page, /nightly-sales holding/);
  const held = (await details.innerText()).replace(/\s+/g, ' ');
  expect(held).toContain('gold blocked "silver" did not succeed.');
  expect(held).toContain(
    `silver failed. MLV_COLUMN_DQ_CHECK_FAILED: The job on lakehouse "lh_silver" failed: ${message}`,
  );
  expect(await linksIn(details)).toContain(
    `https://app.fabric.microsoft.com/groups/${silver.workspaceId}/lakehouses/${silver.id}`,
  );
  const clipped = await details.locator('pre').evaluate((block) => block.scrollWidth - block.clientWidth);
  expect(clipped).toBe(0);
  await screenshot(
    'details',
    page.getByRole('heading', { name: 'Current Details' }).locator('../..'),
    page.locator('iframe'),
  );

  // The repair follows the hint to the letter, so the hint cannot drift from the UI's menus.
  const [, menus = '', data = ''] = /To repair: (.+?), retryStep or skipStep, with the data (".+?")/.exec(held) ?? [];
  const path = menus.split(' > ');
  await openTab(page, 'Timeline');
  await bars(page).filter({ hasText: 'holding for an operator: see the User Metadata tab' }).waitFor();

  const refused = await sendUpdate(page, path, 'retryStep', 'gold');
  expect((await refused.getByRole('alert').innerText()).trim()).toBe('"gold" is blocked. Retry "silver" to free it.');
  await screenshot('refusal', refused);
  await refused.getByRole('button', { name: 'Cancel' }).last().click();
  expect(fabric.item('lh_gold').jobs).toEqual([]);
  await untilStatus(page, 'Running');

  await (await sendUpdate(page, path, 'retryStep', JSON.parse(data))).waitFor({ state: 'hidden' });
  await untilStatus(page, 'Completed');
  expect(silver.jobs.map(({ status }) => status)).toEqual(['Failed', 'Completed']);
  await showOnlyChildWorkflows(page);
  const steps = async (): Promise<string[]> => (await barLabels(page)).filter((text) => !text.startsWith('(')).sort();
  await expect.poll(steps, PATIENTLY).toEqual(['bronze', 'finance', 'gold', 'report', 'silver', 'silver']);
  await page.getByRole('button', { name: 'Descending' }).click();
  await screenshot(
    'timeline',
    page.getByRole('heading', { name: 'Timeline' }),
    page.locator('svg', { hasText: 'bronze' }).locator('..'),
  );
  expect(await (await detailsOnce(page, /nightly-sales succeeded/)).innerText()).toMatch(/silver .+\s+2 attempts/);

  await openWorkflow(page, `mlvchain-job/mlvchain/${fabric.item('lh_bronze').id}`);
  await expect
    .poll(() => barLabels(page), PATIENTLY)
    .toEqual(expect.arrayContaining(['throttled: Fabric asked to wait 2 s', 'mlvchainStartJob • Start the job']));
});

test('text from Fabric and from a chain file stays text', async () => {
  const { fabric } = stage;
  const link = 'http://127.0.0.1:1/x';
  const names = [
    '<h1>big</h1> <img src=x>',
    `a](${link}) [b](${link})`,
    `\` **c** ${link} \``,
    '```',
    '~~~ mailto:a@b.c',
  ];
  const message = `\\\n\`\`\`\n\n<h1>Session expired</h1>\n\n[Sign in](${link}) ![](${link}) <script>alert(1)</script>`;
  fabric.addWorkspace('Hostile', { lakehouses: names.map((_, index) => `lh${index}`) });
  fabric.item('lh0').script({ fail: { errorCode: '`<i>code</i>`', message } });
  const steps = Object.fromEntries(names.map((name, index) => [name, { lakehouse: `lh${index}` }]));
  const chain = {
    name: 'hostile',
    workspace: 'Hostile',
    onFailure: 'hold',
    targets: { '`<b>t</b>': {} },
    defaults,
    steps,
  };
  await stage.addChain(chain);

  await startChain(page, stage.formUrl, { chain: 'hostile', target: '`<b>t</b>' }, 'hostile');
  const details = await detailsOnce(page, /holding/);
  const text = (await details.innerText()).replace(/\s+/g, ' ');
  for (const literal of ['<b>t</b>', '<i>code</i>', '<h1>Session expired</h1>', `[Sign in](${link})`, names[0]])
    expect(text).toContain(literal);
  expect(await details.locator(':not(p, strong, pre, code, a)').count()).toBe(0);
  expect(await details.locator('pre').count()).toBe(1);
  expect(await details.locator('strong').allInnerTexts()).toEqual([
    'holding',
    'More Actions > Send an Update',
    'Terminated',
  ]);
  expect(await linksIn(details)).toEqual(
    names.map(() => expect.stringMatching(/^https:\/\/app\.fabric\.microsoft\.com\//)),
  );

  await openTab(page, 'Timeline');
  await expect
    .poll(() => barLabels(page), PATIENTLY)
    .toEqual(expect.arrayContaining(['‹h1›big‹/h1› ‹img src=x›', "'''"]));

  // A bar's label is also its workflow's summary, and there the UI renders it as markdown.
  for (const name of names) {
    await openWorkflow(page, `hostile/${name}`);
    await openTab(page, 'User Metadata');
    const summary = markdownPane(page, 'first');
    await summary.locator('p').waitFor();
    expect(await summary.locator(':not(p)').count(), name).toBe(0);
  }
});

test('an unknown name ends the run with the known ones', async () => {
  await stage.addChain({ name: 'weekly', workspace: 'Sales', steps: { gold: { lakehouse: 'lh_gold' } } });
  await startChain(page, stage.formUrl, 'no-such-chain', 'typo');
  await untilStatus(page, 'Failed');
  expect(await (await detailsOnce(page, /no-such-chain failed/)).innerText()).toContain('weekly');
});

test('an operator resets a run, finds it in the list when it holds, and reruns it as its page says', async () => {
  const { fabric } = stage;
  fabric.addWorkspace('Resets', { lakehouses: ['lh_one', 'lh_two'] });
  const steps = { one: { lakehouse: 'lh_one' }, two: { lakehouse: 'lh_two', dependsOn: 'one' } };
  await stage.addChain({ name: 'resets', workspace: 'Resets', onFailure: 'hold', defaults, steps });
  const [one, two] = [fabric.item('lh_one'), fabric.item('lh_two')];
  one.script({ durationMs: Number.POSITIVE_INFINITY });
  const message = `${'The source table abfss://Resets@onelake.dfs.fabric.microsoft.com/lh_one.Lakehouse/Tables/dbo/orders is gone. '.repeat(3)}`;
  two.script({ fail: { errorCode: 'MLV_SELECTED_NOT_FOUND', message } });
  await startChain(page, stage.formUrl, 'resets', 'resets-manual');
  await detailsOnce(page, /one +running/);
  await fabric.waitFor(() => one.jobs[0]);

  await resetToStart(page);
  await fabric.waitFor(() => two.jobs[0]);
  expect(one.jobs.map(({ status }) => status)).toEqual(['Cancelled', 'Completed']);

  // The list does not refresh itself, and the run holds only once its job has failed.
  const list = new URL(`/namespaces/default/workflows?query=${encodeURIComponent(NEEDS_SOMEONE)}`, page.url()).href;
  await eventually(async () => {
    await page.goto(list);
    await page.getByRole('link', { name: 'resets-manual' }).waitFor({ timeout: 5000 });
  });

  // The step's page leads back to its run, where the error fits a narrow window.
  await page.setViewportSize({ width: 1024, height: 900 });
  await openWorkflow(page, 'resets-manual/two');
  expect(await linksIn(await detailsOnce(page, /failed: MLV_SELECTED_NOT_FOUND/))).toEqual([
    '/namespaces/default/workflows/resets-manual',
  ]);
  await openWorkflow(page, 'resets-manual');
  const held = await detailsOnce(page, /resets holding/);
  const overflows = (nodes: Element[]): number[] =>
    nodes.map((node) => node.scrollWidth - node.clientWidth).filter(Boolean);
  expect(await held.locator('p, pre').evaluateAll(overflows)).toEqual([]);

  await page.getByRole('button', { name: 'Request Cancellation' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Confirm' }).click();
  const [, data = ''] =
    /with the data (\{.+?\})/.exec(await (await detailsOnce(page, /resets cancelled/)).innerText()) ?? [];
  await startChain(page, stage.formUrl, JSON.parse(data), 'resets-manual');
  await untilStatus(page, 'Completed');
  expect([one.jobs.length, two.jobs.length]).toEqual([2, 2]);
});
