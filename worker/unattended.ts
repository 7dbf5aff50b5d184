// What a worker does beside its tasks, so that people and monitors can see how things stand: the page, metrics and the heartbeat.

import { setMaxListeners } from 'node:events';
import type { Client } from '@temporalio/client';
import { Runtime } from '@temporalio/worker';
import { call } from '../alerts/deliver.js';
import { readOverview } from '../client/freshness/read-overview.js';
import type { FabricClient } from '../fabric/index.js';
import { Latest } from '../page/latest.js';
import { SharedCalls } from '../planning/shared-calls.js';
import { UiLinks } from '../runs/ui-links.js';
import { healthCheck } from './health.js';
import { exportOutputs } from './output-metrics.js';
import { fabricOptions, type Settings } from './settings.js';
import type { StatusServer } from './status-server.js';

export interface Unattended {
  settings: Settings;
  client: Client;
  /** The activities' own, so that the page reads within what they leave of the budget. */
  fabric: FabricClient;
  uiUrl?: string;
  local?: boolean;
  page?: StatusServer;
  isRunning(): boolean;
}

const EVERY_MS = 60_000;
const HEARTBEAT_MS = 10_000;
const READING_MS = 10 * 60_000;

/** Returns a function that stops it all, the page included. */
export function startUnattended({ settings, client, fabric, uiUrl, local, page, isRunning }: Unattended): () => void {
  const { MLVCHAIN_TASK_QUEUE: taskQueue, MLVCHAIN_CHAINS: chains = [], MLVCHAIN_TARGET: defaultTarget } = settings;
  const { MLVCHAIN_STATUS_URL: publicUrl, MLVCHAIN_HEARTBEAT_URL: heartbeatUrl } = settings;
  const { logger } = Runtime.instance();
  const calls = new SharedCalls();
  const stopped = new AbortController();
  const latest = new Latest(() => {
    const signal = AbortSignal.any([stopped.signal, AbortSignal.timeout(READING_MS)]);
    setMaxListeners(0, signal);
    const options = {
      chains,
      defaultTarget,
      fabric,
      uiUrl,
      local,
      calls,
      workerRuns: true,
      call: { priority: 'background', signal },
    } as const;
    return client.withAbortSignal(signal, () => readOverview({ client, taskQueue }, options));
  });
  const checkHealth = healthCheck({ client, taskQueue, fabric, isRunning });
  const links = new UiLinks(uiUrl, client.options.namespace);
  page?.serve({ latest, links, checkHealth, publicUrl });

  async function beat(url: string): Promise<void> {
    const problems = await checkHealth();
    if (stopped.signal.aborted) return;
    if (problems.length > 0) return logger.warn('The worker is not healthy, so it sends no heartbeat', { problems });
    const { status } = await call(url, { method: 'GET' }, HEARTBEAT_MS, fabricOptions(settings));
    if (!(Number(status) < 300)) logger.warn('The heartbeat was not taken. Check MLVCHAIN_HEARTBEAT_URL', { status });
  }
  const exportMetrics =
    settings.MLVCHAIN_METRICS_PORT === undefined ? undefined : exportOutputs(Runtime.instance().metricMeter, taskQueue);
  function tick(): void {
    if (heartbeatUrl) void beat(heartbeatUrl);
    if (exportMetrics) void latest.next().then(({ overview }) => overview && exportMetrics(overview));
  }
  tick();
  const timer = setInterval(tick, EVERY_MS);
  return () => {
    clearInterval(timer);
    stopped.abort();
    page?.close();
  };
}
