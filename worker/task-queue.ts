import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import type { Worker } from '@temporalio/worker';
import type { ActivityOptions } from '../activities/index.js';
import { allChannels } from '../alerts/destinations.js';
import { wakeAlerts } from '../runs/alert-inbox.js';
import * as replay from '../runs/replay/old-watches.js';

const RETRY_MS = 30_000;

/**
 * Has the deadlines of the worker's chains kept, and replaces the watches of 0.2.0. Resolves after one try. If that fails,
 * it tries again for as long as the worker runs.
 */
export async function prepareTaskQueue(worker: Worker, options: ActivityOptions = {}): Promise<void> {
  const { connection, namespace, taskQueue, dataConverter } = worker.options;
  if (!connection) return;
  // Merely importing the plugin must not load Temporal's native core.
  const { logger } = (await import('@temporalio/worker')).Runtime.instance();
  const client = new Client({ connection, namespace, dataConverter });
  try {
    if (options.chains && allChannels(options).length > 0) await wakeAlerts({ client, taskQueue });
    for (const workflowId of await replay.replaceOldWatches(client, taskQueue))
      logger.info('Replaced a watch of an earlier release', { workflowId });
  } catch (error) {
    if (!isAlive(worker)) return;
    logger.warn("Could not check the task queue's watches and alerts. Trying again", { error });
    void sleep(RETRY_MS, undefined, { ref: false }).then(() =>
      isAlive(worker) ? prepareTaskQueue(worker, options) : undefined,
    );
  }
}

function isAlive(worker: Worker): boolean {
  return worker.getState() === 'INITIALIZED' || worker.getState() === 'RUNNING';
}
