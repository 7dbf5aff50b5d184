import { NativeConnection, Worker } from '@temporalio/worker';
import { expect, inject, onTestFinished } from 'vitest';
import { mlvchainPlugin } from '../../worker/index.js';
import { test } from '../support/world.js';
import { SECOND } from './release.js';
import { commitOverdue, watched, watchedLakehouses } from './situations.js';
import { openStage, patiently, shows, succeeds } from './stage.js';

test("the plugin replaces a watch of 0.2.0, which keeps its versions though its jobs' workflows have passed retention", async ({
  world,
}) => {
  const chains = [watched('w')];
  const stage = await openStage(world, SECOND, {
    chains,
    emulator: { workspaces: { Sales: { lakehouses: watchedLakehouses('w') } } },
  });
  const { address, client, fabric, released, today, taskQueue, jobsOn } = stage;
  const current = { watches: [{ status: 'current', lastRun: { status: 'succeeded' } }] };
  await succeeds(released, 'apply');
  await stage.jobOn('w-still');
  await shows(released, 'schedules list', current);
  await stage.stopRelease('SIGTERM');
  const query = 'WorkflowType = "fabricRefreshJob"';
  for await (const { workflowId, runId } of client.workflow.list({ query }))
    await client.workflowService.deleteWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId, runId },
    });
  await patiently(async () => expect((await client.workflow.count(query)).count).toBe(0));
  commitOverdue(fabric, 'w');

  const { url, powerBiUrl, oneLakeUrl, token: credential } = fabric;
  const connection = await NativeConnection.connect({ address });
  const plugins = [mlvchainPlugin({ url, powerBiUrl, oneLakeUrl, credential, chains })];
  onTestFinished(() => connection.close());
  const worker = await Worker.create({
    connection,
    taskQueue,
    workflowBundle: { codePath: inject('bundlePath') },
    plugins,
  });
  await worker.runUntil(async () => {
    await stage.jobOn('w', 2);
    await shows(today, 'schedules list', current);
  });
  expect(['w', 'w-still'].map((name) => jobsOn(name).length)).toEqual([2, 1]);
});
