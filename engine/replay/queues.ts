// Release 0.2.0 had a queue for each capacity, with one pool and no locks, and its steps had one gate at most.

import type { ResolvedStep } from '../job/resolved-step.js';
import type { QualityGate } from '../plan/quality.js';
import { viewName } from '../plan/view-sets.js';
import type { Line, PermitState, QueueAddress } from '../queue/line.js';
import { locksOn } from '../queue/locks.js';
import { jobQueueId } from '../wire-names.js';

type Work = Pick<ResolvedStep, 'item' | 'scope' | 'request' | 'views' | 'gates'>;

export interface WorkOf02 {
  quality?: QualityGate;
  line?: Pick<PermitState, 'name' | 'priority'> & { queue: QueueAddress & { capacityId?: string } };
}

export function upgradeLine(line: Line & { permits?: number; fullUntil?: number }): Line {
  const { permits, fullUntil = 0, holders, waiting } = line;
  return permits === undefined ? line : { pools: { '': { permits, fullUntil } }, holders, waiting, reserved: [] };
}

export function upgradeGates<Step extends Work & WorkOf02>(step: Step): Step {
  // It is not known whether the step is optional, so its gate does what it did: it stops only its own run.
  return step.quality ? { ...step, gates: [{ quality: step.quality, holds: false }] } : step;
}

/** What it reads is not known. `jobOwnerId` has the task queue in it. */
export function upgradeRequest<Step extends Work & WorkOf02>(step: Step, jobOwnerId: string): Step {
  if (step.request) return step;
  const { item, scope, line } = step;
  const views = scope.wanted?.views?.map(viewName);
  const taskQueue = jobOwnerId.slice(jobOwnerId.indexOf('/') + 1, jobOwnerId.lastIndexOf('/'));
  const request = {
    queue: { workflowId: jobQueueId(taskQueue), forJobs: true },
    name: line?.name ?? item.name,
    priority: line?.priority ?? 0,
    pool: line?.queue.capacityId === undefined ? undefined : { id: line.queue.capacityId, permits: 1 },
    writes: locksOn([{ itemId: item.itemId, views }]),
  };
  return { ...step, views, request };
}
