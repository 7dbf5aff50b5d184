import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { test as base, inject } from 'vitest';
import { createActivities } from '../../activities/index.js';
import { ChainClient } from '../../client/index.js';
import { startEmulator } from '../../emulator/index.js';
import { reportOf } from '../../index.js';

Runtime.install({ logger: new DefaultLogger('ERROR', () => {}), telemetryOptions: { logging: { forward: {} } } });

export const QUICK = { poll: { min: '50ms', max: '500ms' }, retry: { backoff: '50ms' } };
export const FOREVER = { durationMs: Number.POSITIVE_INFINITY };

/** A chain in the workspace "Sales" in which each step refreshes the lakehouse of its own name, unless it says otherwise. */
export function chainOf(steps, rest = {}) {
  const hasItem = (step) => ['notebook', 'pipeline', 'semanticModel'].some((kind) => kind in step);
  const entries = Object.entries(steps).map(([name, step]) => [
    name,
    hasItem(step) ? step : { lakehouse: name, ...step },
  ]);
  return {
    name: 'test',
    workspace: 'Sales',
    steps: Object.fromEntries(entries),
    ...rest,
    defaults: { ...QUICK, ...rest.defaults },
  };
}

export function throttled(retryAfter, body = { errorCode: 'RequestBlocked', message: 'Slow down.' }) {
  return { status: 429, headers: retryAfter === undefined ? {} : { 'Retry-After': retryAfter }, body };
}

export const callsTo = (item, operation) => item.calls.filter((call) => call.operation === operation);
export const ourJobs = (item) => item.jobs.filter((job) => job.byApi);
export const statuses = (report) =>
  Object.fromEntries(Object.entries(report.steps).map(([name, step]) => [name, step.status]));

/** An emulator, and a worker on a task queue of its own. Lakehouses a to d exist unless `emulator` says otherwise. */
export async function openWorld({
  emulator = {},
  activities = {},
  worker: workerOptions = {},
  address = inject('temporalAddress'),
} = {}) {
  const fabric = await startEmulator({
    workspaces: { Sales: { lakehouses: ['a', 'b', 'c', 'd'] } },
    jobMs: 100,
    retryAfterSeconds: 0,
    ...emulator,
  });
  const taskQueue = `test-${randomUUID().slice(0, 8)}`;
  const connection = await Connection.connect({ address });
  const client = new Client({ connection });
  const chains = new ChainClient(client, { taskQueue });
  const stops = [];

  async function addWorker(more = {}, replacedActivities = {}) {
    const { url, powerBiUrl, oneLakeUrl, token } = fabric;
    const native = await NativeConnection.connect({ address });
    const worker = await Worker.create({
      connection: native,
      taskQueue,
      workflowBundle: { codePath: inject('bundlePath') },
      activities: {
        ...createActivities({
          url,
          powerBiUrl,
          oneLakeUrl,
          credential: token,
          requestsPerMinute: 100_000,
          ...activities,
          ...more,
        }),
        ...replacedActivities,
      },
      stickyQueueScheduleToStartTimeout: '1s',
      // Runs workflows on the main thread, which saves starting one for each test.
      debugMode: true,
      ...workerOptions,
    });
    const running = worker.run().finally(() => native.close());
    const stop = () => {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      return running;
    };
    stops.push(stop);
    return { stop };
  }

  async function start(input, { type = 'fabricRefreshChain', id = `run-${randomUUID().slice(0, 8)}`, memo } = {}) {
    const handle = await client.workflow.start(type, { taskQueue, workflowId: id, args: [input], memo });
    const run = chains.getRun(id, handle.firstExecutionRunId);
    return Object.assign(run, {
      handle,
      /** The last report, however the run ends. */
      ended: () => run.result().catch((error) => reportOf(error) ?? run.status()),
      failure: () =>
        run.result().then(
          () => Promise.reject(new Error('The run completed.')),
          (error) => error.cause,
        ),
      until: (holds) =>
        fabric.waitFor(async () => {
          const report = await run.status();
          // Each query costs a workflow task, so they are spaced out.
          return holds(report) ? report : sleep(250);
        }),
    });
  }

  return {
    fabric,
    client,
    chains,
    taskQueue,
    start,
    addWorker,
    worker: await addWorker(),
    run: async (input, options) => (await start(input, options)).ended(),
    /** Resolves with the item's nth job that a start call made. */
    jobOn: (name, nth = 1) => fabric.waitFor(() => ourJobs(fabric.item(name))[nth - 1]),
    async close() {
      await fabric.close();
      await Promise.all(stops.map((stop) => stop()));
      await connection.close();
    },
  };
}

/** `test`, with `world(options)` to open worlds that are closed after it. */
export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
  world: async ({}, use) => {
    const opened = [];
    await use(async (options) => {
      opened.push(await openWorld(options));
      return opened.at(-1);
    });
    await Promise.all(opened.map((world) => world.close()));
  },
});

/** The workflows that should end by themselves. Records, and the queue for jobs, stay open. */
export async function openWorkflows(client, query = 'ExecutionStatus = "Running"') {
  const ids = [];
  for await (const { workflowId } of client.workflow.list({ query })) ids.push(workflowId);
  return ids.filter((id) => !/^mlvchain-(record|alerts|queue\/jobs)\//.test(id));
}
