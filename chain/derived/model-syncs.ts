// A SQL endpoint trails its lakehouse, so one that a model reads through is synced before the model is refreshed.

import type { Step } from '../../engine/plan/chain.js';
import { parseStep } from '../parse-step.js';
import type { WrittenChain } from '../schema.js';
import type { Exported } from './exported.js';
import { modelOf } from './model-sources.js';
import { isDerived, keysFor, tablesMadeBy } from './step-views.js';
import { lakehouseKey, tableKey } from './table-patterns.js';

export function syncBeforeModels(
  steps: Record<string, Step>,
  exported: Exported,
  defaults: WrittenChain['defaults'],
): void {
  for (const [name, step] of Object.entries(steps)) {
    const model = 'semanticModel' in step ? modelOf(step, exported) : undefined;
    if (!model?.throughSqlEndpoint) continue;
    const { dependsOn, needs, sources = [] } = step;
    const derived = dependsOn.map((other) => steps[other]).filter(isDerived);
    const views = new Set(derived.flatMap(tablesMadeBy).map(tableKey));
    const homes = new Set([...derived, ...model.endpoints].map(lakehouseKey));
    if (model.endpoints.length === 0 || (homes.size === 1 && sources.every((source) => views.has(tableKey(source))))) {
      for (const one of derived) one.syncSqlEndpoint = true;
      continue;
    }
    // It reads through shortcuts, or what no view step writes. A step with no views then syncs after all of those.
    for (const endpoint of model.endpoints) {
      let own = `${name}-sync`;
      for (let n = 2; Object.hasOwn(steps, own); n++) own = `${name}-sync-${n}`;
      const sync = parseStep({ ...endpoint, dependsOn, syncSqlEndpoint: true }, { defaults }, ['lineage']);
      steps[own] = { lakehouse: endpoint.lakehouse, ...sync, ...keysFor([]), sources, ...(needs && { needs }) };
      step.dependsOn = [...step.dependsOn, own];
    }
  }
}
