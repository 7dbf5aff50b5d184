import { NativeConnection, Worker, type WorkerOptions } from '@temporalio/worker';
import { type ActivityOptions, createActivities } from '../activities/index.js';
import { alertOptions, fabricOptions, type Settings } from './settings.js';
import { SHUTDOWN_TIMEOUT_MS, supervise } from './supervise.js';
import { prepareTaskQueue } from './task-queue.js';
import type { TemporalServer } from './temporal-server.js';
import { workflowBundle } from './workflow-bundle.js';

export interface RunningWorker {
  /** Rejects if the worker fails. */
  ended: Promise<void>;
  isRunning(): boolean;
  /** Lets calls in flight finish. Open runs go on with the next worker. */
  stop(): Promise<void>;
}

/** Thrown when the worker cannot start, or fails. The SDK's threads may outlive it, so the process must then exit. */
export class WorkerError extends Error {
  override readonly name = 'WorkerError';
}

function throwWorkerError(cause: unknown): never {
  const [reason] = String(cause instanceof Error ? cause.message : cause).split('\n');
  throw new WorkerError(`The worker failed (${reason}). Open runs go on with the next worker.`, { cause });
}

export function activityOptions(settings: Settings): ActivityOptions {
  return {
    ...fabricOptions(settings),
    chains: settings.MLVCHAIN_CHAINS,
    namedChainsOnly: settings.MLVCHAIN_NAMED_CHAINS_ONLY,
    target: settings.MLVCHAIN_TARGET,
    maxSparkJobs: settings.MLVCHAIN_MAX_SPARK_JOBS,
    ...alertOptions(settings),
  };
}

/** Without `options` the worker has no activities: it answers queries, and never calls Fabric. */
export async function startWorker(
  temporal: TemporalServer,
  taskQueue: string,
  options?: ActivityOptions,
  nexusServices?: WorkerOptions['nexusServices'],
): Promise<RunningWorker> {
  const activities = options && createActivities(options);
  const connection = await NativeConnection.connect(temporal.connectionOptions).catch(throwWorkerError);
  const worker = await Worker.create({
    connection,
    namespace: temporal.namespace,
    taskQueue,
    workflowBundle: await workflowBundle().catch(throwWorkerError),
    activities,
    nexusServices,
    // After this a quality check is cut short. Other calls always finish, within 40 s by default.
    shutdownGraceTime: '5s',
    shutdownForceTime: SHUTDOWN_TIMEOUT_MS,
    // An open step is two workflows. Beyond this the least recently used are replayed on their next task.
    maxCachedWorkflows: 600,
    stickyQueueScheduleToStartTimeout: '5s',
  }).catch(throwWorkerError);
  await prepareTaskQueue(worker, options);
  let stopRequested = false;
  const ended = supervise(worker, () => stopRequested)
    .then(() => connection.close())
    .catch(throwWorkerError);
  // The caller may not be waiting yet.
  ended.catch(() => {});
  return {
    ended,
    isRunning: () => worker.getState() === 'RUNNING',
    stop() {
      if (worker.getState() === 'RUNNING') {
        stopRequested = true;
        worker.shutdown();
      }
      return ended;
    },
  };
}
