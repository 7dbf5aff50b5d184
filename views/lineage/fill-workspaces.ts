import { isMapping } from '../../chain/parse-chain.js';
import { fillVariables, type VariableOptions } from '../../chain/variables.js';
import { InvalidChainError } from '../../engine/plan/invalid-chain.js';
import { variablesIn } from '../names.js';
import type { WorkspaceNames } from './chain-coverage.js';

/** The workspaces that a chain names, as it writes them. */
export function workspacesIn(chain: unknown): string[] {
  if (!isMapping(chain) || !isMapping(chain.steps)) return [];
  return [chain, ...Object.values(chain.steps)].flatMap((part) =>
    isMapping(part) && typeof part.workspace === 'string' ? [part.workspace] : [],
  );
}

/** Fills in the variables of workspaces' names as the chain does. A name is left out if the chain lacks one of them. */
export function fillWorkspaceNames(names: readonly string[], chain: unknown, options: VariableOptions): WorkspaceNames {
  const filledNames = new Map<string, string>();
  if (!isMapping(chain)) return filledNames;
  for (const name of new Set(names.filter((text) => variablesIn(text).length > 0))) {
    try {
      // The rest of the chain goes along, since setting a variable that nothing uses is an error.
      const { filled } = fillVariables({ ...chain, workspaceToFill: name }, options);
      if (isMapping(filled)) filledNames.set(name, String(filled.workspaceToFill).trim());
    } catch (error) {
      if (!(error instanceof InvalidChainError)) throw error;
    }
  }
  return filledNames;
}
