import { exportSchema } from '../../../chain/derived/export-schema.js';
import type { Chain } from '../../../engine/plan/chain.js';
import { chainToSend, type FileOptions } from '../../../planning/chain-file.js';
import { type ChainFlags, variableOptions } from '../../flags/chain-flags.js';
import { chainFilesAt, isOneFile } from '../../flags/chain-paths.js';
import { type Check, checking } from './check.js';

export interface ChainToCheck {
  chain: Chain;
  /** The views of its exports, external ones too, as `lakehouse.schema.view` in lower case. */
  exported: ReadonlySet<string>;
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
    return { chains: [await load(path, variableOptions(flags))], failures: [] };
  }
  const chains: ChainToCheck[] = [];
  const failures: Check[] = [];
  for (const { file, options } of await chainFilesAt(paths, flags)) {
    const failed = await checking('chain', async () => {
      chains.push({ file, ...(await load(file, options)) });
      return [];
    });
    failures.push(...failed.map((check) => ({ ...check, file })));
  }
  return { chains, failures };
}

async function load(file: string, options: FileOptions): Promise<ChainToCheck> {
  const { chain, document, includes = [] } = await chainToSend(file, options);
  const names = [document, ...includes].flatMap((one) => {
    if (!('$export' in one)) return [];
    const { views, tables, lakehouses } = exportSchema.parse(one.$export);
    return views.map(({ table }) => {
      const [place = -1, ...name] = tables[table] ?? [];
      return [lakehouses[place]?.name, ...name].join('.').toLowerCase();
    });
  });
  return { chain, exported: new Set(names) };
}
