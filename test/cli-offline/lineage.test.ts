import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { runCli } from '../support/cli.js';
import { CREATE, repository } from '../views/repository.js';

it.each([
  ['formula-1', '    dependsOn: [bronze]\n', /silver_views.Notebook.notebook-content.py:\d+: dbo.race_results/],
  ['nyc-taxi', ', zones', /dbo.silver_trips .* reads dbo.zones \(lh_taxi_zones.dbo.zones\)/],
])('passes the %s chain, and fails it without an edge', async (name, edge, message) => {
  const file = `examples/${name}/${name}.yaml`;
  const broken = join(repository({ 'chain.yaml': readFileSync(file, 'utf8').replace(edge, '') }), 'chain.yaml');
  const check = (chain: string) => runCli(['lineage', `examples/${name}`, '--strict', '--check', chain]);
  expect(await check(file)).toMatchObject({ code: 0, stderr: '' });
  expect(await check(broken)).toMatchObject({ code: 1, stdout: expect.stringMatching(message) });
});

it('prints JSON with null for what is unknown, and says why on standard error', async () => {
  const cwd = repository({ 'gold/v.sql': `${CREATE} \`s\`.a AS SELECT * FROM silver.s.t;\n${CREATE} {b} AS {query}` });
  const { code, stdout, stderr } = await runCli(['lineage', '.', '--json', '--lakehouse', 'gold=lh_gold'], { cwd });
  const file = join('gold', 'v.sql');
  expect(JSON.parse(stdout)).toEqual({
    models: [],
    views: [
      { name: 's.a', lakehouse: 'lh_gold', file, line: 1, reads: ['silver.s.t'] },
      { name: null, lakehouse: 'lh_gold', file, line: 2, reads: null },
    ],
    lakehouses: { silver: [], lh_gold: ['silver'] },
  });
  expect([code, stderr]).toEqual([0, expect.stringContaining('v.sql:2: The name {b} is unknown')]);
});

it('says what it could not check, and fails on that only if strict', async () => {
  const cwd = repository({
    'v.sql': `${CREATE} gold.s.a AS SELECT * FROM {source}`,
    'c.yaml': 'name: c\nworkspace: W\nsteps: { gold: { lakehouse: gold } }',
  });
  const check = ['lineage', '.', '--check', 'c.yaml'];
  expect(await runCli(check, { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('could not be checked'),
  });
  const strict = await runCli([...check, '--strict', '--json'], { cwd });
  expect([strict.code, JSON.parse(strict.stdout)]).toMatchObject([1, { ok: false, unjudged: [expect.any(String)] }]);
});

it('prints a chain with gates, and a flowchart in which names stay text', async () => {
  const cwd = repository({
    'v.sql': `${CREATE} gold.s.a (REFRESH_HINT k UNIQUE (id)) AS SELECT * FROM \`"]\u001b\`.s.t`,
  });
  const chain = await runCli(['lineage', '.', '--chain', '--unique', '--workspace', 'Sales', '--name', 'n'], { cwd });
  expect(chain.stdout).toMatch(/^name: n\nworkspace: Sales\n.*unique:\n +s\.a: \[id\]\n$/s);
  expect(chain.stderr).not.toContain('\u001b');
  const { stdout } = await runCli(['lineage', '.', '--mermaid'], { cwd });
  expect(stdout).toBe('flowchart LR\n  n0["#34;#93;#27;"]\n  n1["gold"]\n  n0 --> n1\n');
});

it.each([
  [['missing'], 'missing: There is no such file or folder'],
  [['.', '--unique'], '--unique has no effect without --chain'],
  [['.', '--workspace', 'Core ${env'], 'Write a variable as ${name}'],
  [['.', '--lakehouse', 'lh_${env}'], "Write the lakehouse's name out"],
  [['.', '--exclude', '*.sql', '--check', 'c.yaml'], 'No materialized lake view was found'],
  [['.'], 'old.sql: The file is not UTF-8 text'],
])('exits with 2 for %j', async (args, message) => {
  const cwd = repository({ 'v.sql': `${CREATE} lh.s.a AS SELECT 1`, 'old.sql': Buffer.from('é', 'latin1') });
  expect(await runCli(['lineage', ...args], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

it('generates one chain for dev and prod, which passes the check with the same flags', async () => {
  const cwd = repository({
    'core/v.sql': `${CREATE} gold.s.a AS SELECT 1`,
    'bi/v.sql': `${CREATE} gold.s.b AS SELECT * FROM \`Core dev\`.gold.s.a`,
  });
  const lineage = ['lineage', '.', '--workspace', 'core=Core ${env}', '--workspace', 'bi=${bi}', '--var', 'env=dev'];
  const { stdout, stderr } = await runCli([...lineage, '--chain'], { cwd });
  expect(stderr).toContain('The chain has no value for ${bi}');
  // This name also fits "Core ${env}", so only the target's values can tell the two steps apart.
  const chain = `${stdout}targets: { prod: { bi: Core BI } }\n`;
  writeFileSync(join(cwd, 'good.yaml'), chain);
  writeFileSync(join(cwd, 'bad.yaml'), chain.replace(/ +dependsOn.*\n/, ''));
  const check = (file: string) => runCli([...lineage, '--check', file, '--target', 'prod', '--strict'], { cwd });
  expect(await check('good.yaml')).toMatchObject({ code: 0, stdout: expect.stringContaining('1 dependency between') });
  expect(await check('bad.yaml')).toMatchObject({ code: 1, stdout: expect.stringContaining('1 dependency missing') });
});

it.each([
  ['the SQL', []],
  ['--workspace', ['--workspace', 'core=Core ${env}']],
])('keeps the variables of a workspace that %s names in the fix for a missing source', async (_, flags) => {
  const cwd = repository({
    'core/v.sql': `${CREATE} silver.s.a AS SELECT 1`,
    'bi/v.sql': `${CREATE} gold.s.b AS SELECT * FROM \`Core dev\`.silver.s.a`,
    'c.yaml': `name: c
vars: { env: dev }
steps:
  silver: { workspace: "Core \${env}", lakehouse: silver }
  gold: { workspace: BI, lakehouse: gold, dependsOn: silver, sources: s.other }`,
  });
  const { stdout } = await runCli(['lineage', '.', ...flags, '--check', 'c.yaml'], { cwd });
  expect(stdout).toMatch(/Fix: Add .?Core \$\{env\}.?\.silver\.s\.a to/);
});

it('blames the paths only if they hold no files, and fails without views if strict', async () => {
  const cwd = repository({
    'dbt/model.sql': "{{ config(materialized='materialized_lake_view') }} SELECT 1",
    'docs/notes.txt': '',
  });
  expect(await runCli(['lineage', 'dbt'], { cwd })).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^.*dbt models are not read\.\n$/),
  });
  expect(await runCli(['lineage', 'docs', '--strict'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Check the paths'),
  });
});
