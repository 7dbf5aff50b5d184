import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { createProgram } from '../../cli/program.js';
import { runCli } from '../support/cli.js';
import { scratch } from '../support/scratch.js';

const CHAIN = 'name: c\nworkspace: S ${env}\ntargets: { prod: { env: prod } }\nsteps:\n  a: { lakehouse: x }\n';

test('validate prints the chain with its defaults, or its faults with their lines', async () => {
  const cwd = scratch({ 'c.yaml': CHAIN });
  const [json, bad, usage] = await Promise.all([
    runCli(['validate', 'c.yaml', '--json', '--target', 'prod'], { cwd }),
    runCli(['validate', 'c.yaml', '--json'], { cwd }),
    runCli(['validate', 'c.yaml', '--var', 'env'], { cwd }),
  ]);
  expect(JSON.parse(json.stdout).steps.a).toMatchObject({ workspace: 'S prod', timeout: '24h' });
  expect(bad).toMatchObject({ code: 2, stderr: expect.stringMatching(/^c.yaml:2: workspace: Unknown variable/) });
  expect(JSON.parse(bad.stdout)).toMatchObject({
    ok: false,
    problems: [{ file: 'c.yaml', line: 2, path: 'workspace' }],
  });
  expect(usage).toMatchObject({ code: 2, stderr: expect.stringContaining('name=value') });
});

test("validate prints a schedule's next starts, and refuses half a character", async () => {
  const cwd = scratch({
    'c.yaml': `${CHAIN}schedule: { cron: "0 6 * * MON#1", timeZone: America/New_York }\n`,
    'half.yaml': CHAIN.replace('  a:', '  "gold\\ud83d":'),
  });
  const validate = (...args) => runCli(['validate', ...args, '--target', 'prod'], { cwd });
  const [text, json, refused] = await Promise.all([
    validate('c.yaml'),
    validate('c.yaml', '--json'),
    validate('half.yaml'),
  ]);
  expect(text.stdout).toMatch(/America\/New_York: (Mon \d{4}-\d\d-0[1-7] 06:00(, |\n)){3}$/);
  expect(JSON.parse(json.stdout).nextStarts.map((start) => new Date(start).getUTCDay())).toEqual([1, 1, 1]);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/^half.yaml:5: .*not valid Unicode/) });
});

test.each([
  ['--help', 'commander'],
  ['validate c.yaml --var env=x', 'yaml'],
])('%s loads neither Temporal nor Azure', async (line, needed) => {
  const cwd = scratch({
    'c.yaml': CHAIN,
    'register.mjs': "import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);",
    'hooks.mjs': `import { writeSync } from 'node:fs';
      export function load(url, context, next) { writeSync(2, url + '\\n'); return next(url, context); }`,
  });
  const env = { NODE_OPTIONS: `--import ${pathToFileURL(join(cwd, 'register.mjs'))}` };
  const { code, stderr } = await runCli(line.split(' '), { cwd, env });
  expect(code).toBe(0);
  expect(stderr).toContain(`/node_modules/${needed}/`);
  expect(stderr).not.toMatch(/node_modules\/(@temporalio|@azure|undici|tedious)/);
});

test('every line of every help text is in sentence case', async () => {
  const all = (command) => [command, ...command.commands.flatMap(all)];
  for (const command of all(await createProgram())) {
    const [, description, ...sections] = command.helpInformation().split('\n\n');
    expect(description).toMatch(/^[A-Z]/);
    expect(sections.join('\n')).not.toMatch(/^ {2}\S.*? {2}[a-z]/m);
  }
});
