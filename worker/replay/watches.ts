import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { Runtime, type Worker } from '@temporalio/worker';
import { replaceOldWatches } from '../../runs/replay/old-watches.js';

const RETRY_MS = 30_000;

/** Replaces the watches of 0.2.0. Resolves after one try. If that fails, it tries again for as long as the worker runs. */
export async function replaceWatches(worker: Worker): Promise<void> {
  const { connection, namespace, taskQueue, dataConverter } = worker.options;
  if (!connection) return;
  const { logger } = Runtime.instance();
  try {
    for (const workflowId of await replaceOldWatches(new Client({ connection, namespace, dataConverter }), taskQueue))
      logger.info('Replaced a watch of an earlier release', { workflowId });
  } catch (error) {
    if (!isAlive(worker)) return;
    logger.warn('Could not look for watches of an earlier release', { error });
    void sleep(RETRY_MS, undefined, { ref: false }).then(() => (isAlive(worker) ? replaceWatches(worker) : undefined));
  }
}

function isAlive(worker: Worker): boolean {
  return worker.getState() === 'INITIALIZED' || worker.getState() === 'RUNNING';
}
