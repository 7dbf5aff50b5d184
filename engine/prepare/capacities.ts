import type { ResolvedStep } from '../job/resolved-step.js';
import { KINDS } from '../plan/chain.js';
import { runName } from '../report/report.js';
import type { RunPlan } from '../run/run-plan.js';
import { cut } from '../text/text.js';
import { capacityQueueId, NO_CAPACITY } from '../wire-names.js';
import type { LookUp } from './resolve.js';

/** Gives each step that uses Spark the line of its workspace's capacity. */
export async function addLines(plan: RunPlan, steps: ResolvedStep[], lookUp: LookUp): Promise<void> {
  const onSpark = steps.filter(({ item, table }) => KINDS[item.kind].usesSpark && !table);
  const workspaceIds = [...new Set(onSpark.map(({ item }) => item.workspaceId))];
  if (workspaceIds.length === 0) return;
  const lookups = await lookUp({ of: 'capacity', place: 'of the workspaces' }, workspaceIds);
  const chain = runName({ chain: plan.chain.name, target: plan.target });
  for (const step of onSpark) {
    const lookup = lookups[workspaceIds.indexOf(step.item.workspaceId)];
    const capacityId = lookup && 'found' in lookup ? lookup.found.id : NO_CAPACITY;
    const queue = { workflowId: capacityQueueId(plan.taskQueue, capacityId), capacityId };
    step.line = { queue, name: cut(`${chain}/${step.name}`, 100), priority: plan.priority ?? 0 };
  }
}
