import type { Client } from '@temporalio/client';
import type { WorkerOptions } from '@temporalio/worker';
import { FabricClient } from '../fabric/index.js';
import type { Settings } from './settings.js';
import { openStatusServer } from './status-server.js';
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
  { server, client, settings, uiUrl, local }: Place,
  nexusServices?: WorkerOptions['nexusServices'],
): Promise<RunningWorker & { pageUrl?: string }> {
  const { MLVCHAIN_STATUS_HOST: host, MLVCHAIN_STATUS_PORT: port } = settings;
  const page = port || local ? await openStatusServer(host, port ? [port] : [LOCAL_PORT, 0]) : undefined;
  try {
    const pageUrl = settings.MLVCHAIN_STATUS_URL ?? page?.url;
    const options = { ...activityOptions(settings), uiUrl, local, statusUrl: pageUrl };
    const fabric = new FabricClient(options);
    const worker = await startWorker(server, settings.MLVCHAIN_TASK_QUEUE, { ...options, fabric }, nexusServices);
    const stop = startUnattended({ settings, client, fabric, uiUrl, local, page, isRunning: worker.isRunning });
    return { ...worker, pageUrl, stop: () => Promise.resolve(stop()).then(worker.stop) };
  } catch (error) {
    page?.close();
    throw error;
  }
}
