import { existsSync } from 'node:fs';
import { openWatches, watchStatus } from '../../client/watches.js';
import type { WatchReport } from '../../engine/watch/watch-report.js';
import { loadChainFile } from '../../planning/chain-file.js';
import { isSameName } from '../../runs/which-run.js';
import type { ChainFlags } from '../flags/chain-flags.js';
import { isFileName, variableOptions } from '../flags/chain-flags.js';
import type { Temporal } from './connect.js';
import { ensureQueryWorker } from './workers.js';

/** The watch that has the id `given`, or that of the chain which `given` names. */
export async function findWatch(
  temporal: Temporal,
  given: string,
  flags: ChainFlags,
): Promise<WatchReport | undefined> {
  const { client, chains, within } = temporal;
  const watches = await within(() => openWatches(client, chains.taskQueue));
  if (watches.length === 0) return undefined;
  const options = variableOptions(flags);
  const name = isFileName(given) && existsSync(given) ? (await loadChainFile(given, options)).chain.name : given;
  const named = watches.filter(({ chain, workflowId }) => workflowId === given || isSameName(chain, name));
  const meant = named.find(({ target }) => isSameName(target, options.target ?? options.defaultTarget));
  const watch = meant ?? (options.target === undefined && named.length === 1 ? named[0] : undefined);
  if (!watch) return undefined;
  await ensureQueryWorker(temporal);
  return within(() => watchStatus(client, watch.workflowId));
}
