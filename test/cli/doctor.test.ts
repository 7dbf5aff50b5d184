import { expect } from 'vitest';
import { scratch } from '../support/scratch.js';
import { envOf, terminal } from '../support/terminal.js';
import { chainOf, test } from '../support/world.js';

const HOUR = 3_600_000;

test('doctor checks each part, warns of what will collide, and only reads', async ({ world }) => {
  const lakehouses = ['a', { name: 'b', definitions: [{ name: 'Wide', extendedLineage: true }] }];
  const here = await world({ emulator: { workspaces: { Sales: { lakehouses } } } });
  const cwd = scratch({ 'c.json': chainOf({ a: {}, b: { definition: 'Wide' } }), 'typo.json': chainOf({ aa: {} }) });
  const { run, json } = terminal(cwd, envOf(here));
  expect(await run('fabric schedules create a -w Sales --at 02:00 --yes')).toMatchObject({ code: 0 });
  const before = here.fabric.calls.length;

  const [checks, broken] = await Promise.all([
    json('doctor c.json'),
    run('doctor typo.json', { TEMPORAL_ADDRESS: '127.0.0.1:1' }),
  ]);
  expect(checks.map(({ result, subject }) => `${result} ${subject}`)).toEqual([
    ...['ok Temporal', 'ok worker', 'ok token'],
    ...['ok a', 'warning a', 'ok b', 'warning b', 'ok role'],
  ]);
  expect(checks[4].message).toContain(here.fabric.item('a').schedules[0].id);
  expect(checks[6].message).toContain('extended lineage');
  expect(broken.code).toBe(3);
  expect(broken.stdout).toMatch(/^failed +Temporal: Cannot reach.*\nok +token.*\nfailed .*Did you mean "a"\?\n$/);
  expect(new Set(here.fabric.calls.slice(before).map(({ method }) => method))).toEqual(new Set(['GET']));
  expect(await here.chains.listRuns()).toEqual([]);
});

test('doctor names the jobs in the way, and warns of shared capacity', async ({ world }) => {
  const Sales = { sharedCapacity: true, lakehouses: ['a', 'b'], semanticModels: ['model'] };
  const here = await world({ emulator: { workspaces: { Sales } } });
  const [stuck, running] = [
    here.fabric.item('a').addStuckJob(72 * HOUR),
    here.fabric.item('b').addStuckJob(2.5 * HOUR),
  ];
  here.fabric.item('model').addHistory([1000, 1000]);
  const cwd = scratch({ 'c.json': chainOf({ a: {}, b: {}, model: { semanticModel: 'model' } }) });
  const lines = (await terminal(cwd, envOf(here)).json('doctor c.json')).map(
    ({ result, subject, message }) => `${result} ${subject}: ${message}`,
  );
  expect(lines.slice(3)).toEqual(
    [
      '^ok a: lakehouse "a"$',
      `^warning a: Job ${stuck.id} .* for 7[12] h`,
      `^ok b: .*job ${running.id}, active for 2 h`,
      '^ok model',
      '^warning model: .*shared \\(Pro\\) capacity.*2 of its 8',
      '^ok role',
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("doctor takes a folder, tries each gate's login, and names a role that is too low", async ({ world }) => {
  const lakehouses = [{ name: 'a', views: [{ name: 'v', columns: ['id'] }] }, { name: 'b', refuseSqlLogin: true }, 'c'];
  const workspaces = { Sales: { lakehouses }, Finance: { role: 'Viewer', lakehouses: ['d'] } };
  const here = await world({ emulator: { workspaces } });
  here.fabric.item('a').addHistory([1000]);
  const quality = { maxDroppedRows: 0 };
  const cwd = scratch({
    'bad.yaml': 'name: [',
    'gated.json': chainOf({ a: { quality: { unique: { v: ['idd'] } } }, b: { quality }, c: { quality } }),
    'other.json': chainOf({ d: { workspace: 'Finance' }, c: {} }),
  });
  const { code, stdout } = await terminal(cwd, envOf(here)).run('doctor .');
  expect(code).toBe(2);
  expect(stdout.split('\n').filter((line) => !/^ok .*(: lakehouse |Temporal|worker|token)|^$/.test(line))).toEqual(
    [
      '^ok +gated.json: a: the gate can log in to the SQL endpoint localhost,\\d+$',
      '^warning gated.json: a: .*no column "idd", only: id',
      '^failed +gated.json: b: .*refused the login to "b"',
      '^ok +gated.json: c: the gate can log in',
      '^warning gated.json: c: There is no dbo.sys_dq_metrics yet',
      '^ok +gated.json: role: Contributor or higher in workspace "Sales"',
      '^warning other.json: role: This identity is only a Viewer in workspace "Finance"',
      '^failed +bad.yaml:1: ',
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(here.fabric.sqlLogins.flatMap(({ queries }) => queries).join()).not.toContain('[dbo].[v]');
});
