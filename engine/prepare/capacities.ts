import type { ResolvedStep } from '../job/resolved-step.js';
import { KINDS } from '../plan/chain.js';
import type { Request } from '../queue/line.js';
import type { RunPlan } from '../run/run-plan.js';
import { NO_CAPACITY } from '../wire-names.js';
import type { LookUp } from './resolve.js';

/** The pool of each step that uses Spark: that of its workspace's capacity. */
export async function poolsOf(
  plan: RunPlan,
  steps: ResolvedStep[],
  lookUp: LookUp,
): Promise<Map<string, Request['pool']>> {
  const onSpark = steps.filter(({ item, table }) => KINDS[item.kind].usesSpark && !table);
  const workspaceIds = [...new Set(onSpark.map(({ item }) => item.workspaceId))];
  if (workspaceIds.length === 0) return new Map();
  const lookups = await lookUp({ of: 'capacity', place: 'of the workspaces' }, workspaceIds);
  return new Map(
    onSpark.map(({ name, item }) => {
      const lookup = lookups[workspaceIds.indexOf(item.workspaceId)];
      const id = lookup && 'found' in lookup ? lookup.found.id : NO_CAPACITY;
      return [name, { id, permits: plan.sparkLimits?.[id] ?? plan.sparkLimits?.[''] ?? 1 }];
    }),
  );
}
