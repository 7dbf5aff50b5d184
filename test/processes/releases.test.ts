// Workers of two releases on one task queue, and a host that uses Worker Versioning.
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { expect, inject, onTestFinished } from 'vitest';
import { FORMAT } from '../../engine/format.js';
import { jobQueueId, recordId } from '../../engine/wire-names.js';
import { mlvchainPlugin } from '../../worker/plugin.js';
import { duplicateJobs, orphans, staleSuccesses } from '../chaos/audit.js';
import { scratch } from '../support/scratch.js';
import { envOf, terminal } from '../support/terminal.js';
import { chainOf, test } from '../support/world.js';

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Today's build, with the next format. */
function nextRelease() {
  const folder = scratch({});
  for (const path of ['dist', 'package.json']) cpSync(inRepository(path), join(folder, path), { recursive: true });
  symlinkSync(inRepository('node_modules'), join(folder, 'node_modules'));
  const edit = (path, from, to) => {
    const text = readFileSync(join(folder, path), 'utf8');
    expect(text).toContain(from);
    writeFileSync(join(folder, path), text.replace(from, to));
  };
  edit('dist/engine/format.js', `FORMAT = ${FORMAT}`, `FORMAT = ${FORMAT + 1}`);
  // Its activities answer in a shape that today's workflows cannot read, while its workflows read both.
  edit('dist/activities/format.js', '{ ...STAMP, value }', '{ ...STAMP, renamed: value }');
  edit(
    'dist/workflows/shared/calls.js',
    'Object(answer).value',
    "('renamed' in answer ? answer.renamed : answer.value)",
  );
  return { folder, program: join(folder, 'dist/cli/main.js') };
}

test('runs succeed while a worker of a newer format joins, and after the older has left', { timeout: 300_000 }, async ({
  world,
}) => {
  const here = await world();
  const { fabric } = here;
  const chainOn = (name, first, second) =>
    chainOf({ [first]: { dependsOn: [] }, [second]: { dependsOn: [first] } }, { name });
  const runs = [];
  const round = () =>
    Promise.all(
      [chainOn('one', 'a', 'b'), chainOn('other', 'c', 'd')].map(async (chain) =>
        runs.push({ id: chain.name, chain, report: await here.run(chain) }),
      ),
    );
  await round();
  const { folder, program } = nextRelease();
  const newer = terminal(folder, { ...envOf(here), XDG_CACHE_HOME: folder }, program).start('worker');
  await newer.says('Worker started');
  await round();
  await Promise.all([round(), fabric.waitFor(() => fabric.jobs.length > 8, 200_000).then(here.worker.stop)]);

  expect(runs.map(({ report }) => report.status)).toEqual(Array(6).fill('succeeded'));
  expect([staleSuccesses(fabric, runs), duplicateJobs(fabric), orphans(fabric), fabric.jobs.length]).toEqual([
    [],
    [],
    [],
    12,
  ]);
  const refusals = [];
  for await (const { workflowId, runId } of here.client.workflow.list({ query: `TaskQueue = "${here.taskQueue}"` }))
    refusals.push(
      /newer release/.test(JSON.stringify(await here.client.workflow.getHandle(workflowId, runId).fetchHistory())),
    );
  expect(refusals).toContain(true);
});

test.for([true, false])(
  'with useWorkerVersioning: %s, runs succeed and nothing is pinned',
  async (useWorkerVersioning, { world }) => {
    const here = await world();
    await here.worker.stop();
    const { fabric, client, taskQueue } = here;
    const connection = await NativeConnection.connect({ address: inject('temporalAddress') });
    onTestFinished(() => connection.close());
    const version = { deploymentName: taskQueue, buildId: '1' };
    const worker = await Worker.create({
      connection,
      taskQueue,
      workflowsPath: inRepository('dist/workflows/index.js'),
      plugins: [
        mlvchainPlugin({
          url: fabric.url,
          oneLakeUrl: fabric.oneLakeUrl,
          powerBiUrl: fabric.powerBiUrl,
          credential: fabric.token,
        }),
      ],
      workerDeploymentOptions: {
        version,
        useWorkerVersioning,
        ...(useWorkerVersioning && { defaultVersioningBehavior: 'PINNED' }),
      },
    });
    await worker.runUntil(async () => {
      const makeCurrent = () =>
        client.workflowService.setWorkerDeploymentCurrentVersion({ namespace: 'default', ...version });
      if (useWorkerVersioning) await fabric.waitFor(() => makeCurrent().catch(() => sleep(500)));
      expect((await here.run(chainOf({ a: {} }))).status).toBe('succeeded');
    });
    const AUTO_UPGRADE = 2;
    for (const id of [jobQueueId(taskQueue), recordId(taskQueue, fabric.item('a').id)]) {
      const { versioningInfo } = (await client.workflow.getHandle(id).describe()).raw.workflowExecutionInfo;
      expect(versioningInfo?.behavior || undefined).toBe(useWorkerVersioning ? AUTO_UPGRADE : undefined);
    }
  },
);
