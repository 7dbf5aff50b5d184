import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startDevServer } from '../../worker/embedded/dev-server.js';
import { findTemporalBinary } from '../../worker/embedded/temporal-binary.js';

/** A server that suggests continue-as-new after a few events, where a default one waits for 4,096. */
export async function startServerWithShortHistories(events) {
  const folder = await mkdtemp(join(tmpdir(), 'mlvchain-test-'));
  const server = await startDevServer({
    binary: await findTemporalBinary(process.env.TEMPORAL_CLI_PATH, console.error),
    logFile: join(folder, 'temporal.log'),
    config: [`limit.historyCount.suggestContinueAsNew=${events}`],
  });
  return { address: server.address, stop: () => server.stop().then(() => rm(folder, { recursive: true })) };
}
