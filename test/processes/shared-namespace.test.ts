import { Client, Connection } from '@temporalio/client';
import { expect, inject, onTestFinished, test } from 'vitest';
import { ChainClient } from '../../client/index.js';
import { startEmulator } from '../../emulator/index.js';
import { scratch } from '../support/scratch.js';
import { eventually, expectRefusal, terminal } from '../support/terminal.js';
import { chainOf, FOREVER } from '../support/world.js';

test("in a namespace without the search attributes, a task queue leaves another's chain of the same name alone", async () => {
  const [address, namespace] = [inject('temporalAddress'), 'two-teams'];
  const connection = await Connection.connect({ address });
  await connection.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: { seconds: 86_400 },
  });
  const theirs = new ChainClient(new Client({ connection, namespace }), { taskQueue: 'theirs' });
  const fabric = await startEmulator({ workspaces: { Sales: { lakehouses: ['a'] } }, retryAfterSeconds: 0 });
  onTestFinished(() => Promise.all([fabric.close(), connection.close()]));
  await eventually(() => theirs.listRuns());
  const cwd = scratch({ 'c.json': chainOf({ a: {} }, { name: 'sales', schedule: { cron: '0 2 1 1 *' } }) });
  const env = { ...fabric.env, TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace, MLVCHAIN_CHAINS: '.' };
  const { start, run } = terminal(cwd, { ...env, MLVCHAIN_TASK_QUEUE: 'ours' });
  const THEIRS = { MLVCHAIN_TASK_QUEUE: 'theirs' };
  const [ourWorker, theirWorker] = [start('worker'), start('worker', THEIRS)];
  await Promise.all([ourWorker.says('Worker started'), theirWorker.says('Worker started')]);

  fabric.item('a').script(FOREVER);
  const [{ run: theirRun }] = await Promise.all([theirs.start('sales'), run('apply', THEIRS)]);
  const job = await fabric.waitFor(() => fabric.jobs[0]);
  const [cancel, clash, apply] = await Promise.all([run('cancel sales'), run('run sales'), run('apply')]);
  expectRefusal(cancel, 2, /no run "sales" on the task queue ours/);
  expectRefusal(clash, 2, /taken by a run on the task queue "theirs"/);
  expectRefusal(apply, 2, /belongs to the task queue "theirs"/);
  job.finish();
  expect((await theirRun.result()).status).toBe('succeeded');
  await eventually(async () => expect(await theirs.listRuns()).toMatchObject([{ status: 'succeeded' }]));
  expect((await run('doctor', THEIRS)).stdout).toContain('worker: 1 on the task queue theirs');

  // Temporal still lists both as pollers. One said that it was stopping, and the other does not answer.
  ourWorker.child.kill('SIGTERM');
  theirWorker.child.kill('SIGKILL');
  await Promise.all([ourWorker.ended, theirWorker.ended]);
  for (const result of await Promise.all([run('doctor'), run('doctor', THEIRS)]))
    expect(result).toMatchObject({ code: 3, stdout: expect.stringMatching(/failed +worker: No worker/) });
});
