import { fileURLToPath } from 'node:url';
import { Worker, type WorkerOptions } from '@temporalio/worker';
import { type ActivityOptions, mlvchainPlugin } from 'mlvchain/worker';
import * as activities from './activities.js';
import { sales } from './chains.js';

export function createWorker(options: WorkerOptions, fabric: ActivityOptions): Promise<Worker> {
  return Worker.create({
    ...options,
    workflowsPath: fileURLToPath(new URL('workflows.js', import.meta.url)),
    activities,
    plugins: [mlvchainPlugin({ ...fabric, chains: [sales] })],
  });
}
