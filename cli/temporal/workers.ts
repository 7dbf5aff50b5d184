import { setTimeout as sleep } from 'node:timers/promises';
import { recentWorkers } from '../../runs/workers.js';
import { CliError } from '../exit.js';
import type { Temporal } from './connect.js';
import { NoWorkerError } from './errors.js';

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
export async function requireWorker({ client, chains, within }: Temporal): Promise<string[]> {
  for (const deadline = Date.now() + WORKER_GRACE_MS; ; await sleep(100)) {
    const workers = await within(() => recentWorkers({ client, taskQueue: chains.taskQueue }));
    if (workers.length > 0) return workers;
    if (Date.now() > deadline) throw new NoWorkerError(chains.taskQueue);
  }
}
