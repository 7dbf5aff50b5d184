import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { type EmulatedJob, type Emulator, startEmulator } from '../../../emulator/index.js';
import type { Chain } from '../../../engine/plan/chain.js';
import { InvalidChainError } from '../../../engine/plan/invalid-chain.js';
import { sameNames, suggestion } from '../../../engine/plan/names.js';
import { counted } from '../../../engine/text/text.js';
import { loadChainFile } from '../../../planning/chain-file.js';
import { CliError } from '../../exit.js';
import { tenantFor } from '../../fabric/emulated-tenant.js';
import type { ChainFlags } from '../../flags/chain-flags.js';
import { chainFilesAt } from '../../flags/chain-paths.js';
import { print, printStderr } from '../../render/output.js';
import { type BadDataFlags, scriptBadData } from './bad-data.js';

type Workspaces = ReturnType<typeof tenantFor>;

/** Serves until SIGINT or SIGTERM. */
export interface EmulatorFlags extends ChainFlags, BadDataFlags {
  port?: number;
  host?: string;
  jobDuration: number;
  retryAfter?: number;
  requestsPerMinute?: number;
  fail?: { item: string; errorCode: string }[];
}

export async function serveEmulator(paths: string[], flags: EmulatorFlags): Promise<void> {
  const chains = await readChains(paths.length > 0 ? paths : await exampleFolders(), flags).catch((error: unknown) => {
    throw error instanceof InvalidChainError ? new CliError(error.message) : error;
  });
  const workspaces = tenantFor(chains);
  const fabric = await listen(workspaces, flags);
  const report = jobReporter(fabric);
  const reporting = setInterval(report, 100);
  try {
    for (const { item, errorCode } of flags.fail ?? []) failNextJob(fabric, workspaces, item, errorCode);
    scriptBadData(fabric, workspaces, flags);
    const stopped = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
    printStderr(
      `Emulating Fabric for ${counted(chains.length, 'chain')}: ${chains.map(({ name }) => name).join(', ')}.`,
      'Set these where the worker runs. Ctrl-C stops the emulator.',
    );
    print(...Object.entries(fabric.env).map(([name, value]) => `export ${name}=${value}`));
    await stopped;
    report();
  } finally {
    clearInterval(reporting);
    await fabric.close();
  }
}

async function exampleFolders(): Promise<string[]> {
  const examples = join(dirname(createRequire(import.meta.url).resolve('mlvchain/package.json')), 'examples');
  const entries = await readdir(examples, { withFileTypes: true }).catch(() => []);
  const folders = entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(examples, name));
  if (folders.length === 0) throw new CliError(`There are no examples in ${examples}. Name a chain file.`);
  // An example that is a program has JSON files, but no chain files.
  return folders.filter((folder) => !existsSync(join(folder, 'package.json'))).sort();
}

async function readChains(paths: string[], flags: EmulatorFlags): Promise<Chain[]> {
  const chains: Chain[] = [];
  for (const { file, options } of await chainFilesAt(paths, flags))
    chains.push((await loadChainFile(file, options)).chain);
  return chains;
}

async function listen(workspaces: Workspaces, flags: EmulatorFlags): Promise<Emulator> {
  const { port, host, jobDuration: jobMs, retryAfter: retryAfterSeconds, requestsPerMinute } = flags;
  try {
    return await startEmulator({ workspaces, port, host, jobMs, retryAfterSeconds, requestsPerMinute });
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    const fix = 'syscall' in error ? '. Choose another --port or --host.' : '';
    throw new CliError(`The emulator cannot start: ${error.message}${fix}`);
  }
}

function failNextJob(fabric: Emulator, workspaces: Workspaces, wanted: string, errorCode: string): void {
  const items = Object.entries(workspaces).flatMap(
    ([workspace, { lakehouses, notebooks, pipelines, semanticModels }]) =>
      [lakehouses, notebooks, pipelines, semanticModels].flat().map(({ name }) => ({ name, workspace })),
  );
  const names = items.map(({ name }) => name);
  const meant = sameNames(wanted, names);
  if (meant.length === 0)
    throw new CliError(`--fail: no chain names an item "${wanted}". ${suggestion(wanted, names)}`);
  for (const { name, workspace } of items.filter((item) => meant.includes(item.name))) {
    fabric.item(name, workspace).script({ fail: { errorCode, message: 'The emulator was told to fail this job.' } });
  }
}

/** Each call of the result tells what has changed since the last. Jobs raise no events: their status is the clock's. */
function jobReporter(fabric: Emulator): () => void {
  const lastStatus = new Map<EmulatedJob, string>();
  let seen = 0;
  return () => {
    for (const job of fabric.jobs.slice(seen)) lastStatus.set(job, '');
    seen = fabric.jobs.length;
    for (const [job, before] of lastStatus) {
      const { endedAt, status, failure } = job;
      if (endedAt === undefined) lastStatus.set(job, status);
      else lastStatus.delete(job);
      if (status === before) continue;
      const time = new Date(endedAt ?? Date.now()).toTimeString().slice(0, 8);
      printStderr(
        `${time} ${fabric.item(job.itemId).name}: ${status}${failure ? ` ${failure.errorCode}` : ''} (${job.id})`,
      );
    }
  };
}
