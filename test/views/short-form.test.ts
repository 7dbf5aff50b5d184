import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadChainFile } from '../../planning/chain-file.js';
import { shortForm } from '../../views/init/short-form.js';
import { CREATE, type Files, gitNotebook, id, lakehouseItem, repository, section } from './repository.js';

/** `from` is an example's name, or files. */
async function written(from: string | Files, workspaces: Record<string, string> = {}) {
  const root = repository(typeof from === 'string' ? {} : under('export', from));
  const [folder, file] = [join(root, 'export'), join(root, 'c.yaml')];
  if (typeof from === 'string') cpSync(`examples/${from}/fabric`, folder, { recursive: true });
  const given = Object.entries(workspaces).map(([path, value]) => ({
    path: path ? join(folder, path) : undefined,
    value,
  }));
  const { text, toFillIn } = await shortForm(folder, { name: 'c', file, schema: 'S', workspaces: given });
  writeFileSync(file, text);
  const steps = async (vars = {}) => (await loadChainFile(file, { vars })).chain.steps;
  return { text, toFillIn, document: parse(text), steps };
}

function under(folder: string, files: Files): Files {
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));
}

function lakehouse(name: string, digit: number, read: string, workspaceId?: string): Files {
  const defaults = { default_lakehouse_name: name, default_lakehouse_workspace_id: workspaceId };
  const cell = section('--', 'CELL', `${CREATE} dbo.v AS SELECT * FROM ${read}\n`);
  return { ...lakehouseItem(name, id(digit)), 'n.Notebook/notebook-content.sql': gitNotebook('--', defaults, cell) };
}

test('each workspace of an export gets an entry, and each model a step', async () => {
  const { document, toFillIn, steps } = await written('retail');
  expect(document.lineage.map(({ path }) => path)).toEqual(['export/commercial', 'export/core', 'export/finance']);
  expect(toFillIn).toEqual([]);
  const { 'sales-report': report, lh_sales: sales } = await steps();
  expect(report).toMatchObject({ workspace: sales.workspace, dependsOn: ['lh_sales'] });
});

test("a workspace has the name that a read gives it, else its notebooks' id", async () => {
  const { document, steps } = await written('formula-1');
  expect(document.lineage.map(({ workspace }) => workspace)).toEqual([
    expect.stringMatching(/^[\da-f-]{36}$/),
    'F1 Engineering dev',
  ]);
  expect((await steps()).lh_f1_teams.dependsOn).toEqual(['lh_f1_silver']);
});

test('folders within one workspace are one entry', async () => {
  const files = { ...under('a', lakehouse('a', 1, 't', id(9))), ...under('b', lakehouse('b', 2, 'a.dbo.v', id(9))) };
  expect((await written(files)).document).toEqual({ name: 'c', workspace: id(9), lineage: 'export' });
  expect((await written(files, { '': 'Sales' })).document.workspace).toBe('Sales');
});

test('it says which workspaces and variables are left to fill in', async () => {
  const files = { ...under('ws/core', lakehouse('lh', 1, 't')), ...under('ws/marts', lakehouse('lh', 2, 't')) };
  const { toFillIn, steps } = await written(files, { 'ws/core': 'Core ${env}' });
  expect(toFillIn).toEqual([expect.stringMatching(/WORKSPACE-OF-MARTS .*marts/), expect.stringContaining('env')]);
  const workspaces = Object.values(await steps({ env: 'dev' })).map(({ workspace }) => workspace);
  expect(workspaces.sort()).toEqual(['Core dev', 'WORKSPACE-OF-MARTS']);
});

test('a model with unknown sources is commented out, and the rest is valid', async () => {
  const { text, toFillIn, steps } = await written({
    ...lakehouse('lh', 1, 't', id(9)),
    'A: b.SemanticModel/model.bim': '{',
  });
  expect(text).toContain('#   semanticModel: "A: b"');
  expect(toFillIn).toEqual([expect.stringContaining('sources: [')]);
  expect(Object.keys(await steps())).toEqual(['lh']);
});

test('a folder without views is refused', async () => {
  await expect(written({ 'a.sql': 'SELECT 1' })).rejects.toThrow('No materialized lake view');
});
