import { isAbsolute, join } from 'node:path';
import { z } from 'zod';
import { parseFields } from '../../chain/fields.js';
import { chainSchema, variablesSchema } from '../../chain/schema.js';
import { invalid } from '../../engine/plan/invalid-chain.js';
import { variablesIn, withDefaults, withoutVariables } from '../names.js';

export interface ExportFolder {
  path: string;
  /** As written, variables and all, so that one reading serves every target. */
  workspace: string;
  lakehouse?: string;
  exclude: string[];
}

const keysSchema = z.object({
  lineage: chainSchema.shape.lineage.unwrap(),
  workspace: chainSchema.shape.workspace.nullable(),
  vars: variablesSchema.shape.vars,
});

/** The folders that a chain's `lineage` names, relative to `base`. Throws `InvalidChainError`. */
export function foldersOf(document: Record<string, unknown>, base: string): ExportFolder[] {
  const {
    lineage,
    workspace: usual,
    vars,
  } = parseFields(keysSchema, {
    ...document,
    lineage: withoutEmptyKeys(document.lineage),
  });
  const written = lineage.map(({ workspace = usual }) => workspace ?? '');
  // A name that is only variables would match no four-part name, so its default stands in, unless another has it too.
  const standIns = written.map((name) => (withoutVariables(name).trim() ? name : withDefaults(name, vars ?? {})));
  return lineage.map(({ path, lakehouse, exclude = [] }, index) => {
    const [own, standIn = ''] = [written[index], standIns[index]];
    if (!own)
      throw invalid('The folder has no workspace. Add "workspace:" to it, or to the chain.', ['lineage', index]);
    // A run sets variables, and must not choose what the worker reads.
    if ([path, lakehouse ?? '', ...exclude].some((text) => variablesIn(text).length > 0))
      throw invalid('Here only "workspace" takes variables. Write the rest out.', ['lineage', index]);
    const isShared = standIns.some((other, place) => other === standIn && written[place] !== own);
    const portable = path.replaceAll('\\', '/');
    return {
      path: isAbsolute(portable) ? portable : join(base, portable),
      workspace: isShared || !standIn ? own : standIn,
      lakehouse,
      exclude,
    };
  });
}

function withoutEmptyKeys(lineage: unknown): unknown[] {
  return [lineage]
    .flat()
    .map((folder) =>
      typeof folder === 'object' && folder !== null
        ? Object.fromEntries(Object.entries(folder).filter(([, value]) => value !== null))
        : folder,
    );
}
