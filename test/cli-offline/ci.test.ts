import { expect, test } from 'vitest';
import { annotation } from '../../cli/render/problems.js';
import { runCli } from '../support/cli.js';
import { scratch } from '../support/scratch.js';

const steps = 'steps:\n  a: { lakehouse: x }\n';
const CHAINS = {
  'chains/plain.yaml': `name: plain\nworkspace: S\n${steps}`,
  'chains/staged.yaml': `name: staged\nworkspace: S \${env}\ntargets: { dev: { env: d }, test: {}, prod: {} }\n${steps}`,
};
const inFolder = (files) => {
  const cwd = scratch(files);
  return (line) => runCli(line.split(' '), { cwd, env: { GITHUB_WORKSPACE: '' } });
};

test('validate takes files and folders, gives each flag to the chains that use it, and checks every target', async () => {
  const run = inFolder({ ...CHAINS, 'empty/README.md': '' });
  const [dev, all, slip, empty] = await Promise.all([
    run('validate chains chains/plain.yaml -t dev --var env=x'),
    run('validate chains --all-targets'),
    run('validate chains/plain.yaml chains/staged.yaml -t dev --var enw=x --json'),
    run('validate empty'),
  ]);
  expect(dev).toEqual({
    code: 0,
    stdout: `chains/plain.yaml: plain is valid: 1 step.
chains/staged.yaml: staged (dev) is valid: 1 step.
2 files checked, none with problems.\n`,
    stderr: '',
  });
  expect(all).toEqual({
    code: 2,
    stdout: expect.stringMatching(/staged \(dev\) is valid.*\n2 files checked, 1 with problems.\n$/),
    stderr: expect.stringMatching(/^chains\/staged.yaml:2: workspace: Unknown variable "env".* \(for test, prod\)\n$/),
  });
  expect(JSON.parse(slip.stdout)).toMatchObject({
    ok: false,
    problems: [{ file: 'chains/plain.yaml', message: expect.stringContaining('"enw"') }, { target: 'dev' }],
  });
  expect(empty).toMatchObject({ code: 2, stderr: expect.stringContaining('no chain file in empty') });
});

test('validate annotates each bad file at its line, and goes on to the next', async () => {
  const { code, stdout, stderr } = await inFolder({
    'a,b.yaml': 'name: [',
    'cron.yaml': `name: cron\nworkspace: S\n${steps}schedule:\n  cron: 0 2 31 2 *\n`,
    'dst.yaml': `name: twin\nworkspace: S\n${steps}schedule: { cron: 0 2 * * *, timeZone: America/New_York }\n`,
    'twin.yaml': `name: twin\nworkspace: S\n${steps}`,
  })('validate . missing.yaml --format github');
  expect({ code, stderr }).toEqual({ code: 2, stderr: '' });
  expect(stdout.trimEnd().split('\n')).toEqual(
    [
      '^::error file=a%2Cb.yaml,line=1::',
      '^::error file=cron.yaml,line=6::.*never fires',
      '^::error file=twin.yaml::.*dst.yaml is called "twin" too',
      '^::error file=missing.yaml::.*no such file',
      '^5 files checked, 4 with problems.$',
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("a user's text cannot end an annotation, or start another command", () => {
  expect(annotation('error', { message: '100%0A\r\n::add-mask::x' }, 'a::b,line=1\n')).toBe(
    '::error title=a%3A%3Ab%2Cline=1::100%250A ::add-mask::x',
  );
});

test('lint and lineage --check annotate findings and bad files, and put bad files in their JSON', async () => {
  const run = inFolder({
    'sql/v.sql': `CREATE MATERIALIZED LAKE VIEW a.dbo.one AS SELECT id FROM raw.t VERSION AS OF 1;
CREATE MATERIALIZED LAKE VIEW b.dbo.two AS SELECT id FROM a.dbo.one;`,
    'broken.ipynb': '{',
    'c.yaml': 'name: c\nworkspace: S\nsteps: { a: { lakehouse: a }, b: { lakehouse: b } }',
    'bad.yaml': 'name: c\nworkspace: S\nsteps: { a: { lakehous: a } }',
  });
  const [lint, lintJson, check, badChain] = await Promise.all([
    run('lint . --format github'),
    run('lint . --json'),
    run('lineage sql --check c.yaml --format github'),
    run('lineage sql --check bad.yaml --json'),
  ]);
  expect(lint).toMatchObject({ code: 2, stderr: '' });
  expect(lint.stdout).toMatch(/^::error file=sql\/v.sql,line=1,title=time-travel::.* Fix: /m);
  expect(lint.stdout).toMatch(/^::error file=broken.ipynb::/m);
  expect(JSON.parse(lintJson.stdout)).toMatchObject({ views: [{}, {}], problems: [{ file: 'broken.ipynb' }] });
  expect(check).toMatchObject({ code: 1, stderr: '' });
  expect(check.stdout).toMatch(/^::error file=sql\/v.sql,line=2,title=c.yaml::.*\n1 dependency missing/m);
  expect(badChain.code).toBe(2);
  expect(JSON.parse(badChain.stdout).problems[0]).toMatchObject({ file: 'bad.yaml', line: 3 });
});
