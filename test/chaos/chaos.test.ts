import { expect, inject, test } from 'vitest';
import { startEmulator } from '../../emulator/index.js';
import { FabricClient } from '../../fabric/index.js';
import { duplicateJobs, earlyCalls, orphans, overLimit, silentFailures, staleSuccesses } from './audit.js';
import { runChaos } from './chaos.js';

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
