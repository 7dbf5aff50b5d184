import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startEmulator } from '../../emulator/index.js';
import { isAlive, sendSignal } from '../../worker/embedded/processes.js';
import { scratch } from '../support/scratch.js';
import { eventually, terminal } from '../support/terminal.js';
import { chainOf, FOREVER, ourJobs } from '../support/world.js';

test('run --local goes on after Ctrl-C and after a kill, shares its server, and leaves none behind', async () => {
  const fabric = await startEmulator({ workspaces: { Sales: { lakehouses: ['a', 'b'] } }, retryAfterSeconds: 0 });
  onTestFinished(() => fabric.close());
  const [a, b] = [fabric.item('a'), fabric.item('b')];
  for (const item of [a, b]) item.script(FOREVER);
  const defaults = { poll: { min: '1s', max: '1s' } };
  const cwd = scratch({ 'a.json': chainOf({ a: {} }, { defaults }), 'b.json': chainOf({ b: {} }, { name: 'other' }) });
  const servers = new Set<number>();
  onTestFinished(() => {
    for (const pid of servers) sendSignal(pid, 'SIGKILL');
  });
  const server = () => {
    const { pid } = JSON.parse(readFileSync(join(cwd, '.mlvchain/server.json'), 'utf8'));
    servers.add(pid);
    return pid;
  };
  const { start } = terminal(cwd, {
    ...fabric.env,
    // Temporal waits out the timeout of a call that the kill cuts off.
    FABRIC_REQUEST_TIMEOUT: '3s',
    // The embedded server is on loopback, so a proxy must not come between.
    ...{ http_proxy: 'http://127.0.0.1:1', no_proxy: '', NO_PROXY: '' },
  });

  const interrupted = start('run a.json --local');
  await interrupted.says('a running');
  await fabric.waitFor(() => ourJobs(a)[0]);
  const first = server();
  interrupted.child.kill('SIGINT');
  expect(await interrupted.ended).toMatchObject({ code: 3, stderr: expect.stringContaining('with a under way') });
  expect(isAlive(first)).toBe(false);
  servers.delete(first);

  const killed = start('run a.json --local');
  await killed.says(/Attached to mlvchain-test.*a running/s);
  const orphan = server();
  killed.child.kill('SIGKILL');
  await killed.ended;

  // The job ends while nobody watches, which leaves the run only moments from its own end.
  ourJobs(a)[0].finish();
  const repeated = start('run a.json --local --json');
  await repeated.says('Attached to mlvchain-test');
  const beside = start('run b.json --local');
  const { code, stdout } = await repeated.ended;
  expect(code).toBe(0);
  expect(ourJobs(a).map(({ id }) => id)).toEqual([JSON.parse(stdout).steps.a.jobId]);

  await beside.says('b running');
  expect(server()).toBe(orphan);
  (await fabric.waitFor(() => ourJobs(b)[0])).finish();
  expect(await beside.ended).toMatchObject({ code: 0 });
  await eventually(() => expect(isAlive(orphan)).toBe(false));
  servers.delete(orphan);
}, 240_000);

test('the demo rides out a 429, ignores the settings around it, and cleans up', async () => {
  const cwd = scratch();
  const { code, stdout, stderr } = await terminal(cwd, { TMPDIR: cwd, MLVCHAIN_TARGET: 'none' }).run('demo');
  expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringMatching(/^retail: succeeded/) });
  expect(stderr).toMatch(/^Fabric is emulated.*Temporal UI: http:\/\/127.0.0.1:\d+.*Fabric asked to wait 4 s/s);
  expect(stdout).toMatch(
    /3 succeeded.* sales-report .*dim_store changed.*is 0, against a target of 30 min.*is 2\d min/s,
  );
  expect(stderr).toContain('answered 1 with 429, and ran 10 jobs');
  expect(stderr).not.toContain('Warning');
  expect(readdirSync(cwd)).toEqual([]);
});
