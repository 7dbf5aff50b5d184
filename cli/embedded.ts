import { openLocalTemporal } from '../worker/local-temporal.js';
import { createLogger, installRuntime } from '../worker/logging.js';
import type { Settings } from '../worker/settings.js';
import { findTemporalBinary } from '../worker/temporal-binary.js';
import { activityOptions, startWorker } from '../worker/worker.js';
import { interruption } from './interruption.js';
import { tell } from './output.js';
import { connected, type Temporal } from './temporal.js';

interface EmbeddedOptions {
  folder: string;
  settings: Settings;
  needs: 'server' | 'answers' | 'works';
}

/** Runs `use` against the embedded server, with a worker in this process if it needs one. */
export async function withEmbedded<Result>(
  { folder, settings, needs }: EmbeddedOptions,
  use: (temporal: Temporal) => Promise<Result>,
): Promise<Result> {
  const server = await openLocalTemporal(folder, () => findTemporalBinary(settings.TEMPORAL_CLI_PATH, tell));
  // From here on a signal must unwind through the `finally` blocks, which stop what was started.
  interruption();
  try {
    const target = { connectionOptions: { address: server.address }, namespace: 'default' };
    const about = { local: true, uiUrl: server.uiUrl };
    // Whoever owns the server runs a worker already.
    if (needs === 'server' || (needs === 'answers' && !server.owned))
      return await connected(target, settings, about, use);
    installRuntime(createLogger(settings.MLVCHAIN_LOG_LEVEL ?? 'error'), settings);
    const worker = await startWorker(
      target,
      settings.MLVCHAIN_TASK_QUEUE,
      needs === 'works' ? activityOptions(settings) : undefined,
    );
    try {
      const stopped = worker.ended.then(() => new Promise<never>(() => {}));
      return await Promise.race([connected(target, settings, about, use), stopped]);
    } finally {
      await worker.stop();
    }
  } finally {
    await server.stop();
  }
}
