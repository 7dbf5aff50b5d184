// A gate belongs to its views, so a job gets the gates of every step on them, in whichever chain.

import type { ResolvedStep } from '../job/resolved-step.js';
import type { Chain, LakehouseStep } from '../plan/chain.js';
import { sameNames } from '../plan/names.js';
import type { Gate, QualityGate } from '../plan/quality.js';
import { intersection, type ViewSet, viewName } from '../plan/view-sets.js';
import type { LookUp } from './resolve.js';
import { resolveIfFound } from './steps-above.js';

export async function addGates(
  chain: Chain,
  steps: Iterable<ResolvedStep>,
  gatedSteps: readonly LakehouseStep[],
  lookUp: LookUp,
): Promise<void> {
  const writers = [...steps].filter(({ item, table }) => item.kind === 'lakehouse' && !table);
  for (const gated of gatedSteps) {
    const named = writers.filter(({ item }) => sameNames(gated.lakehouse, [item.name, item.itemId]).length > 0);
    const isPlain = ({ item }: ResolvedStep): boolean =>
      !gated.definition && sameNames(gated.workspace, [item.workspace ?? '', item.workspaceId]).length > 0;
    // Only where the names leave a doubt does it cost a call.
    const resolved = named.every(isPlain)
      ? undefined
      : (await resolveIfFound({ ...chain, steps: { gated } }, ['gated'], lookUp)).get('gated');
    for (const step of named) {
      if (isPlain(step) || resolved?.item.itemId === step.item.itemId)
        addGate(step, gated.quality ?? {}, resolved?.views ?? gated.views?.map(viewName));
    }
  }
}

export function addGate(step: ResolvedStep, { unique = {}, ...limits }: QualityGate, guarded: ViewSet): void {
  const written = (view: string): boolean =>
    step.views?.some((own) => own === viewName(view) || own.endsWith(`.${viewName(view)}`)) ?? true;
  const keys = Object.entries(unique).filter(([view]) => written(view));
  const views = intersection(guarded, step.views);
  const gates: Gate[] = [
    ...(Object.keys(limits).length > 0 && views?.length !== 0 ? [{ quality: limits, views, holds: true }] : []),
    // A key may be that of a view which its step does not select.
    ...(keys.length > 0
      ? [{ quality: { unique: Object.fromEntries(keys) }, views: keyViews(keys, step.views), holds: true }]
      : []),
  ].filter((gate) => !step.gates?.some((known) => includes(known, gate)));
  if (gates.length > 0)
    Object.assign(step, {
      gates: [...(step.gates ?? []), ...gates],
      syncSqlEndpoint: step.syncSqlEndpoint || !step.derived,
    });
}

function keyViews(keys: [string, unknown][], written: ViewSet): ViewSet {
  return keys.every(([view]) => view.includes('.')) ? keys.map(([view]) => viewName(view)) : written;
}

function includes(known: Gate, { quality, views }: Gate): boolean {
  const same = (key: keyof QualityGate): boolean => JSON.stringify(known.quality[key]) === JSON.stringify(quality[key]);
  return (
    known.holds &&
    (!known.views || `${known.views}` === `${views}`) &&
    (Object.keys(quality) as (keyof QualityGate)[]).every(same)
  );
}
