// A derived chain against the tenant: what the emulator serves for it, and what doctor finds.
import { expect, test } from 'vitest';
import { loadChains } from '../../cli/commands/doctor/chains.js';
import { checkDrift } from '../../cli/commands/doctor/drift.js';
import { tenantFor } from '../../cli/fabric/emulated-tenant.js';
import { resolveChain } from '../../cli/fabric/resolve-chain.js';
import { FabricClient } from '../../fabric/index.js';
import { loadChainFile } from '../../planning/chain-file.js';
import { emulate } from '../emulator/support.js';
import { repository, viewsFile } from '../views/repository.js';

const lakehousesFor = async (file: string) => {
  const workspaces = Object.values(tenantFor([(await loadChainFile(file)).chain]));
  return Object.fromEntries(workspaces.flatMap(({ lakehouses }) => lakehouses.map((one) => [one.name, one])));
};

test("the emulator has the retail example's views, with their reads and keys, and its plain tables", async () => {
  const lakehouses = await lakehousesFor('examples/retail/retail.yaml');
  const tables = Object.values(lakehouses).flatMap((lakehouse) => lakehouse.tables);
  expect(tables.filter(({ view }) => view)).toHaveLength(30);
  expect(tables.filter(({ view }) => !view).map(({ name }) => name)).toContain('plan.targets');
  expect(lakehouses.lh_finance.tables.find(({ name }) => name === 'gold.margin').reads).toEqual([
    'Retail Commercial dev.lh_sales.gold.product_sales',
  ]);
  expect(lakehouses.lh_silver.views).toContainEqual({ name: 'silver.orders', columns: ['order_id'] });
});

test('it has a table that a step writes, though nothing reads it', async () => {
  const root = repository({ 'c.yaml': 'name: c\nworkspace: W\nsteps: { load: { notebook: n, writes: [raw.dbo.t] } }' });
  expect((await lakehousesFor(`${root}/c.yaml`)).raw.tables).toEqual([{ name: 'dbo.t' }]);
});

test.each(['nyc-taxi', 'formula-1'])('the short form of %s orders its items as the typed chain does', async (name) => {
  const orderOf = async (file: string) => {
    const { steps } = (await loadChainFile(`examples/${name}/${file}.yaml`)).chain;
    const item = ({ workspace, lakehouse, notebook, semanticModel }) =>
      `${workspace}/${lakehouse ?? notebook ?? semanticModel}`;
    return Object.fromEntries(
      Object.values(steps).map((step) => [item(step), step.dependsOn.map((other) => item(steps[other])).sort()]),
    );
  };
  expect(await orderOf(`${name}-derived`)).toEqual(await orderOf(name));
});

async function drift(tables: object[], arrange = (_fabric) => {}) {
  const root = repository({
    'fabric/views.sql': viewsFile({ 'lh.a': ['lh.t'], 'lh.b': ['lh.a'], 'lh.theirs': ['lh.t'] })['views.sql'],
    'c.yaml': 'name: c\nworkspace: W\nlineage: fabric\nviews: { lh.dbo.theirs: { external: true } }',
  });
  const [toCheck] = (await loadChains([`${root}/c.yaml`], {})).chains;
  const { fabric } = await emulate({
    workspaces: { W: { lakehouses: [{ name: 'lh', tables: ['dbo.t', ...tables] }] } },
  });
  arrange(fabric);
  const { url, powerBiUrl, oneLakeUrl, token: credential } = fabric;
  const client = new FabricClient({ url, powerBiUrl, oneLakeUrl, credential });
  const { steps } = await resolveChain(client, toCheck.chain, Object.keys(toCheck.chain.steps));
  return (await checkDrift(client, toCheck, steps)).map(({ result, message }) => `${result}: ${message}`);
}

const views = (...names: string[]) => names.map((name) => ({ name: `dbo.${name}`, reads: ['dbo.t'] }));

test('doctor sees no drift in plain tables, external views or letter case', async () => {
  expect(await drift(views('A', 'b', 'theirs'))).toEqual([expect.stringMatching(/^ok: .*2 views/)]);
});

test('doctor fails a view that the tenant lacks, and warns of one that the export lacks', async () => {
  expect(await drift(views('a', 'stray'))).toEqual([
    expect.stringMatching(/^failed: .*: dbo\.b\./),
    expect.stringMatching(/^warning: .*: dbo\.stray\./),
  ]);
});

test('doctor does not take a lakehouse that it cannot list for an empty one', async () => {
  const refuse = (fabric) => fabric.fault({ on: 'listPaths', reply: { status: 403 } });
  expect(await drift(views('a', 'b'), refuse)).toEqual([expect.stringMatching(/^warning: .*403/)]);
});
