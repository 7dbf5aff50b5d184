import { expect, inject, test } from 'vitest';
import { startEmulator } from '../../emulator/index.js';
import { jobQueueId, WorkflowType } from '../../engine/wire-names.js';
import { FabricClient } from '../../fabric/index.js';
import {
  duplicateJobs,
  earlyCalls,
  locksLeftBehind,
  mixedReads,
  orphans,
  overLimit,
  silentFailures,
  staleSuccesses,
  ungatedReads,
} from './audit.js';
import { runChaos } from './chaos.js';
import { LAKEHOUSES } from './faults.js';

// Fixed, so that a failure can be repeated. `npm run chaos` draws a new seed each time.
const seed = 1;

test(`a short chaos run keeps every promise (seed ${seed})`, { timeout: 300_000 }, async () => {
  const { exercised, breaches } = await runChaos({
    seed,
    steps: 10,
    workerKills: 1,
    serverKills: 1,
    codePath: inject('bundlePath'),
  });
  expect(breaches).toEqual({
    stale: [],
    duplicates: [],
    orphans: [],
    early: [],
    silent: [],
    locks: [],
    overLimit: [],
    mixed: [],
    ungated: [],
  });
  expect(exercised).toMatchObject({ workerKills: 1, serverKills: 1 });
  expect(exercised.retryAftersRecorded).toBeGreaterThan(0);
});

test('each count catches a client that breaks its promise', async ({ onTestFinished }) => {
  const fabric = await startEmulator({ workspaces: { Sales: { lakehouses: ['a'] } }, jobMs: 0, retryAfterSeconds: 60 });
  onTestFinished(() => fabric.close());
  const { id: itemId, workspaceId } = fabric.item('a');
  const { jobs } = new FabricClient({ url: fabric.url, credential: fabric.token });
  const first = await jobs.refreshViews({ workspaceId, itemId });
  const recorded = Date.now();
  await fabric.waitFor(() => Date.now() > recorded);
  const second = await jobs.refreshViews({ workspaceId, itemId });

  const chain = { steps: { a: { lakehouse: 'a', dependsOn: [] } } };
  const aged = { steps: { a: { ...chain.steps.a, freshFor: '0ms' } } };
  const report = {
    status: 'succeeded',
    startedAt: new Date().toISOString(),
    steps: { a: { status: 'succeeded', jobId: first.jobId }, b: { status: 'failed' } },
  };
  expect(staleSuccesses(fabric, [{ id: 'run', chain, report }])).toEqual(['run/a']);
  expect(duplicateJobs(fabric)).toEqual([second.jobId]);
  expect(orphans(fabric)).toEqual([first.jobId, second.jobId]);
  expect(earlyCalls(fabric, [{ itemId, closedAt: Number.POSITIVE_INFINITY, recordedAt: [recorded] }])).toHaveLength(1);
  expect(
    staleSuccesses(fabric, [
      { id: 'run', chain: aged, report: { ...report, steps: { a: { ...report.steps.a, reused: true } } } },
    ]),
  ).toEqual(['run/a']);
  expect(overLimit(fabric, 0)).toEqual([first.jobId, second.jobId]);
  expect(silentFailures([{ id: 'run', report }])).toEqual(['run']);
});

test('mixed and ungated catch a client that reads during a write, or after a breach', async ({ onTestFinished }) => {
  const fabric = await startEmulator({
    workspaces: { Sales: { lakehouses: LAKEHOUSES } },
    jobMs: Number.POSITIVE_INFINITY,
  });
  onTestFinished(() => fabric.close());
  const { jobs } = new FabricClient({ url: fabric.url, credential: fabric.token });
  async function begin(name, plan = {}) {
    const item = fabric.item(name);
    item.script(plan);
    await jobs.refreshViews({ workspaceId: item.workspaceId, itemId: item.id });
    return item.jobs.at(-1);
  }
  async function end(job) {
    await fabric.waitFor(() => Date.now() > job.createdAt);
    job.finish();
    await fabric.waitFor(() => Date.now() > job.endedAt);
    return job;
  }
  const reads = { d: ['a.dbo.x'] };
  const read = async () => `${(await end(await begin('d'))).id} read a.dbo.x`;
  const write = async (plan) => end(await begin('a', { views: [{ name: 'dbo.x', ...plan }] }));

  const writer = await begin('a');
  const during = await read();
  await end(writer);
  await write({ dropped: 1 });
  await write({});
  const afterIncrement = await read();
  await write({ policy: 'full', repeatKey: true });
  const withBadKey = await read();
  await write({});
  await read();
  const early = { name: 'a', from: Date.now(), to: Date.now() };
  await write({ dropped: 1 });
  const beforeAccept = await read();
  const accept = { name: 'a.dbo.x', from: Date.now(), to: Date.now() };
  await fabric.waitFor(() => Date.now() > accept.to);
  await read();

  expect(mixedReads(fabric, reads)).toEqual([`${during} during ${writer.id}`]);
  expect(ungatedReads(fabric, reads, [early, accept])).toEqual([afterIncrement, withBadKey, beforeAccept]);
});

test('locks catches a ticket and a window that the queue still has', async () => {
  const line = { holders: [{ name: 'a/x' }], waiting: [{ name: 'b/y' }], window: { open: true } };
  const open = [
    { workflowId: jobQueueId('q'), type: WorkflowType.queue },
    { workflowId: 'record', type: WorkflowType.record },
    { workflowId: 'turn', type: WorkflowType.turn },
  ];
  const client = { workflow: { getHandle: () => ({ query: async () => line }), list: () => open } };
  expect(await locksLeftBehind(client, 'q', 0)).toEqual([
    'the ticket of a/x',
    'the ticket of b/y',
    'the maintenance window',
    'turn',
  ]);
});
