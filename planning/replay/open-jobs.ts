// Jobs that an earlier release began are known to no queue of today's, so the first one has to look for them.

import pMap from 'p-map';
import type { Line, QueueAddress } from '../../engine/queue/line.js';
import { ticketOf } from '../../engine/queue/line.js';
import { Memo, Signal, WorkflowType } from '../../engine/wire-names.js';
import { describeIfFound, openOn, TEMPORAL_CALLS, unlessNotFound } from '../../runs/listed-run.js';
import type { Records } from '../../runs/records.js';
import { ticketsOf } from '../queue-check.js';

/** With `mustAnswer`, it throws unless the list and every workflow in it do. */
export async function findOpenTickets(
  records: Records,
  queue: QueueAddress,
  mustAnswer: boolean,
): Promise<Pick<Line, 'holders' | 'waiting'>> {
  const { client } = records;
  const type = queue.workflowId.startsWith('mlvchain-queue/chain/') ? WorkflowType.chain : WorkflowType.job;
  const found: Pick<Line, 'holders' | 'waiting'> = { holders: [], waiting: [] };
  const open = await listOpen(records, type).catch((error: unknown) => (mustAnswer ? Promise.reject(error) : []));
  await pMap(
    open,
    async (workflowId) => {
      if (queue.forJobs) await client.workflow.getHandle(workflowId).signal(Signal.joinQueue).catch(unlessNotFound);
      const { permit, unsure } = await ticketsOf(records, workflowId);
      if (unsure && mustAnswer) throw new Error(`${workflowId} has not said what it holds.`);
      if (permit?.queue.workflowId !== queue.workflowId) return;
      const ticket = ticketOf(permit, { workflowId, runId: (await describeIfFound(client, workflowId))?.runId });
      if (ticket) found[permit.held ? 'holders' : 'waiting'].push(ticket);
    },
    TEMPORAL_CALLS,
  );
  return found;
}

async function listOpen({ client, taskQueue }: Records, type: string): Promise<Set<string>> {
  const ids = new Set<string>();
  for await (const { workflowId, memo } of client.workflow.list({ query: openOn(taskQueue, type) }))
    if (!memo?.[Memo.queued]) ids.add(workflowId);
  return ids;
}
