import type { Client } from '@temporalio/client';
import { z } from 'zod';
import type { Line } from '../engine/queue/line.js';
import { inTurn } from '../engine/queue/line.js';
import { capacityQueueId, chainQueueId, Query, WorkflowType } from '../engine/wire-names.js';
import { openIds } from '../runs/listed-run.js';

export interface NamedLine extends Line {
  kind: 'capacity' | 'chain';
  /** A capacity's id, or a chain's name with any target. */
  name: string;
}

const tickets = z.array(
  z.object({ id: z.string(), workflowId: z.string(), name: z.string(), priority: z.number(), askedAt: z.number() }),
);
const lineSchema = z.object({ permits: z.number(), holders: tickets, waiting: tickets, fullUntil: z.number() });

/** Every open queue of the task queue, with its waiters in turn. It takes a worker. */
export async function readLines(client: Client, taskQueue: string): Promise<NamedLine[]> {
  const ids = (await openIds(client, taskQueue, WorkflowType.queue)).sort();
  const [ofCapacity, ofChain] = [capacityQueueId(taskQueue, ''), chainQueueId(taskQueue, '')];
  return Promise.all(
    ids.map(async (id): Promise<NamedLine> => {
      const line = lineSchema.parse(await client.workflow.getHandle(id).query(Query.line));
      const kind = id.startsWith(ofCapacity) ? 'capacity' : 'chain';
      return {
        kind,
        name: id.slice((kind === 'capacity' ? ofCapacity : ofChain).length),
        ...line,
        waiting: inTurn(line.waiting, Date.now()),
      };
    }),
  );
}
