import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { selectIn } from '../../chain/derived/select-views.js';
import { groupGraph, splitGroups } from '../../chain/derived/split-groups.js';
import { findCycle } from '../../engine/plan/graph.js';
import { loadChainFile } from '../../planning/chain-file.js';
import { chainOver, chainText, derive, outline, readsOf, refusalOf, under } from './derived.js';
import { CREATE, id, lakehouseItem, shortcut, viewsFile } from './repository.js';

const ESTATE = {
  'silver.orders': ['raw.orders'],
  'silver.lines': ['silver.orders'],
  'silver.web': ['raw.clicks'],
  'sales.daily': ['silver.lines'],
  'sales.visits': ['silver.web'],
};
const GATE = { quality: { maxDroppedRows: 0, unique: 'id' } };
const sql = (text: string, keys = {}) => loadChainFile(chainOver({ 'v.sql': text }, keys)).then(({ chain }) => chain);

describe('steps', () => {
  test('follow the lakehouses, with each view after those that it reads, and take the defaults', async () => {
    const chain = await derive(ESTATE, { defaults: { timeout: '2h' }, targetLag: '1h' });
    expect(outline(chain)).toEqual({ silver: 'orders web lines <', sales: 'visits daily < silver' });
    expect(chain.steps.silver).toMatchObject({ lakehouse: 'silver', workspace: 'Sales', timeout: '2h' });
    expect(readsOf(chain.steps.silver, 'dbo.lines')).toEqual(['Sales.silver.dbo.orders']);
    expect(chain.steps.silver.sources).toHaveLength(3);
  });

  test('are split below a gate, which stays with its view', async () => {
    const chain = await derive(ESTATE, { views: { 'silver.dbo.orders': GATE, 'sales.*': GATE } });
    expect(outline(chain)).toEqual({
      'silver-1': 'orders web <',
      'silver-2': 'lines < silver-1',
      sales: 'visits daily < silver-1 silver-2',
    });
    const { derived, quality, syncSqlEndpoint } = chain.steps['silver-1'];
    expect(derived['dbo.orders'].quality).toEqual({ maxDroppedRows: 0, unique: { 'dbo.orders': ['id'] } });
    expect([quality, syncSqlEndpoint]).toEqual([undefined, undefined]);
  });

  test('are split where lakehouses read each other, and no further', async () => {
    const chain = await derive({ 'a.alone': [], 'b.first': [], 'a.mid': ['b.first'], 'b.last': ['a.mid'] });
    expect(outline(chain)).toEqual({ 'b-1': 'first <', a: 'alone mid < b-1', 'b-2': 'last < a' });
  });

  test('never form a cycle, or hold a gated view with its reader', () => {
    const node = fc.record({ group: fc.nat(3), gated: fc.boolean(), reads: fc.array(fc.nat(), { maxLength: 2 }) });
    fc.assert(
      fc.property(fc.array(node, { maxLength: 25, size: 'max' }), (nodes) => {
        const graph = new Map(
          nodes.map(({ reads }, at) => [`${at}`, at ? [...new Set(reads.map((n) => `${n % at}`))] : []]),
        );
        const parts = splitGroups(
          graph,
          (at) => `g${nodes[at].group}`,
          (at) => nodes[at].gated,
        );
        const partOf = (at) => parts.find((part) => part.nodes.includes(at)).name;
        expect(findCycle(groupGraph(graph, partOf))).toBeUndefined();
        for (const [at, reads] of graph)
          expect(reads.filter((up) => nodes[up].gated && partOf(up) === partOf(at))).toEqual([]);
      }),
      { numRuns: 500 },
    );
  });

  test('follow shortcuts, also in the sources of a typed step', async () => {
    const files = {
      ...viewsFile({ 'silver.orders': [], 'sales.daily': ['sales.o'] }),
      ...lakehouseItem('silver', id(1)),
      ...lakehouseItem('sales', id(2), [
        shortcut('/Tables/dbo', 'o', id(1), 'Tables/dbo/orders'),
        shortcut('/Tables', 'all', id(1), 'Tables/dbo'),
      ]),
    };
    const steps = { a: { notebook: 'n', sources: 'sales.dbo.o' }, b: { notebook: 'n', sources: 'sales.all.orders' } };
    const { chain } = await loadChainFile(chainOver(files, { steps }));
    expect(readsOf(chain.steps.sales, 'dbo.daily')).toEqual(['Sales.silver.dbo.orders']);
    for (const name of ['a', 'b']) expect(chain.steps[name].needs).toMatchObject({ silver: [{ table: 'orders' }] });
  });

  test('take workspaces and names from the target, and tell two lakehouses of one name apart', async () => {
    const files = {
      ...under('eu', viewsFile({ 'lh.v': [] })),
      'us/v.sql': `${CREATE} lh.dbo.v AS SELECT * FROM \`EU dev\`.lh.dbo.v`,
    };
    const keys = {
      vars: { env: 'dev', eu: 'EU dev' },
      targets: { prod: { env: 'prod', eu: 'EU prod' } },
      lineage: [
        { path: 'fabric/eu', workspace: '${eu}' },
        { path: 'fabric/us', workspace: 'US ${env}' },
      ],
    };
    const file = chainOver(files, { ...keys, views: { 'US ${env}.lh.dbo.v': GATE } });
    const { chain } = await loadChainFile(file, { target: 'prod' });
    expect(outline(chain)).toEqual({ 'EU prod/lh': 'v <', 'US prod/lh': 'v < EU prod/lh' });
    expect(chain.steps['US prod/lh'].derived['dbo.v'].quality).toBeDefined();
    const { message } = await refusalOf(loadChainFile(chainOver(files, { ...keys, views: { 'lh.dbo.v': GATE } })));
    expect(message).toContain('EU dev.lh.dbo.v');
  });
});

describe('a view', () => {
  test('takes each key from the entry without a star, or else from the last', async () => {
    const views = {
      'SILVER.dbo.web': { external: false },
      '*': { quality: { maxDroppedRows: 1 } },
      'silver.*': { external: true },
      '*.daily': { quality: { maxDroppedRows: 2 } },
    };
    const chain = await derive(ESTATE, { views });
    expect(outline(chain)).toEqual({ silver: 'web <', sales: 'daily visits < silver' });
    expect(readsOf(chain.steps.sales, 'dbo.daily')).toEqual(['Sales.silver.dbo.lines']);
    expect(Object.values(chain.steps.sales.derived).map(({ quality }) => quality.maxDroppedRows)).toEqual([2, 1]);
  });

  test('that is defined twice reads what both definitions do', async () => {
    const { steps } = await sql(
      `${CREATE} lh.dbo.v AS SELECT * FROM lh.dbo.a; ${CREATE} LH.dbo.V AS SELECT * FROM lh.dbo.b`,
    );
    expect(readsOf(steps.lh, 'dbo.v')).toEqual(['Sales.lh.dbo.a', 'Sales.lh.dbo.b']);
  });

  test('is always behind if it reads the clock or files, or is PySpark', async () => {
    const files = {
      'v.sql': `${CREATE} clock AS SELECT current_date; ${CREATE} plain AS SELECT 1; ${CREATE} f AS SELECT * FROM csv.\`Files/a\``,
      'p.py':
        'import fmlv\n@fmlv.materialized_lake_view(name="dbo.p")\ndef p():\n    return spark.read.table("dbo.plain")\n',
    };
    const { chain } = await loadChainFile(chainOver(files, { lineage: { path: 'fabric', lakehouse: 'lh' } }));
    const causes = ['clock', 'f', 'p', 'plain'].map((name) => chain.steps.lh.derived[`dbo.${name}`].alwaysBehind);
    expect(causes).toEqual([...['clock', 'files', 'PySpark'].map((word) => expect.stringContaining(word)), undefined]);
  });

  test('has a hash that ignores comments and spacing', async () => {
    const hash = async (query) => (await sql(`${CREATE} lh.dbo.v AS ${query}`)).steps.lh.derived['dbo.v'].hash;
    const first = await hash("SELECT a+1, 'x y'");
    expect(await hash("select /* why */ a + 1, -- so\n'x y';")).toBe(first);
    expect(await hash("SELECT a+1, 'x  y'")).not.toBe(first);
  });

  test('with unknown sources is refused with its line and the entry to add, which then orders it', async () => {
    const text = `${CREATE} up.dbo.a AS SELECT 1;\n${CREATE} lh.dbo.v AS SELECT * FROM lh.dbo.t JOIN {other}`;
    const [{ place, message }] = (await refusalOf(sql(text))).problems;
    expect(place).toMatch(/v\.sql:2$/);
    expect(message).toContain('"lh.dbo.v": { sources:');
    const chain = await sql(text, { views: { 'lh.dbo.v': { sources: 'up.dbo.a' } } });
    expect(readsOf(chain.steps.lh, 'dbo.v')).toEqual(['Sales.lh.dbo.t', 'Sales.up.dbo.a']);
    expect(chain.steps.lh.dependsOn).toEqual(['up']);
  });

  test('in a cycle is refused with its line', async () => {
    const [problem] = (await refusalOf(derive({ 'a.x': ['b.y'], 'b.y': ['a.x'] }))).problems;
    expect(problem).toMatchObject({
      place: expect.stringMatching(/views\.sql:1$/),
      message: expect.stringContaining('b.dbo.y'),
    });
  });
});

describe('a typed step', () => {
  test('comes between the views that it reads and those that read what it writes', async () => {
    const steps = {
      load: { pipeline: 'p', writes: ['raw.dbo.orders'] },
      score: { notebook: 'n', sources: ['lh.dbo.a', 'raw.dbo.orders'], writes: 'lh.dbo.scores' },
      other: { lakehouse: 'ext' },
    };
    const chain = await derive({ 'lh.a': ['raw.orders'], 'lh.b': ['lh.scores', 'ext.v'] }, { steps });
    expect(outline(chain)).toMatchObject({ 'lh-1': 'a < load', score: '< lh-1 load', 'lh-2': 'b < other score' });
    expect(chain.steps.score.needs).toMatchObject({ 'lh-1': [{ table: 'a' }], load: [{ table: 'orders' }] });
  });

  test('needs only the views that it names, but all of a step that it names', async () => {
    const after = (dependsOn) => ({ notebook: 'n', dependsOn, sources: 'silver.dbo.web' });
    const steps = { views: after('silver.*.l*'), all: after('silver'), part: after('silver-2') };
    const chain = await derive(ESTATE, { steps, views: { 'silver.dbo.orders': GATE } });
    const needs = Object.keys(steps).map((name) => Object.keys(chain.steps[name].needs ?? {}));
    expect(needs).toEqual([['silver-1', 'silver-2'], [], ['silver-1']]);
    for (const name of Object.keys(steps))
      expect(chain.steps[name].dependsOn.toSorted()).toEqual(['silver-1', 'silver-2']);
  });

  test('for a model takes its sources from the export', async () => {
    const { steps } = (await loadChainFile('examples/retail/retail.yaml', { target: 'prod' })).chain;
    expect(steps['month-end'].dependsOn).toEqual(['lh_finance']);
    expect(steps['month-end'].needs.lh_finance[0].workspace).toBe('Retail Finance prod');
    expect([steps.lh_finance.syncSqlEndpoint, steps.lh_marketing.syncSqlEndpoint]).toEqual([true, undefined]);
  });

  test('for a model whose sources are unknown must give them', async () => {
    const files = { ...viewsFile(ESTATE), 'M.SemanticModel/model.bim': '{"model":{"tables":[]}}' };
    const load = (m) => loadChainFile(chainOver(files, { steps: { m } }));
    for (const step of [{ semanticModel: 'M', dependsOn: 'sales' }, { semanticModel: 'Absent' }])
      expect((await refusalOf(load(step))).problems).toMatchObject([
        { path: ['steps', 'm'], message: expect.stringContaining('sources: [') },
      ]);
    expect((await load({ semanticModel: 'M', sources: 'sales.dbo.daily' })).chain.steps.m.dependsOn).toEqual(['sales']);
  });
});

test.for([
  [{ views: { 'silver.dbo.order': GATE } }, 'views.silver.dbo.order', 'silver.dbo.orders'],
  [{ views: { '*': { external: true } } }, 'views', 'external'],
  [{ views: { 'sales.*': { external: true, ...GATE } } }, 'views.sales.*', 'gate'],
  [{ views: { 'sales.*': { extrenal: true } } }, 'views.sales.*.extrenal', '"external"'],
  [{ lineage: [{ path: 'fabric', workspce: 'w' }] }, 'lineage.0.workspce', '"workspace"'],
  [{ lineage: '${where}', vars: { where: 'fabric' } }, 'lineage.0', 'variables'],
  [{ lineage: null, views: { v: GATE }, steps: { a: { lakehouse: 'a' } } }, 'views', 'lineage'],
  [{ workspace: null }, 'lineage.0', 'workspace'],
  [{ steps: { sales: { notebook: 'n' } } }, 'steps.sales', 'Rename'],
  [{ steps: { n: { notebook: 'n', dependsOn: 'sales.dbo.dialy' } } }, 'steps.n.dependsOn.0', 'sales.dbo.daily'],
  [{ steps: { n: { notebook: 'n', dependsOn: 'sales', writes: 'raw.dbo.orders' } } }, 'steps.n', 'each other'],
  [{ steps: { n: { lakehouse: 'n', writes: 'raw.dbo.orders' } } }, 'steps.n.writes', 'writes'],
])('%j is refused at its key', async ([keys, path, words]) => {
  const [problem] = (await refusalOf(derive(ESTATE, keys))).problems;
  expect(problem.path.join('.')).toBe(path);
  expect(problem.message).toContain(words);
  expect(problem.place).toMatch(/chain\.json:\d+$/);
});

describe('a selection', () => {
  test.for([
    [['+sales.dbo.daily'], [], { silver: 'orders lines <', sales: 'daily < silver' }, true],
    [['+report'], [], { silver: 'web <', sales: 'visits < silver', report: '< sales' }, true],
    [['silver.*.web+'], ['report'], { silver: 'web <', sales: 'visits < silver' }, true],
    [undefined, ['*.lines sales'], { silver: 'orders web <', report: '< sales' }, true],
    [['silver'], [], { silver: 'orders web lines <' }, false],
  ])('of %j less %j has exactly those views', async ([select, exclude, expected, isNarrowed]) => {
    const whole = await derive(ESTATE, { steps: { report: { notebook: 'n', sources: 'sales.dbo.visits' } } });
    const { chain, selected, narrowed } = selectIn(whole, select, exclude);
    expect(Object.fromEntries([...selected].map((name) => [name, outline(chain)[name]]))).toEqual(expected);
    expect(narrowed).toBe(isNarrowed);
    for (const view of chain.steps.silver.views)
      expect(readsOf(chain.steps.silver, view)).toEqual(readsOf(whole.steps.silver, view));
  });

  test("in an included chain narrows its steps, and the including chain's views come after them", async () => {
    const core = chainText({
      name: 'core',
      lineage: 'core',
      steps: { n: { notebook: 'n', sources: 'silver.dbo.lines' } },
    });
    const beside = { 'core.json': core, ...under('core', viewsFile(ESTATE)) };
    const steps = { core: { chain: 'core', select: '+n' } };
    const { chain } = await loadChainFile(chainOver(viewsFile({ 'bi.top': ['silver.lines'] }), { steps }, beside));
    expect(outline(chain)).toEqual({
      bi: 'top < core.silver',
      'core.silver': 'orders lines <',
      'core.n': '< core.silver',
    });
    expect(chain.steps['core.n'].needs).toMatchObject({ 'core.silver': [{ table: 'lines' }] });
  });
});
