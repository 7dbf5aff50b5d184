// One real Temporal server, and one workflow bundle, for the whole test run.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import getPort from 'get-port';
import { startDevServer } from '../../worker/dev-server.js';
import { findTemporalBinary } from '../../worker/temporal-binary.js';

export default async function setup({ provide }) {
  const folder = await mkdtemp(join(tmpdir(), 'mlvchain-test-'));
  const binary = await findTemporalBinary(process.env.TEMPORAL_CLI_PATH, console.error);
  const workflowsPath = fileURLToPath(new URL('../../workflows/index.ts', import.meta.url));
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  // Every worker would spend most of its start-up in reading the source map.
  const emptyMap = btoa(JSON.stringify({ version: 3, file: 'bundle.js', sources: [], names: [], mappings: '' }));
  await writeFile(join(folder, 'bundle.js'), code.slice(0, code.lastIndexOf('base64,') + 'base64,'.length) + emptyMap);
  const server = await startDevServer({ binary, port: await getPort(), logFile: join(folder, 'temporal.log') });
  provide('temporalAddress', server.address);
  provide('bundlePath', join(folder, 'bundle.js'));
  return async () => {
    await server.stop();
    await rm(folder, { recursive: true, force: true });
  };
}
