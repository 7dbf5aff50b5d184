import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { startDevServer } from '../../worker/embedded/dev-server.js';
import { findTemporalBinary } from '../../worker/embedded/temporal-binary.js';

export const binary = await findTemporalBinary(process.env.TEMPORAL_CLI_PATH, console.error);

/** A Temporal server for one test, with its database in this folder. */
export async function serverIn(folder, options = {}) {
  mkdirSync(folder, { recursive: true });
  const files = { database: join(folder, 'temporal.db'), logFile: join(folder, 'temporal.log') };
  const server = await startDevServer({ binary, ...files, ...options });
  onTestFinished(() => server.stop());
  return server;
}
