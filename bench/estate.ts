import type { Client } from '@temporalio/client';
import { ChainClient } from '../client/index.js';
import { median } from '../engine/call/pacing.js';
import { WorkflowType } from '../engine/wire-names.js';
import { seeded } from '../test/support/random.js';
import { ok, playJob } from '../test/support/virtual-job.js';
import { type Rig, withRig } from './rig.js';
import { sized } from './size.js';

const LIMIT = sized(8, 2);
const CHAINS = sized(100, 1);
const STEPS = 5;
// A twentieth of a minute, and the back-off is shortened to match.
const JOB_MS = sized(3000, 200);
const SCALED = { poll: { min: '250ms' }, retry: { backoff: `${JOB_MS}ms` } };
const seconds = (ms: number): string => `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 0)} s`;

export async function benchCapacity(): Promise<string[]> {
  const emulator = { jobMs: JOB_MS, retryAfterSeconds: sized(3, 0), capacities: { default: { maxSparkJobs: LIMIT } } };
  const limited = await withRig(
    { steps: CHAINS * STEPS, emulator, env: { MLVCHAIN_MAX_SPARK_JOBS: `${LIMIT}` } },
    async (rig) => {
      const line = await runAll(rig);
      // The nth end that we saw frees the permit for the start that comes LIMIT later.
      const ends = rig.fabric.calls.filter(
        ({ operation, responseBody }) => operation === 'getJob' && Object(responseBody).status === 'Completed',
      );
      const gaps = rig.fabric.jobs.slice(LIMIT).map((job, n) => job.createdAt - (ends[n]?.repliedAt ?? 0));
      const gapMs = median(gaps) ?? 0;
      const meanGapMs = gaps.reduce((sum, gap) => sum + gap, 0) / gaps.length;
      return [
        `a limit of ${LIMIT}: ${line}; a freed permit is used after ${seconds(gapMs)} at the median, ${seconds(meanGapMs)} on average`,
        `with that average, and the lengths simulated: ${busyShare(60_000, 60_000, meanGapMs)} busy for jobs of a minute, ${busyShare(60_000, 90_000, meanGapMs)} for jobs of 60 to 90 s`,
      ];
    },
  );
  return [...limited, `no limit: ${await withRig({ steps: CHAINS * STEPS, emulator }, runAll)}`];
}

async function runAll({ fabric, client }: Rig): Promise<string> {
  const began = Date.now();
  const ends = Array.from({ length: CHAINS }, async (_, chain) => {
    const names = Array.from({ length: STEPS }, (_, n) => `s${chain * STEPS + n}`);
    const steps = Object.fromEntries(
      names.map((name, n) => [name, { lakehouse: name, dependsOn: names.slice(Math.max(n - 1, 0), n) }]),
    );
    const { run } = await new ChainClient(client).start({
      name: `chain-${chain}`,
      workspace: 'Bench',
      defaults: SCALED,
      steps,
    });
    return run.result();
  });
  const failedRuns = (await Promise.allSettled(ends)).filter(({ status }) => status === 'rejected').length;
  const failedJobs = fabric.jobs.filter(({ status }) => status === 'Failed').length;
  return `${CHAINS} chains of ${STEPS} steps end after ${seconds(Date.now() - began)}, with ${failedJobs} failed jobs and ${failedRuns} failed runs`;
}

/** With the default polling and Fabric's first Retry-After of 60 s. */
function busyShare(fromMs: number, toMs: number, gapMs: number): string {
  const random = seeded(1);
  const lengths = Array.from({ length: sized(1000, 2) }, () => random.int(fromMs, toMs));
  const held = lengths.map(
    (ms) =>
      playJob(
        { poll: (now: number) => ok({ id: 'job', status: now >= ms ? 'Completed' : 'InProgress' }) },
        { holdsPermit: true },
      ).endedAt + gapMs,
  );
  const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
  return `${((sum(lengths) / sum(held)) * 100).toFixed(1)}%`;
}

export function benchLongLine(): Promise<string[]> {
  const steps = sized(1000, 4);
  const emulator = { jobMs: Number.POSITIVE_INFINITY, retryAfterSeconds: 0 };
  return withRig({ steps, emulator, env: { MLVCHAIN_MAX_SPARK_JOBS: `${LIMIT}` } }, async ({ fabric, client, run }) => {
    const running = run(() => ({}), { concurrency: steps, defaults: { poll: { min: '1s' } } });
    await fabric.waitFor(
      () => fabric.calls.filter(({ operation }) => operation === 'listJobs').length >= steps,
      1_800_000,
    );
    for (let n = 0; n < steps; n++) fabric.item(`s${n}`).always({ durationMs: 100 });
    await fabric.waitFor(() => {
      for (const job of fabric.jobs.slice(0, LIMIT)) job.finish();
      return fabric.jobs.length > LIMIT;
    }, 600_000);
    await running;
    return [`${steps} jobs in one line: ${await largestHistory(client, WorkflowType.queue)}`];
  });
}

const withTables = (count: number): string[] => Array.from({ length: count }, (_, n) => `dbo.t${n}`);

export function benchUnchanged(): Promise<string[]> {
  const steps = sized(100, 2);
  return withRig({ steps, emulator: { jobMs: 200 } }, async ({ fabric, run }) => {
    for (let n = 0; n < steps; n++) fabric.item(`s${n}`).addTable('dbo.t0');
    const chain = [
      () => ({ sources: withTables(1) }),
      { concurrency: steps, defaults: { poll: { min: '1s' } } },
    ] as const;
    await run(...chain);
    const [began, calls] = [Date.now(), fabric.calls.length];
    const reused = Object.values((await run(...chain)).steps).filter((step) => step.reused).length;
    return [
      `${reused} of ${steps} steps reused in ${seconds(Date.now() - began)}, with ${fabric.calls.length - calls} calls`,
    ];
  });
}

export async function largestHistory(client: Client, type: string): Promise<string> {
  const most = { events: 0, bytes: 0, runs: 0 };
  for await (const { workflowId, runId } of client.workflow.list({ query: `WorkflowType = "${type}"` })) {
    const { historyLength, historySize = 0 } = await client.workflow.getHandle(workflowId, runId).describe();
    Object.assign(most, {
      events: Math.max(most.events, historyLength),
      bytes: Math.max(most.bytes, historySize),
      runs: most.runs + 1,
    });
  }
  return `the largest of ${most.runs} histories has ${most.events} events and ${(most.bytes / 2 ** 20).toFixed(2)} MiB`;
}
