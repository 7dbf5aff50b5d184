import { setTimeout as sleep } from 'node:timers/promises';
import { CliError } from '../exit.js';
import type { Temporal } from './connect.js';
import { NoWorkerError } from './errors.js';

// A live worker polls at least once a minute, and the server remembers a dead one for five.
const POLLER_FRESH_MS = 75_000;
const WORKER_GRACE_MS = 5000;

/** Sees to it that a worker answers queries and updates. */
export async function ensureQueryWorker(temporal: Temporal): Promise<void> {
  await (temporal.embedded?.startWorker('queriesOnly') ?? requireWorker(temporal));
}

/** For --detach: the embedded server and its worker end with the command, unless another keeps them. */
export function requireOtherWorker({ embedded }: Temporal): void {
  if (embedded?.hasOtherWorker() !== false) return;
  throw new CliError('--detach leaves the run to a worker: keep "mlvchain worker --local" running in this folder.');
}

/** The identities of the workers that polled lately. Throws if there are none. */
export async function requireWorker({ client, server, chains, within }: Temporal): Promise<string[]> {
  const request = { namespace: server.namespace, taskQueue: { name: chains.taskQueue } };
  for (const deadline = Date.now() + WORKER_GRACE_MS; ; await sleep(100)) {
    const { pollers } = await within(() => client.workflowService.describeTaskQueue(request));
    const fresh = pollers.filter(
      ({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds) * 1000 < POLLER_FRESH_MS,
    );
    if (fresh.length > 0) return fresh.map(({ identity }) => identity ?? '');
    if (Date.now() > deadline) throw new NoWorkerError(chains.taskQueue);
  }
}
