import { join } from 'node:path';
import { expect, test } from 'vitest';
import { selectSteps } from '../../chain/selection.js';
import { graphOf } from '../../engine/plan/graph.js';
import { resolveSteps } from '../../engine/prepare/resolve.js';
import { addReuseRules } from '../../engine/prepare/reuse-rules.js';
import { addOutputs } from '../../engine/prepare/steps-above.js';
import { rulesAtStart } from '../../engine/run/reuse-rules.js';
import { addSteps, newRun } from '../../engine/run/run-state.js';
import { chainToSend, loadChainFile } from '../../planning/chain-file.js';
import { scratch } from '../support/scratch.js';

const SALES = `name: hourly-sales
workspace: Sales \${env}
vars: { env: dev }
targets: { prod: { env: prod } }
defaults: { timeout: 2h }
steps:
  bronze: { lakehouse: b }
  silver: { lakehouse: s, dependsOn: bronze }
  gold: { lakehouse: g, dependsOn: silver }
  extra: { lakehouse: e }
`;
const finance = (sales, more = '') => `name: finance
workspace: Finance
targets: { prod: {} }
steps:
  load: { notebook: n }
  sales: { ${sales} }
  ledger: { lakehouse: l, dependsOn: [sales] }
${more}`;
const load = (files, options) => loadChainFile(join(scratch({ 'sales.yaml': SALES, ...files }), 'f.yaml'), options);

test("an included chain brings its selected steps, with its own defaults and this run's target", async () => {
  const step = 'chain: Hourly-Sales, select: +gold, exclude: silver, freshFor: 1h, dependsOn: load';
  const { chain } = await load({ 'f.yaml': finance(step) }, { target: 'prod' });
  expect(Object.keys(chain.steps)).toEqual(['load', 'sales.bronze', 'sales.gold', 'ledger']);
  expect(chain.steps['sales.gold']).toMatchObject({
    workspace: 'Sales prod',
    timeout: '2h',
    freshFor: '1h',
    dependsOn: ['sales.bronze', 'load'],
  });
  expect(chain.steps.ledger.dependsOn).toEqual(['sales.bronze', 'sales.gold']);
  expect([...selectSteps(graphOf(chain.steps), ['sales'])]).toEqual(['sales.bronze', 'sales.gold']);
});

test("it may be among the worker's chains, and a file is sent with those that it includes", async () => {
  const file = join(scratch({ 'f.yaml': finance('chain: hourly-sales') }), 'f.yaml');
  const { includes } = await chainToSend(file, { workerChains: scratch({ 'sales.yaml': SALES }) });
  expect(includes).toMatchObject([{ name: 'hourly-sales' }]);
});

test.each([
  ['chain: hourly-sale', {}, /f.yaml:6: steps.sales.chain: There is no chain called "hourly-sale". Did you mean/],
  ['chain: hourly-sales, optional: true', {}, /cannot be optional/],
  ['chain: hourly-sales, timeout: 1h', {}, /takes no "timeout"/],
  ['chain: hourly-sales, select: glod', {}, /steps.sales.select: Unknown step "glod"/],
  [
    'chain: bad',
    { 'bad.yaml': 'name: bad\nsteps:\n  x: { lakehouse: x }' },
    /bad.yaml:3: steps.x: The step has no workspace/,
  ],
  ['chain: loop', { 'loop.yaml': 'name: loop\nsteps:\n  x: { chain: finance }' }, /finance -> loop -> finance/],
])('{ %s } is refused', async (step, files, message) => {
  await expect(load({ 'f.yaml': finance(step), ...files })).rejects.toThrow(message);
});

test('a target that the included chain lacks is traced to the chain that has it', async () => {
  const files = { 'f.yaml': finance('chain: hourly-sales').replace('{ prod: {} }', '{ prod: {}, test: {} }') };
  await expect(load(files, { target: 'test', defaultTarget: 'prod' })).rejects.toThrow(
    /sales.yaml:4: targets: Unknown target "test" \(from "finance", which includes this chain\)/,
  );
});

test('a name that two steps would have is refused', async () => {
  const files = { 'f.yaml': finance('chain: hourly-sales', '  sales.gold: { lakehouse: x }') };
  await expect(load(files)).rejects.toThrow(/Two steps would be called "sales.gold"/);
});

const DAILY = `name: daily
workspace: Sales
steps:
  load: { notebook: n, parameters: { day: "\${run.date}" } }
  silver: { lakehouse: s, dependsOn: load }
`;

test.each([
  ['chain: daily', true],
  ['chain: daily, select: silver', undefined],
  ['chain: middle', true],
  ['chain: middle, exclude: d.load', undefined],
  ['chain: everywhere, select: silver', true],
])("a chain uses the run's time only if a step that it takes does: { %s }", async (step, usesRunTime) => {
  const { chain } = await load({
    'f.yaml': finance(step),
    'daily.yaml': DAILY,
    'middle.yaml': 'name: middle\nsteps:\n  d: { chain: daily }',
    'everywhere.yaml': DAILY.replace('daily', 'everywhere').replace('Sales', 'Sales ${run.date}'),
  });
  expect(chain.usesRunTime).toBe(usesRunTime);
});

async function rulesOf(name, files, missing = undefined) {
  const { chain } = await load(files);
  const lookUp = async (_, names) =>
    names.map((id) => (id === missing ? { problem: 'It is not there.' } : { found: { id, displayName: id } }));
  const { steps } = await resolveSteps(chain, Object.keys(chain.steps), false, lookUp);
  const run = newRun(0);
  addSteps(run, chain);
  await addReuseRules(chain, steps.values(), lookUp);
  await addOutputs(run, chain, steps, lookUp);
  return rulesAtStart(run, name, steps.get(name).reuse, {});
}
const toList = (jobs) => jobs.toList.map(({ step }) => step).sort();

test('freshFor looks at every step above, even those that an include leaves out', async () => {
  const files = { 'f.yaml': finance('chain: hourly-sales, select: gold, freshFor: 1h') };
  expect(toList((await rulesOf('sales.gold', files)).above)).toEqual(['sales.bronze', 'sales.silver']);
  expect((await rulesOf('sales.gold', files, 's')).above.latest).toEqual({ step: expect.any(String) });

  const nested = {
    'f.yaml': finance('chain: middle, select: mart', '  top: { lakehouse: t, dependsOn: ledger, freshFor: 1h }'),
    'middle.yaml': `name: middle
steps:
  h: { chain: hourly-sales, select: silver }
  mart: { workspace: Sales, lakehouse: m, dependsOn: h }`,
  };
  expect(toList((await rulesOf('top', nested)).above)).toEqual([
    'ledger',
    'sales.h.bronze',
    'sales.h.silver',
    'sales.mart',
  ]);
});

test.each([
  ['raw.dbo.t', ['sales.silver']],
  ['s.dbo.t', []],
])('with the source %s, a left-out step directly above counts unless a source lies in it', async (source, steps) => {
  const { unlisted } = await rulesOf('sales.gold', {
    'f.yaml': finance('chain: hourly-sales, select: gold'),
    'sales.yaml': SALES.replace('dependsOn: silver', `dependsOn: silver, sources: ${source}`),
  });
  expect(toList(unlisted)).toEqual(steps);
});
