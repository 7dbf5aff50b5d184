import type { Chain } from '../../../engine/plan/chain.js';
import { loadChainFile } from '../../../planning/chain-file.js';
import { type ChainFlags, variableOptions } from '../../flags/chain-flags.js';
import { chainFilesAt, isOneFile } from '../../flags/chain-paths.js';
import { type Check, checking } from './check.js';

export interface ChainToCheck {
  chain: Chain;
  /** Set where there are several. */
  file?: string;
}

/** One bad file ends the command. Among several it is a failed check, and the others are still checked. */
export async function loadChains(
  paths: string[],
  flags: ChainFlags,
): Promise<{ chains: ChainToCheck[]; failures: Check[] }> {
  const [path] = paths;
  if (path === undefined) return { chains: [], failures: [] };
  if (await isOneFile(paths)) {
    const { chain } = await loadChainFile(path, variableOptions(flags));
    return { chains: [{ chain }], failures: [] };
  }
  const chains: ChainToCheck[] = [];
  const failures: Check[] = [];
  for (const { file, options } of await chainFilesAt(paths, flags)) {
    const failed = await checking('chain', async () => {
      chains.push({ file, chain: (await loadChainFile(file, options)).chain });
      return [];
    });
    failures.push(...failed.map((check) => ({ ...check, file })));
  }
  return { chains, failures };
}
