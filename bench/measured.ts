// Figures from a real Temporal server and a real worker, against the emulator.

import { execFileSync } from 'node:child_process';
import type { Client } from '@temporalio/client';
import { median } from '../engine/call/pacing.js';
import { bin } from '../test/support/cli.js';
import { withRig } from './rig.js';
import { sized } from './size.js';

const SHORT_JOBS = { jobMs: 200, retryAfterSeconds: 1 };
const QUICK = { defaults: { poll: { min: '1s' } } };
const seconds = (ms: number): string => `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 0)} s`;

export function benchHandOver(): Promise<string[]> {
  return withRig({ steps: sized(30, 2), emulator: SHORT_JOBS }, async ({ fabric, run }) => {
    await run((n) => ({ dependsOn: n ? [`s${n - 1}`] : [] }), QUICK);
    const gaps = fabric.jobs
      .slice(1)
      .map((job, n) => job.createdAt - (fabric.item(`s${n}`).calls.at(-1)?.repliedAt ?? 0));
    return [
      `from seeing a job end to its dependent's start call: median ${seconds(median(gaps) ?? 0)}, worst ${seconds(Math.max(...gaps))}`,
    ];
  });
}

export async function benchScale(): Promise<string[]> {
  const lines: string[] = [];
  for (const steps of sized([100, 1000], [8])) {
    const line = await withRig({ steps, emulator: SHORT_JOBS }, async ({ fabric, client, run, memoryMiB }) => {
      const began = Date.now();
      // Four layers, each step after two of the layer above.
      const width = steps / 4;
      await run(
        (n) => ({ dependsOn: n < width ? [] : [`s${n - width}`, `s${n - (n % width) - width + ((n + 1) % width)}`] }),
        { ...QUICK, concurrency: 100 },
      );
      const took = seconds(Date.now() - began);
      return `${steps} steps: ${took}, ${fabric.calls.length} calls, worker ${await memoryMiB('peak')} MiB, ${await histories(client)}`;
    });
    lines.push(line);
  }
  return lines;
}

export function benchQuota(): Promise<string[]> {
  const count = sized(200, 2);
  const emulator = { ...sized({ jobMs: 30_000, retryAfterSeconds: 60 }, SHORT_JOBS), requestsPerMinute: 200 };
  return withRig({ steps: count, emulator, env: { FABRIC_REQUESTS_PER_MINUTE: '' } }, async ({ fabric, run }) => {
    const began = Date.now();
    const { steps } = await run(() => ({}), { concurrency: count, ...sized({}, QUICK) });
    const succeeded = Object.values(steps).filter(({ status }) => status === 'succeeded').length;
    const throttled = fabric.calls.filter(({ status }) => status === 429).length;
    return [
      `${count} steps at once: ${succeeded} succeeded in ${seconds(Date.now() - began)}, ${fabric.calls.length} calls, ${throttled} answered 429`,
    ];
  });
}

/** The worst moment: the start has left the worker and made no job, which takes two listings to be sure of. */
export function benchKill(): Promise<string[]> {
  return withRig(
    { steps: 1, emulator: SHORT_JOBS, env: { FABRIC_REQUEST_TIMEOUT: sized('', '2s') } },
    async ({ fabric, run, killAndRestartWorker }) => {
      const held = fabric.fault({ on: 'startJob', hang: 'headers' });
      const running = run(() => ({}), sized({}, QUICK));
      await fabric.waitFor(() => held.hits > 0);
      const killedAt = Date.now();
      await killAndRestartWorker();
      await running;
      return [
        `a worker killed during a start, and restarted: the job starts ${seconds((fabric.jobs[0]?.createdAt ?? 0) - killedAt)} late`,
      ];
    },
  );
}

/** As many polls as 24 hours take at the pace of a job with no history, but without the waits. */
export function benchLongRefresh(): Promise<string[]> {
  const polls = sized((24 * 3600) / 25, 5);
  return withRig(
    { steps: 1, emulator: { jobMs: Number.POSITIVE_INFINITY, retryAfterSeconds: 0 } },
    async ({ fabric, client, run }) => {
      fabric.fault({ on: 'getJob', skip: polls, run: () => fabric.jobs[0]?.finish() });
      await run(() => ({ poll: { max: '1ms' } }));
      return [`${polls} polls of one job: ${await histories(client)}`];
    },
  );
}

export function benchStartUp(): string[] {
  const time = (args: string[]): number => {
    const times = Array.from({ length: sized(15, 1) }, () => {
      const began = performance.now();
      execFileSync(process.execPath, args);
      return performance.now() - began;
    });
    return Math.round(median(times) ?? 0);
  };
  const bare = time(['-e', '0']);
  const validate = time([bin, 'validate', 'examples/formula-1/formula-1.yaml']);
  return [
    `validate takes ${validate - bare} ms more than node -e 0 (${bare} ms), and --help ${time([bin, '--help']) - bare} ms more`,
  ];
}

export async function histories(client: Client): Promise<string> {
  const most = { events: 0, bytes: 0, payload: 0 };
  let total = 0;
  for await (const { workflowId, runId } of client.workflow.list()) {
    const { historyLength, historySize = 0 } = await client.workflow.getHandle(workflowId, runId).describe();
    total += historyLength;
    most.events = Math.max(most.events, historyLength);
    most.bytes = Math.max(most.bytes, historySize);
  }
  // Only the chain's payloads grow with its steps.
  JSON.stringify(await client.workflow.getHandle('mlvchain-bench').fetchHistory(), (key, value) => {
    if (key === 'payloads')
      most.payload = Math.max(most.payload, ...value.map(({ data }: { data: Uint8Array }) => data?.length ?? 0));
    return key === 'payloads' ? undefined : value;
  });
  const mib = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(2)} MiB`;
  return `${total} events in all; largest history ${most.events} events and ${mib(most.bytes)}; largest payload ${mib(most.payload)}`;
}
