import type { Client } from '@temporalio/client';
import type { WorkerOptions } from '@temporalio/worker';
import getPort from 'get-port';
import { FabricClient } from '../fabric/index.js';
import type { Settings } from './settings.js';
import { pageUrlOf } from './status-server.js';
import type { TemporalServer } from './temporal-server.js';
import { startUnattended } from './unattended.js';
import { activityOptions, type RunningWorker, startWorker } from './worker.js';

interface Place {
  server: TemporalServer;
  client: Client;
  settings: Settings;
  uiUrl?: string;
  local: boolean;
}

// Beside the embedded UI's.
const LOCAL_PORT = 8234;

/** A worker that is meant to stay up. On the embedded server it serves the page without being asked. */
export async function startWorkerWithPage(
  { server, client, settings: given, uiUrl, local }: Place,
  nexusServices?: WorkerOptions['nexusServices'],
): Promise<RunningWorker & { pageUrl?: string }> {
  const { MLVCHAIN_STATUS_HOST: host } = given;
  const port = given.MLVCHAIN_STATUS_PORT ?? (local ? await getPort({ host, port: LOCAL_PORT }) : undefined);
  const settings = { ...given, MLVCHAIN_STATUS_PORT: port };
  const pageUrl = settings.MLVCHAIN_STATUS_URL ?? (port === undefined ? undefined : pageUrlOf(host, port));
  const options = { ...activityOptions(settings), uiUrl, local, statusUrl: pageUrl };
  const fabric = new FabricClient(options);
  const worker = await startWorker(server, settings.MLVCHAIN_TASK_QUEUE, { ...options, fabric }, nexusServices);
  try {
    const stop = await startUnattended({ settings, client, fabric, uiUrl, local, isRunning: worker.isRunning });
    return { ...worker, pageUrl, stop: () => Promise.resolve(stop()).then(worker.stop) };
  } catch (error) {
    await worker.stop();
    throw error;
  }
}
