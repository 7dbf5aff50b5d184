import { copyFile, readFile, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { beforeAll, expect, inject, test } from 'vitest';
import { repository, run } from './programs.js';

const { project } = inject('installed');
const require = createRequire(join(project, 'package.json'));

// Whatever is exported stays, so a change to this table is a decision.
const EXPORTS = {
  mlvchain: ['FailureType', 'InvalidChainError', 'parseChain', 'parseChainText', 'reportOf'],
  'mlvchain/report': ['FailureType', 'reportOf'],
  'mlvchain/nexus': ['mlvchainService'],
  'mlvchain/workflows': [
    'fabricChainMessages',
    'fabricRefreshAlerts',
    'fabricRefreshBackfill',
    'fabricRefreshChain',
    'fabricRefreshJob',
    'fabricRefreshLakehouse',
    'fabricRefreshQueue',
    'fabricRefreshRecord',
    'fabricRefreshStep',
    'fabricRefreshTurn',
    'fabricRefreshWatch',
  ],
  'mlvchain/activities': ['createActivities'],
  'mlvchain/worker': ['mlvchainPlugin'],
  'mlvchain/client': ['ChainClient', 'RunConflictError'],
  'mlvchain/fabric': ['FabricClient', 'FabricError'],
  'mlvchain/emulator': ['startEmulator'],
};

beforeAll(() => copyFile(new URL('watch-import.mjs', import.meta.url), join(project, 'watch-import.mjs')));

const watchImport = async (entry: string) => JSON.parse(await run(project, ['node', 'watch-import.mjs', entry]));

test.each(Object.entries(EXPORTS))('%s loads by import and require, and leaves no trace', async (entry, names) => {
  const { reads, changes, imported, required } = await watchImport(entry);
  expect({ imported, required }).toEqual({ imported: names, required: names });
  expect(reads).toEqual([]);
  // zod keeps its own registry there.
  expect(changes.filter((change) => !change.startsWith('global __zod_'))).toEqual([]);
});

test('the watcher does see a module that leaves traces', async () => {
  await writeFile(join(project, 'untidy.mjs'), "import 'undici'; process.on('SIGTERM', () => {}); process.env.HOME;");
  const { reads, changes } = await watchImport('./untidy.mjs');
  expect(reads).toContain('HOME');
  expect(changes).toContain('1 listeners for SIGTERM');
  expect(changes).toContainEqual(expect.stringContaining('globalDispatcher'));
});

test('every activity has our prefix', () => {
  const names = Object.keys(require('mlvchain/activities').createActivities());
  expect(names).toContain('mlvchainReadInput');
  expect(names.filter((name) => !name.startsWith('mlvchain'))).toEqual([]);
});

test.each([
  ['lean.mjs', "export * from 'mlvchain/workflows'; export { reportOf } from 'mlvchain';", []],
  ['lean.cjs', "module.exports = { ...require('mlvchain/workflows'), ...require('mlvchain/report') };", []],
  ['caller.mjs', "export { mlvchainService } from 'mlvchain/nexus';", []],
  ['caller.cjs', "module.exports = require('mlvchain/nexus');", []],
  ['parsing.mjs', "export { parseChainText } from 'mlvchain';", ['zod', 'yaml']],
])('a workflow bundle has only the libraries that it uses: %s', async (file, source, libraries) => {
  const { bundleWorkflowCode, DefaultLogger } = require('@temporalio/worker');
  const workflowsPath = join(project, file);
  await writeFile(workflowsPath, source);
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  expect(['zod', 'yaml'].filter((name) => code.includes(`node_modules/${name}/`))).toEqual(libraries);
});

test('docs/embedding.md takes its code from examples/embedded', async () => {
  const page = await readFile(join(repository, 'docs/embedding.md'), 'utf8');
  const blocks = [...page.matchAll(/^```ts\n(.*)\n([^`]*(?:`(?!``)[^`]*)*)```/gm)];
  expect(blocks.length).toBeGreaterThan(2);
  const unindented = (code: string) => code.replace(/^ +/gm, '');
  for (const [, heading, code] of blocks) {
    expect(heading).toMatch(/^\/\/ examples\/embedded\/\w+\.ts$/);
    expect(unindented(await readFile(join(repository, heading.slice(3)), 'utf8'))).toContain(unindented(code));
  }
});
