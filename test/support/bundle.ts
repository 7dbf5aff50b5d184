import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';

/** Bundles the workflows into `folder`, and resolves with the bundle's path. */
export async function writeBundle(folder) {
  const workflowsPath = fileURLToPath(new URL('../../workflows/index.ts', import.meta.url));
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  // Every worker would spend most of its start-up in reading the source map.
  const emptyMap = btoa(JSON.stringify({ version: 3, file: 'bundle.js', sources: [], names: [], mappings: '' }));
  const path = join(folder, 'bundle.js');
  await writeFile(path, code.slice(0, code.lastIndexOf('base64,') + 'base64,'.length) + emptyMap);
  return path;
}
