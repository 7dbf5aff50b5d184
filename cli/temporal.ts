// Reaching Temporal, whether it is the user's or the embedded one.
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection, isGrpcServiceError } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { ChainClient } from '../client/index.js';
import { readSettings, type Settings } from '../worker/settings.js';
import type { TemporalTarget } from '../worker/worker.js';
import { CliError, ExitCode } from './exit.js';

export interface Temporal {
  target: TemporalTarget;
  client: Client;
  chains: ChainClient;
  settings: Settings;
  uiUrl?: string;
  local: boolean;
  /** Bounds a call, and turns a failure to reach Temporal or a worker into one sentence. */
  within<Result>(call: () => Promise<Result>, ms?: number): Promise<Result>;
}

export interface TemporalFlags {
  local?: boolean;
}

const CALL_TIMEOUT_MS = 15_000;
const GRPC = {
  cancelled: 1,
  invalidArgument: 3,
  deadlineExceeded: 4,
  notFound: 5,
  denied: 7,
  noPoller: 9,
  unauthenticated: 16,
};
// A live worker polls at least once a minute, and the server remembers a dead one for five.
const POLLER_FRESH_MS = 75_000;
const WORKER_GRACE_MS = 5000;

/** With `--local`, `needs` says what to run beside the server: a worker that `works`, or one that only `answers`. */
export async function withTemporal<Result>(
  flags: TemporalFlags,
  needs: 'server' | 'answers' | 'works',
  use: (temporal: Temporal) => Promise<Result>,
): Promise<Result> {
  const settings = readSettings();
  if (!flags.local)
    return connected(configuredTarget(), settings, { local: false, uiUrl: settings.MLVCHAIN_UI_URL }, use);
  const { withEmbedded } = await import('./embedded.js');
  return withEmbedded({ folder: '.mlvchain', settings, needs }, use);
}

export async function connected<Result>(
  target: TemporalTarget,
  settings: Settings,
  about: Pick<Temporal, 'local' | 'uiUrl'>,
  use: (temporal: Temporal) => Promise<Result>,
): Promise<Result> {
  const { namespace, connectionOptions } = target;
  const { address, tls, apiKey, metadata } = connectionOptions;
  const unreachable = (error: unknown): CliError => {
    const code = grpcCode(error);
    const sentence =
      code === GRPC.denied || code === GRPC.unauthenticated
        ? `Temporal at ${address} refused these credentials: check TEMPORAL_API_KEY, the TLS settings and TEMPORAL_NAMESPACE.`
        : `Cannot reach Temporal at ${address}: start it, set TEMPORAL_ADDRESS (and its TLS settings), or use --local.`;
    return new CliError(sentence, ExitCode.unreachable);
  };
  const connection = await Connection.connect({ address, tls, apiKey, metadata, connectTimeout: 4000 }).catch(
    (error: unknown) => {
      throw unreachable(error);
    },
  );
  const client = new Client({ connection, namespace });
  const taskQueue = settings.MLVCHAIN_TASK_QUEUE;

  async function within<Value>(call: () => Promise<Value>, ms = CALL_TIMEOUT_MS): Promise<Value> {
    try {
      return await client.withDeadline(Date.now() + ms, call);
    } catch (error) {
      if (error instanceof Error && error.name === 'NamespaceNotFoundError') throw noNamespace();
      const code = grpcCode(error);
      if (code === undefined) throw error;
      if (code === GRPC.invalidArgument)
        throw new CliError(`Temporal refused the request: ${grpcError(error)?.details}`);
      if (code === GRPC.notFound && /namespace/i.test(grpcError(error)?.details ?? '')) throw noNamespace();
      const unanswered = [GRPC.cancelled, GRPC.deadlineExceeded, GRPC.noPoller].includes(code);
      const alive = (): Promise<unknown> => connection.workflowService.getSystemInfo({});
      const up = unanswered && (await client.withDeadline(Date.now() + 3000, alive).then(Boolean, () => false));
      throw up ? new NoWorkerError(taskQueue) : unreachable(error);
    }
  }
  const noNamespace = (): CliError =>
    new CliError(`Temporal has no namespace "${namespace}": create it, or set TEMPORAL_NAMESPACE.`);

  try {
    return await use({ target, client, chains: new ChainClient(client, { taskQueue }), settings, within, ...about });
  } finally {
    await connection.close();
  }
}

export class NoWorkerError extends CliError {
  constructor(taskQueue: string) {
    super(
      `No worker is serving the task queue "${taskQueue}": start one with "mlvchain worker", or use --local.`,
      ExitCode.unreachable,
    );
  }
}

/** Resolves with the number of workers that polled lately. */
export async function requireWorker({ client, target, chains, within }: Temporal): Promise<number> {
  const request = { namespace: target.namespace, taskQueue: { name: chains.taskQueue } };
  for (const deadline = Date.now() + WORKER_GRACE_MS; ; await sleep(100)) {
    const { pollers } = await within(() => client.workflowService.describeTaskQueue(request));
    const fresh = pollers.filter(
      ({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds) * 1000 < POLLER_FRESH_MS,
    );
    if (fresh.length > 0) return fresh.length;
    if (Date.now() > deadline) throw new NoWorkerError(chains.taskQueue);
  }
}

export function uiLink({ uiUrl, target }: Temporal, path: string): string | undefined {
  return uiUrl && `${uiUrl.replace(/\/+$/, '')}/namespaces/${encodeURIComponent(target.namespace)}/workflows/${path}`;
}

function configuredTarget(): TemporalTarget {
  try {
    const { connectionOptions, namespace = 'default' } = loadClientConnectConfig();
    return {
      connectionOptions: { ...connectionOptions, address: connectionOptions.address ?? 'localhost:7233' },
      namespace,
    };
  } catch (error) {
    // Only the first line, since a TOML error goes on to quote the file, API key and all.
    const [cause] = String(error instanceof Error ? error.message : error).split('\n');
    throw new CliError(`Cannot read the Temporal settings (TEMPORAL_* or temporal.toml): ${cause}`);
  }
}

function grpcError(error: unknown): { code: number; details: string } | undefined {
  if (isGrpcServiceError(error)) return error;
  return error instanceof Error ? grpcError(error.cause) : undefined;
}

function grpcCode(error: unknown): number | undefined {
  return grpcError(error)?.code;
}
