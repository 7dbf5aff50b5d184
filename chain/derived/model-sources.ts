import type { SemanticModelStep } from '../../engine/plan/chain.js';
import { invalid, type KeyPath } from '../../engine/plan/invalid-chain.js';
import { sameNames } from '../../engine/plan/names.js';
import type { Exported, ExportedModel } from './exported.js';
import { distinctTables } from './table-patterns.js';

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
  if (model?.unknown) throw invalid(model.unknown, path);
  if (model) return { sources: distinctTables(model.reads) };
  if (isOrdered) return {};
  // It would be refreshed first, and show old data with no error.
  throw invalid(
    `The export has no ${step.semanticModel}.SemanticModel in the workspace ${step.workspace}, so what it reads is unknown. ` +
      'Give the step sources: [LAKEHOUSE.SCHEMA.TABLE], or dependsOn.',
    path,
  );
}
