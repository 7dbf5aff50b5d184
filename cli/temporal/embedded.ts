import { setTimeout as sleep } from 'node:timers/promises';
import { allChannels } from '../../alerts/destinations.js';
import { diskFullError } from '../../worker/embedded/disk.js';
import { type LocalOptions, openLocalTemporal } from '../../worker/embedded/local-temporal.js';
import { findTemporalBinary } from '../../worker/embedded/temporal-binary.js';
import { watchServer } from '../../worker/embedded/watch-server.js';
import type { Settings } from '../../worker/settings.js';
import type { RunningWorker } from '../../worker/worker.js';
import { CliError, ExitCode } from '../exit.js';
import { interrupt, interruption } from '../interruption.js';
import { printStderr } from '../render/output.js';
import type { Temporal } from './connect.js';

const TAKE_OVER_CHECK_MS = 500;

/** Runs `use` against the embedded server. */
export async function withEmbedded<Result>(
  { settings, folder, usualPorts }: Pick<LocalOptions, 'folder' | 'usualPorts'> & { settings: Settings },
  use: (temporal: Temporal) => Promise<Result>,
): Promise<Result> {
  // From here on a signal must unwind the stack, so that what was started is stopped.
  const interrupted = interruption();
  const binary = await findTemporalBinary(settings.TEMPORAL_CLI_PATH, printStderr, interrupted);
  const server = await openLocalTemporal({ folder, usualPorts, binary, signal: interrupted, warn: printStderr });
  const target = { connectionOptions: { address: server.address }, namespace: 'default' };
  let worker: RunningWorker | undefined;
  let sendsAlerts = false;

  // Without its server or its worker, the command would wait for nothing.
  let failure: Error | undefined;
  function fail(error: Error): void {
    failure ??= error;
    interrupt(error);
  }
  const stopWatching = watchServer(folder, server.pid, {
    warn: printStderr,
    onExit: (message) => fail(new CliError(message, ExitCode.unreachable)),
  });

  // Beside "mlvchain worker", ours would take a share of its tasks with this terminal's settings. So it only takes over.
  const ended = new AbortController();
  let takingOver: Promise<void> | undefined;
  async function takeOver(): Promise<void> {
    while (server.hasWorkerCommand(settings.MLVCHAIN_TASK_QUEUE))
      if (await sleep(TAKE_OVER_CHECK_MS, false, { signal: ended.signal }).catch(() => true)) return;
    await startOwnWorker('full');
  }

  async function startWorker(kind: 'full' | 'queriesOnly'): Promise<void> {
    if (kind === 'queriesOnly' && server.hasOtherWorker()) return;
    if (takingOver || server.hasWorkerCommand(settings.MLVCHAIN_TASK_QUEUE)) takingOver ??= takeOver().catch(fail);
    else await startOwnWorker(kind);
  }

  async function startOwnWorker(kind: 'full' | 'queriesOnly'): Promise<void> {
    if (worker || interrupted.aborted) return;
    const { createLogger, installRuntime } = await import('../../worker/logging.js');
    const { activityOptions, startWorker } = await import('../../worker/worker.js');
    // No metrics: their port belongs to "mlvchain worker", which may be running beside this.
    installRuntime(createLogger(settings.MLVCHAIN_LOG_LEVEL ?? 'error'));
    const activities = kind === 'full' ? { ...activityOptions(settings), uiUrl: server.uiUrl, local: true } : undefined;
    worker = await startWorker(target, settings.MLVCHAIN_TASK_QUEUE, activities);
    worker.ended.catch(fail);
    sendsAlerts = activities !== undefined && allChannels(activities).length > 0;
    if (activities) server.announceWorker();
  }

  // A run only hands its alerts over, and nobody else would deliver them.
  async function deliverAlerts({ client, chains: { taskQueue } }: Temporal): Promise<void> {
    if (!sendsAlerts) return;
    const { awaitAlerts } = await import('../../runs/alert-inbox.js');
    for (const problem of await awaitAlerts({ client, taskQueue }, interrupted).catch(() => [])) printStderr(problem);
  }

  try {
    if (interrupted.aborted) throw new CliError('Interrupted before anything was done.', ExitCode.unreachable);
    const { connected } = await import('./connect.js');
    const embedded = { ...server, startWorker, interrupted };
    const result = await connected(target, settings, { uiUrl: server.uiUrl, embedded }, (temporal) =>
      use(temporal).finally(() => deliverAlerts(temporal)),
    );
    if (failure) throw failure;
    return result;
  } catch (error) {
    if (failure) throw failure;
    // A server that cannot write looks like one that cannot be reached.
    const isUnreachable = error instanceof CliError && error.exitCode === ExitCode.unreachable && !interrupted.aborted;
    const full = isUnreachable && diskFullError(folder);
    throw full ? new CliError(full.message, ExitCode.unreachable) : error;
  } finally {
    stopWatching();
    ended.abort();
    await takingOver;
    await Promise.resolve(worker?.stop()).finally(server.leave);
  }
}
