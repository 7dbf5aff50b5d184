import { nextStarts } from '../../../chain/schedule-times.js';
import type { Chain } from '../../../engine/plan/chain.js';
import { InvalidChainError } from '../../../engine/plan/invalid-chain.js';
import { type FileOptions, loadChainFile } from '../../../planning/chain-file.js';
import type { ChainFile } from '../../flags/chain-paths.js';
import { chainProblems, type FileProblem } from '../../render/problems.js';

/** What was found in one file, for one target. */
export interface Verdict {
  file: string;
  target?: string;
  /** Absent if the file could not be loaded. */
  chain?: Chain;
  nextStarts?: string[];
  /** What was thrown, if anything. */
  error?: InvalidChainError;
  problems: FileProblem[];
}

export async function validateFile(file: string, options: FileOptions): Promise<Verdict> {
  try {
    const { chain, target } = await loadChainFile(file, options);
    return { file, target, chain, nextStarts: chain.schedule && nextStarts(chain.schedule, Date.now()), problems: [] };
  } catch (error) {
    if (!(error instanceof InvalidChainError)) throw error;
    return { file, target: options.target, error, problems: chainProblems(error, file) };
  }
}

export async function validateFiles(files: ChainFile[], allTargets: boolean | undefined): Promise<Verdict[]> {
  const verdicts: Verdict[] = [];
  const filesByName = new Map<string, string>();
  for (const { file, folder, options, targets } of files) {
    for (const target of allTargets && targets.length > 0 ? targets : [options.target]) {
      const verdict = await validateFile(file, { ...options, target });
      verdicts.push(verdict);
      if (folder === undefined || !verdict.chain) continue;
      // A worker that is given this folder could run neither of them.
      const { name } = verdict.chain;
      const key = JSON.stringify([folder, name]);
      const other = filesByName.get(key) ?? file;
      filesByName.set(key, other);
      if (other !== file)
        verdict.problems.push({ file, path: 'name', message: `${other} is called "${name}" too. Rename one.` });
    }
  }
  return verdicts;
}
