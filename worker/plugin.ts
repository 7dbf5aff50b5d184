import { createRequire } from 'node:module';
import type { WorkerPlugin } from '@temporalio/worker';
import { type ActivityOptions, createActivities } from '../activities/index.js';
import { NexusName } from '../engine/wire-names.js';
import { nexusService } from './nexus-service.js';
import { prepareTaskQueue } from './task-queue.js';

/** Adds mlvchain's activities and Nexus service to a worker. Its workflows file must re-export `mlvchain/workflows`. */
export function mlvchainPlugin(options: ActivityOptions & PluginOptions = {}): WorkerPlugin {
  const activities = createActivities(options);
  return {
    name: 'mlvchain',
    async runWorker(worker, next) {
      // Side by side, since a host expects its worker to be running as soon as it has called `run`.
      await Promise.all([next(worker), prepareTaskQueue(worker, options)]);
    },
    configureWorker(worker) {
      const own = worker.nexusServices ?? [];
      // The SDK refuses two services of one name, and a host may have wrapped mlvchain in one already.
      const serves = options.nexus !== false && !own.some(({ definition }) => definition.name === NexusName.service);
      const { workerDeploymentOptions, workflowBundle, interceptors } = worker;
      const bundlesVersioned = workerDeploymentOptions?.useWorkerVersioning && !workflowBundle;
      return {
        ...worker,
        ...(bundlesVersioned && {
          interceptors: {
            ...interceptors,
            workflowModules: [...(interceptors?.workflowModules ?? []), versionedModule()],
          },
        }),
        activities: { ...worker.activities, ...activities },
        ...(serves && { nexusServices: [...own, nexusService()] }),
      };
    },
  };
}

// The SDK loads an interceptor's module before the workflows, whether or not it has any interceptor.
function versionedModule(): string {
  return createRequire(import.meta.url).resolve('mlvchain/workflows/versioned');
}

export interface PluginOptions {
  /** Whether to serve the Nexus service `mlvchain`. Default true. */
  nexus?: boolean;
}
