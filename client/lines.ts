import type { Client } from '@temporalio/client';
import pMap from 'p-map';
import type { ShownLine } from '../engine/queue/line-view.js';
import { shownLines } from '../engine/queue/line-view.js';
import { chainQueueId, jobQueueId, WorkflowType } from '../engine/wire-names.js';
import { openIds, TEMPORAL_CALLS } from '../runs/listed-run.js';
import { readQueue } from '../runs/queues.js';

export interface NamedLine extends Omit<ShownLine, 'poolId'> {
  /** `jobs` are those that need no Spark permit. */
  kind: 'capacity' | 'jobs' | 'chain';
  /** A capacity's id, the task queue, or a chain's name with any target. */
  name: string;
}

/** The task queue's jobs, and its chains' runs, with the waiters in turn. It takes a worker. */
export async function readLines(client: Client, taskQueue: string): Promise<NamedLine[]> {
  const ofChain = chainQueueId(taskQueue, '');
  // Only the chains' queues are found through Temporal's list, and the jobs are worth showing without them.
  const listed = await openIds(client, taskQueue, WorkflowType.queue).catch(() => []);
  const ids = [jobQueueId(taskQueue), ...listed.filter((id) => id.startsWith(ofChain)).sort()];
  const lines = await pMap(ids, (id) => readQueue({ client, taskQueue }, id), TEMPORAL_CALLS);
  return lines.flatMap((line, index) =>
    (line ? shownLines(line, Date.now()) : []).map(({ poolId, ...shown }): NamedLine => {
      if (index > 0) return { kind: 'chain', name: ids[index]?.slice(ofChain.length) ?? '', ...shown };
      return { kind: poolId ? 'capacity' : 'jobs', name: poolId || taskQueue, ...shown };
    }),
  );
}
