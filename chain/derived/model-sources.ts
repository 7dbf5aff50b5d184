import type { SemanticModelStep } from '../../engine/plan/chain.js';
import { invalid, type KeyPath } from '../../engine/plan/invalid-chain.js';
import { sameNames } from '../../engine/plan/names.js';
import type { Exported, ExportedModel } from './exported.js';
import { distinctTables } from './table-patterns.js';

const FIX = 'Add to this step what it reads: sources: [LAKEHOUSE.SCHEMA.TABLE]';

export function modelOf(step: SemanticModelStep, { models }: Exported): ExportedModel | undefined {
  const same = (a: string, b: string): boolean => sameNames(a, [b]).length > 0;
  return models.find(({ name, workspace }) => same(name, step.semanticModel) && same(workspace, step.workspace));
}

/** What the export says of a model's step that has no `sources` of its own. */
export function modelSources(
  step: SemanticModelStep,
  exported: Exported,
  isOrdered: boolean,
  path: KeyPath,
): Pick<SemanticModelStep, 'sources'> {
  const model = modelOf(step, exported);
  if (model?.reads === null) throw invalid(`What this model reads is unknown (${model.at}). ${FIX}`, path);
  if (model && model.reads.length > 0) return { sources: distinctTables(model.reads) };
  if (isOrdered) return {};
  // It would be refreshed first, and show old data with no error.
  const cause = model
    ? `This model reads no lakehouse (${model.at})`
    : `The export has no ${step.semanticModel}.SemanticModel in the workspace ${step.workspace}`;
  throw invalid(`${cause}, so the step has no place in the order. ${FIX}, or give it dependsOn.`, path);
}
