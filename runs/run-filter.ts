import type { Client } from '@temporalio/client';
import { isOpen, type RunStatus } from '../engine/report/report.js';
import { chainRunsOn, type ListedRun, listRuns } from './listed-run.js';
import { isSameName, latestFirst, mayBeOf } from './which-run.js';

export interface RunFilter {
  limit?: number;
  idPrefix?: string;
  /** However the runs were started, and for every target unless one is given. */
  chain?: string;
  target?: string;
  /** Runs that started then or later. */
  since?: Date;
  /** A dry run has only the status `dry-run` here. */
  statuses?: readonly (RunStatus | 'dry-run')[];
}

export async function filteredRuns(client: Client, taskQueue: string, filter: RunFilter): Promise<ListedRun[]> {
  const { limit = 20, idPrefix, chain, target, since, statuses } = filter;
  const conditions = [chainRunsOn(taskQueue)];
  if (idPrefix) conditions.push(`WorkflowId STARTS_WITH ${JSON.stringify(idPrefix)}`);
  if (since) conditions.push(`StartTime >= "${since.toISOString()}"`);
  if (statuses?.every((status) => status !== 'dry-run' && isOpen({ status })))
    conditions.push('ExecutionStatus = "Running"');
  const runs: ListedRun[] = [];
  for await (const run of listRuns(client, ...conditions)) {
    const wanted =
      (chain === undefined || mayBeOf(run, chain)) &&
      (target === undefined || isSameName(run.label?.target, target)) &&
      (statuses === undefined || statuses.includes(run.label?.dryRun ? 'dry-run' : run.status));
    if (wanted && runs.push(run) >= limit) break;
  }
  return latestFirst(runs);
}
