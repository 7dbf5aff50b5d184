import type { WorkerPlugin } from '@temporalio/worker';
import { type ActivityOptions, createActivities } from '../activities/index.js';

/** Adds mlvchain's activities to a worker, and nothing else. Its workflows file must re-export `mlvchain/workflows`. */
export function mlvchainPlugin(options: ActivityOptions = {}): WorkerPlugin {
  const activities = createActivities(options);
  return {
    name: 'mlvchain',
    configureWorker: (worker) => ({ ...worker, activities: { ...worker.activities, ...activities } }),
  };
}
