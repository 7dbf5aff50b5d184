import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parseChainText } from '../../chain/chain-text.js';
import { findWorkspaces, readLakehouses } from '../../cli/commands/init/tenant.js';
import { startEmulator } from '../../emulator/index.js';
import { FabricClient } from '../../fabric/index.js';
import { chainText } from '../../views/init/chain-text.js';
import { draftSteps } from '../../views/init/draft.js';
import { runCli } from '../support/cli.js';
import { scratch } from '../support/scratch.js';

vi.mock('../../cli/render/output.js');

const view = (name, reads, query = undefined) => ({ name, reads, query });
const estate = {
  'Sales EU': {
    lakehouses: [
      {
        name: 'gold',
        tables: [view('dbo.daily', ['dbo.clean', 'dbo.goals']), view('dbo.weekly', ['dbo.daily']), 'goals'],
        shortcuts: [{ name: 'dbo.clean', lakehouse: 'silver', workspace: 'Core' }],
      },
    ],
  },
  Core: {
    lakehouses: [
      { name: 'raw', tables: ['dbo.orders'] },
      { name: 'silver', tables: [view('dbo.clean', ['raw.dbo.orders'])] },
    ],
  },
};

async function emulate(workspaces, allowed = undefined) {
  const fabric = await startEmulator({ workspaces, pageSize: 2 });
  onTestFinished(() => fabric.close());
  const client = new FabricClient({
    url: fabric.url,
    powerBiUrl: fabric.powerBiUrl,
    oneLakeUrl: fabric.oneLakeUrl,
    credential: fabric.token,
    workspaces: allowed,
  });
  async function draft(wanted = Object.keys(workspaces)) {
    const text = chainText('c', draftSteps(await readLakehouses(client, await findWorkspaces(client, wanted))), 'S');
    return { text, steps: parseChainText(text).chain.steps };
  }
  return { fabric, draft };
}

test('init writes a chain in order, marks its guesses, only reads, and overwrites nothing', async () => {
  const { fabric } = await emulate(estate);
  const options = { cwd: scratch(), env: fabric.env };
  const args = ['init', '--workspace', 'sales eu', '-w', 'Core'];
  expect(await runCli(args, options)).toMatchObject({ code: 0, stdout: 'Wrote sales-eu.yaml, with 2 steps.\n' });
  const text = readFileSync(join(options.cwd, 'sales-eu.yaml'), 'utf8');
  expect(readFileSync(fileURLToPath(/\$schema=(.*)/.exec(text)[1]), 'utf8')).toContain('dependsOn');
  expect(text.slice(text.indexOf('name:'))).toMatchInlineSnapshot(`
    "name: sales-eu
    steps:
      # Guess: it has no views, since OneLake shows none. If it has, put the step in.
      # raw:
      #   workspace: Core
      #   lakehouse: raw
      silver:
        workspace: Core
        lakehouse: silver
        # Guess: all that its views read, by OneLake's metadata. If so, put this in to skip it while none changes.
        # sources:
        #   - raw.dbo.orders
      gold:
        workspace: Sales EU
        lakehouse: gold
        dependsOn:
          - silver # Guess: its view dbo.daily reads dbo.clean.
        # Guess: all that its views read, by OneLake's metadata. If so, put this in to skip it while none changes.
        # sources:
        #   - Core.silver.dbo.clean
        #   - dbo.goals
    "
  `);
  expect(new Set(fabric.calls.map(({ method }) => method))).toEqual(new Set(['GET']));

  expect(await runCli(args, options)).toMatchObject({ code: 2, stderr: expect.stringContaining('overwrites nothing') });
  expect(readdirSync(options.cwd)).toEqual(['sales-eu.yaml']);
  expect(readFileSync(join(options.cwd, 'sales-eu.yaml'), 'utf8')).toBe(text);
});

test('a workspace that is misspelt, or outside MLVCHAIN_WORKSPACES, is refused', async () => {
  const { fabric, draft } = await emulate(estate, ['0f3c2a54-7b1e-4c55-9d0a-6e8f1b2c3d4e']);
  await expect(draft(['Cor'])).rejects.toThrow('Did you mean "Core"');
  for (const workspace of ['Core', fabric.item('raw').workspaceId]) {
    await expect(draft([workspace])).rejects.toThrow('MLVCHAIN_WORKSPACES');
  }
});

test('what is commented out is valid once it is put in', async () => {
  const { text } = await (await emulate(estate)).draft();
  const { steps } = parseChainText(text.replace(/^( +)# (?!Guess)/gm, '$1')).chain;
  expect(Object.keys(steps)).toEqual(['raw', 'silver', 'gold']);
  expect(steps.gold).toHaveProperty('sources.length', 2);
});

test('without OneLake, every lakehouse is a step, in the order of the shortcuts', async () => {
  const { fabric, draft } = await emulate(estate);
  fabric.fault({ on: 'listPaths', times: Number.POSITIVE_INFINITY, reply: { status: 403 } });
  const { text, steps } = await draft();
  expect(steps).toMatchObject({ raw: { dependsOn: [] }, silver: { dependsOn: [] }, gold: { dependsOn: ['silver'] } });
  expect(text).toContain('# Its tables could not be read in OneLake (Http403).');
  expect(text).toContain('- silver # Guess: its shortcut Tables/dbo/clean leads there.');
  expect(text).not.toContain('sources');
});

test('a shortcut that leads out of the chain is noted, and stands for its target', async () => {
  const { text } = await (await emulate(estate)).draft(['Sales EU']);
  expect(text).toMatch(/# Guess: no view lies behind Tables\/dbo\/clean.*# {3}- dbo\.clean\n/s);
});

test("in a cycle, a view's read wins over a shortcut, and a view that reads the clock gets no sources", async () => {
  const lakehouses = [
    {
      name: 'a',
      tables: [view('dbo.x', ['dbo.t'], 'SELECT current_date FROM dbo.t')],
      shortcuts: [{ name: 'y', lakehouse: 'b' }],
    },
    { name: 'b', tables: [view('dbo.y', ['a.dbo.x'])] },
  ];
  const { text, steps } = await (await emulate({ W: { lakehouses } })).draft();
  expect(steps).toMatchObject({ a: { dependsOn: [] }, b: { dependsOn: ['a'] } });
  expect(text).toContain('# Guess: it need not wait for b');
  expect(text).toContain('# No sources are suggested, since its view dbo.x reads the clock.');
});

test("lakehouses that read each other's views are split, as lineage splits them", async () => {
  const lakehouses = [
    { name: 'a', tables: [view('dbo.x', ['dbo.t']), view('dbo.z', ['b.dbo.y'])] },
    { name: 'b', tables: [view('dbo.y', ['a.dbo.x'])] },
  ];
  expect((await (await emulate({ W: { lakehouses } })).draft()).steps).toMatchObject({
    'a-1': { views: ['dbo.x'], dependsOn: [] },
    b: { dependsOn: ['a-1'] },
    'a-2': { views: ['dbo.z'], dependsOn: ['b'] },
  });
});

test("the tenant's names stay text", async () => {
  const odd = {
    name: 'true',
    tables: [view('dbo.v\nsteps: {}', ['dbo.t\n  x: ${y}'])],
    shortcuts: [{ name: 's', lakehouse: '__proto__' }],
  };
  const { fabric, draft } = await emulate({
    'A: ${b} #c': { lakehouses: [odd, { name: '__proto__', tables: [view('s', ['t'])] }] },
    'Line\nbreak': { lakehouses: [{ name: 'true', tables: [view('v', ['t'])] }] },
  });
  const { steps } = await draft();
  expect(Object.values(steps).map(({ workspace, lakehouse }) => [workspace, lakehouse])).toEqual([
    ['A: ${b} #c', '__proto__'],
    [fabric.item('true', 'Line\nbreak').workspaceId, 'true'],
    ['A: ${b} #c', 'true'],
  ]);
});

test('init FOLDER writes the short form with no tenant, and says what is left', async () => {
  const cwd = scratch({ 'v.sql': 'CREATE MATERIALIZED LAKE VIEW dbo.v AS SELECT * FROM t' });
  const { code, stderr } = await runCli(['init', '.', '--name', 'mine', '-w', 'Sales'], { cwd });
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringMatching(/v\.sql:1.*lakehouse/s) });
  expect(readFileSync(join(cwd, 'mine.yaml'), 'utf8')).toContain('workspace: Sales\nlineage: .\n');
  expect(await runCli(['init', 'nowhere'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('nowhere'),
  });
});
