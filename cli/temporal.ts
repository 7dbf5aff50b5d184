// Reaching Temporal, whether it is the user's or the embedded one.
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { ChainClient } from '../client/index.js';
import { NO_PROXY } from '../worker/dev-server.js';
import { readSettings, type Settings } from '../worker/settings.js';
import { readTemporalServer, type TemporalServer } from '../worker/temporal-server.js';
import type { Embedded } from './embedded.js';
import { CliError } from './exit.js';
import { explained, NoWorkerError, unreachable } from './temporal-errors.js';

export interface Temporal {
  server: TemporalServer;
  client: Client;
  chains: ChainClient;
  settings: Settings;
  uiUrl?: string;
  local: boolean;
  /** There only if `local`. */
  embedded?: Embedded;
  /** Bounds a call, and turns a failure to reach Temporal or a worker into one sentence. */
  within<Result>(call: () => Promise<Result>, ms?: number): Promise<Result>;
}

export interface TemporalFlags {
  local?: boolean;
  usualPorts?: boolean;
}

const CALL_TIMEOUT_MS = 15_000;
// A live worker polls at least once a minute, and the server remembers a dead one for five.
const POLLER_FRESH_MS = 75_000;
const WORKER_GRACE_MS = 5000;

export async function withTemporal<Result>(
  { local, usualPorts }: TemporalFlags,
  use: (temporal: Temporal) => Promise<Result>,
): Promise<Result> {
  const settings = readSettings();
  if (!local) return connected(readTemporalServer(), settings, { uiUrl: settings.MLVCHAIN_UI_URL }, use);
  const { withEmbedded } = await import('./embedded.js');
  return withEmbedded({ folder: '.mlvchain', settings, usualPorts }, use);
}

export async function connected<Result>(
  server: TemporalServer,
  settings: Settings,
  about: Pick<Temporal, 'embedded' | 'uiUrl'>,
  use: (temporal: Temporal) => Promise<Result>,
): Promise<Result> {
  const { namespace, connectionOptions } = server;
  const { address, tls, apiKey, metadata } = connectionOptions;
  const taskQueue = settings.MLVCHAIN_TASK_QUEUE;
  const where = { address, namespace, taskQueue };
  const local = about.embedded !== undefined;
  const options = { address, tls, apiKey, metadata, connectTimeout: 4000, channelArgs: local ? NO_PROXY : {} };
  const connection = await Connection.connect(options).catch((error: unknown) => {
    throw unreachable(error, where);
  });
  const client = new Client({ connection, namespace });
  // A call still in flight would keep the process alive after Ctrl-C. Each has its own signal, since the SDK never
  // removes its listener.
  const inFlight = new Set<AbortController>();
  let closed = false;

  function bounded<Value>(call: () => Promise<Value>, ms: number): Promise<Value> {
    const controller = new AbortController();
    inFlight.add(controller);
    return client
      .withAbortSignal(controller.signal, () => client.withDeadline(Date.now() + ms, call))
      .finally(() => inFlight.delete(controller));
  }
  const isUp = async (): Promise<boolean> =>
    !closed && bounded(() => connection.workflowService.getSystemInfo({}), 3000).then(Boolean, () => false);
  const within: Temporal['within'] = (call, ms = CALL_TIMEOUT_MS) =>
    bounded(call, ms).catch(async (error: unknown) => {
      throw await explained(error, where, isUp);
    });

  try {
    const chains = new ChainClient(client, { taskQueue });
    return await use({ server, client, chains, settings, within, local, ...about });
  } finally {
    closed = true;
    for (const controller of inFlight) controller.abort();
    await connection.close();
  }
}

/** Sees to it that a worker answers queries and updates. */
export async function needAnswers(temporal: Temporal): Promise<void> {
  await (temporal.embedded?.startWorker('answers') ?? requireWorker(temporal));
}

/** For --detach: the embedded server and its worker end with the command, unless another keeps them. */
export function requireOtherWorker({ embedded }: Temporal): void {
  if (embedded?.hasOtherWorker() !== false) return;
  throw new CliError('--detach leaves the run to a worker: keep "mlvchain worker --local" running in this folder.');
}

/** Resolves with the number of workers that polled lately. */
export async function requireWorker({ client, server, chains, within }: Temporal): Promise<number> {
  const request = { namespace: server.namespace, taskQueue: { name: chains.taskQueue } };
  for (const deadline = Date.now() + WORKER_GRACE_MS; ; await sleep(100)) {
    const { pollers } = await within(() => client.workflowService.describeTaskQueue(request));
    const fresh = pollers.filter(
      ({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds) * 1000 < POLLER_FRESH_MS,
    );
    if (fresh.length > 0) return fresh.length;
    if (Date.now() > deadline) throw new NoWorkerError(chains.taskQueue);
  }
}

export function uiLink({ uiUrl, server }: Temporal, path: string): string | undefined {
  return uiUrl && `${uiUrl.replace(/\/+$/, '')}/namespaces/${encodeURIComponent(server.namespace)}/workflows/${path}`;
}
