import type { ResolvedStep } from '../job/resolved-step.js';
import { describeItem } from '../plan/item.js';
import { cutToBytes, someOf } from '../text/text.js';

// A dry run has no errors to report, so these texts can take part of that budget.
const ALL_STEPS_BYTES = 150_000;
const MAX_STEP_BYTES = 600;

/** What a step of a dry run would do. Parameters go by name only, since a value may be a secret. */
export function resolvedTo(step: ResolvedStep, workspace: string, steps: number): string {
  const { definitionId, wanted, parameters = {}, notebook, model } = step.scope;
  const definition = definitionId ?? wanted?.basedOn;
  const environment = wanted?.environmentId ?? notebook?.environmentId;
  const names = Object.keys(parameters);
  const facts = [
    `${describeItem(step.item)} in workspace "${workspace}"`,
    step.table && `waits for the table ${step.table.name}`,
    definition && `definition ${definition}`,
    wanted?.views && `views ${someOf(wanted.views)}`,
    wanted?.full && 'full refresh',
    environment && `environment ${environment}`,
    notebook?.defaultLakehouse && `default lakehouse ${notebook.defaultLakehouse.itemId}`,
    names.length > 0 && `parameters ${someOf(names)}`,
    model?.refreshType && `${model.refreshType} refresh`,
    model?.tables && `tables ${someOf(model.tables)}`,
    step.gates ? 'then a quality gate' : step.syncSqlEndpoint && 'then a sync of the SQL endpoint',
  ];
  return cutToBytes(facts.filter(Boolean).join('; '), Math.min(ALL_STEPS_BYTES / steps, MAX_STEP_BYTES));
}
