import type { Command } from 'commander';
import type { RunRequest } from '../../chain/run-input.js';
import type { ChainFlags, SelectionFlags } from './chain-flags.js';
import { isFileName, variableOptions, withChainFlags, withLocalFlag, withSelectionFlags } from './chain-flags.js';
import { type StartFlags, type StartHelp, withStartFlags } from './start-flags.js';

export interface RequestFlags extends ChainFlags, SelectionFlags, StartFlags, Pick<RunRequest, 'full' | 'force'> {}

/** The argument and flags that `run` and `backfill` share. */
export function withRequestFlags(command: Command, help?: StartHelp): Command {
  withLocalFlag(withSelectionFlags(withChainFlags(command)))
    .argument('<chain>', "a chain file, or the name of one in the worker's folder")
    .option('--full', 'rebuild the selected views in full')
    .option('--force', 'refresh even where an earlier job could be reused');
  return withStartFlags(command, help);
}

// A file is checked here first, where errors can give its lines. The worker gets it as written, variables and all.
export async function requestFor(given: string, flags: RequestFlags): Promise<RunRequest> {
  const { select, exclude, full, force, priority, dryRun } = flags;
  const options = { vars: flags.var, select, exclude, full, force, priority, dryRun };
  if (!isFileName(given)) return { chain: given, target: flags.target, ...options };
  const { chainToSend } = await import('../../planning/chain-file.js');
  const { selectIn } = await import('../../chain/derived/select-views.js');
  const { chain, target, document, includes } = await chainToSend(given, variableOptions(flags));
  selectIn(chain, select, exclude);
  return { chain: document, includes, target, ...options };
}
