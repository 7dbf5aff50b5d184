import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { findLostJob, isActive, isTransient, pastDurationsMs, wasDropped } from '../../engine/job/job.js';
import { toJobFailure } from '../../freshness/job-failure.js';
import { jobsForHistory, listJobs } from '../../tenant/job-list.js';
import { emulated } from '../fabric/servers.js';
import { ok, pastJobs, playJob } from '../support/virtual-job.js';

const HOUR = 3_600_000;
const iso = (ms) => new Date(ms).toISOString();

describe("an item's job list", () => {
  test("leaves out a notebook's portal session, and never takes a pipeline's run for ours", async () => {
    const { emulator, fabric, refOf } = await emulated();
    const list = () => listJobs(fabric, { ...refOf('ingest'), kind: 'notebook' });
    const startAs = (jobType) => emulator.item('ingest').startJob({ jobType, invokeType: 'Manual' });
    const baseline = { ids: [], listedAt: (await list()).listedAt };
    for (const jobType of ['RunNotebookInteractive', 'SparkSecurityControl']) startAs(jobType);
    expect((await list()).jobs).toEqual([]);

    const byPipeline = startAs('PipelineRunNotebook');
    expect((await list()).jobs.filter(isActive)).toMatchObject([{ id: byPipeline.id }]);
    expect(findLostJob(baseline, (await list()).jobs)).toEqual({ doubtful: [] });
    const ours = startAs('RunNotebook');
    expect(findLostJob(baseline, (await list()).jobs).ours.id).toBe(ours.id);
  });

  test.each([
    ['lakehouse', 'gold', 25, true],
    ['lakehouse', 'gold', 27, false],
    ['semanticModel', 'model', 27, false],
    ['notebook', 'ingest', 100, true],
    ['pipeline', 'land', 100, true],
  ])("of a %s (%s) has a job of %i hours, by Fabric's clock, as active: %s", async (kind, name, hours, active) => {
    const { emulator, fabric, refOf } = await emulated({ clockOffsetMs: -48 * HOUR });
    emulator.item(name).addStuckJob(hours * HOUR);
    const [job] = (await listJobs(fabric, { ...refOf(name), kind })).jobs;
    expect([isActive(job), Math.round(job.ageMs / HOUR)]).toEqual([active, hours]);
  });
});

describe('the part of a list that goes into history', () => {
  test.each([
    ['finished', (index) => ({ status: 'Completed', startedAt: iso(-index * HOUR), endedAt: iso(1 - index * HOUR) })],
    ['recent', () => ({ status: 'Failed', startedAt: iso(0), endedAt: iso(0) })],
    ['active', (index) => ({ status: 'InProgress', startedAt: iso(-index) })],
    ['undated', () => ({ status: 'NotStarted' })],
  ])('is small for 15,000 %s jobs', (_, fields) => {
    const jobs = Array.from({ length: 15_000 }, (_, index) => ({ id: crypto.randomUUID(), ...fields(index) }));
    for (const query of [undefined, { since: { ids: [], listedAt: 0 } }, { overlapping: jobs[0] }]) {
      expect(JSON.stringify(jobsForHistory({ jobs, listedAt: 1000 }, query)).length).toBeLessThan(40_000);
    }
  });

  test('still lets a lost start be adopted', () => {
    const old = pastJobs(Array(15_000).fill(1000))
      .map((job) => ({ ...job, invokeType: 'Manual' }))
      .reverse();
    const ours = { id: 'ours', status: 'Completed', invokeType: 'Manual', startedAt: iso(1) };
    const { outcome } = playJob({
      look: () => ok(jobsForHistory({ jobs: old, listedAt: 0 })),
      start: () => ({ kind: 'unavailable', sent: true, problem: { code: 'Timeout', message: '' } }),
      search: (now, _, { baseline }) =>
        ok(jobsForHistory({ jobs: [ours, ...old], listedAt: now }, { since: baseline })),
      poll: () => ok(ours),
    });
    expect(outcome).toMatchObject({ result: 'completed', adopted: true });
  });

  test('leads to the same decisions as the whole list', () => {
    const jobsBetween = (min, max, maxLength) =>
      fc
        .array(
          fc.record({
            start: fc.integer({ min, max }),
            status: fc.constantFrom('Completed', 'Failed', 'Cancelled', 'Deduped', 'InProgress'),
            invokeType: fc.constantFrom('Manual', 'Scheduled'),
          }),
          { maxLength, size: 'max' },
        )
        .map((jobs) =>
          jobs
            .sort((a, b) => b.start - a.start)
            .map(({ start, ...job }, index) => ({
              ...job,
              id: `${min}/${index}`,
              startedAt: iso(start),
              endedAt: job.status === 'InProgress' ? undefined : iso(start + 60_000 + index),
            })),
        );
    fc.assert(
      fc.property(jobsBetween(-HOUR, -1, 80), jobsBetween(0, HOUR / 6, 3), (before, added) => {
        const { jobs, completeSince } = jobsForHistory({ jobs: before, listedAt: 0 });
        expect(jobs.some(isActive)).toBe(before.some(isActive));
        expect(pastDurationsMs(jobs).sort()).toEqual(pastDurationsMs(before).sort());

        const after = { jobs: [...added, ...before] };
        const since = { ids: jobs.map(({ id }) => id), listedAt: 0, completeSince };
        const found = ({ ours, doubtful }) => [ours?.id, doubtful.map(({ id }) => id).sort()];
        expect(found(findLostJob(since, jobsForHistory(after, { since }).jobs))).toEqual(
          found(findLostJob({ ids: before.map(({ id }) => id), listedAt: 0 }, after.jobs)),
        );
        for (const overlapping of added) {
          const part = jobsForHistory(after, { overlapping }).jobs;
          expect(wasDropped(overlapping, part)).toBe(wasDropped(overlapping, after.jobs));
        }
      }),
    );
  });
});

test.each([
  ['Unable to acquire user token for the job', [], true],
  ['Failed to get an access token for the storage account', [], false],
  ['The Livy session has FAILED', ['livy session has failed'], true],
  [`${'x'.repeat(900)} deadlock ${'x'.repeat(900)}`, ['Deadlock'], true],
  ['Division by zero', ['deadlock'], false],
  ['Division by zero', ['jobinstancestatusfailed'], true],
  ['Division by zero', ['JobInstance'], false],
])('a failure is transient by its message or its whole code (%#)', (message, retryOn, transient) => {
  const failure = toJobFailure({ code: 'JobInstanceStatusFailed', message, isRetriable: false });
  expect(isTransient(failure, retryOn)).toBe(transient);
});
