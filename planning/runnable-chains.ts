import { parseSource } from '../chain/chain-text.js';
import { isMapping } from '../chain/parse-chain.js';
import { InvalidChainError } from '../engine/plan/invalid-chain.js';
import { readChainFile } from './chain-file.js';
import { withExports } from './with-exports.js';

export interface RunnableChain {
  chain: string;
  target?: string;
}

/** Each chain and target in these files that is valid without further variables. `validate` explains the others. */
export async function runnableChains(files: readonly string[], defaultTarget?: string): Promise<RunnableChain[]> {
  const found: RunnableChain[] = [];
  for (const file of files) {
    const source = await unlessInvalid(() => readChainFile(file));
    if (!source || !isMapping(source.document)) continue;
    const targets = isMapping(source.document.targets) ? Object.keys(source.document.targets) : [];
    // With a default target, a chain that has targets never runs without one.
    const choices = defaultTarget !== undefined && targets.length > 0 ? targets : [undefined, ...targets];
    for (const target of choices) {
      const parsed = await unlessInvalid(async () => parseSource(await withExports(source, { target }), { target }));
      if (parsed) found.push({ chain: parsed.chain.name, target: parsed.target });
    }
  }
  return found;
}

async function unlessInvalid<Result>(read: () => Result | Promise<Result>): Promise<Result | undefined> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof InvalidChainError) return undefined;
    throw error;
  }
}
