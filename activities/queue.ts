import { activityInfo, getClient } from '@temporalio/activity';
import { type Client, QueryNotRegisteredError } from '@temporalio/client';
import pMap from 'p-map';
import type { Line, PermitState, QueueAddress, QueueMessage, Ticket } from '../engine/queue/line.js';
import { newLine, ticketOf } from '../engine/queue/line.js';
import { Query, Signal, WorkflowType } from '../engine/wire-names.js';
import { describeIfFound, openIds, TEMPORAL_CALLS } from '../runs/listed-run.js';

export interface QueueActivities {
  /** For when the queue is not running. */
  mlvchainSendToQueue(queue: QueueAddress, message: QueueMessage): Promise<void>;
  /** `gone` are tickets that their workflows no longer know. `notTold` hold a permit without having heard so. */
  mlvchainCheckQueue(
    queue: QueueAddress,
    holders: Ticket[],
    waiting: Ticket[],
  ): Promise<{ permits: number; gone: string[]; notTold: string[] }>;
  mlvchainFindTickets(queue: QueueAddress): Promise<Pick<Line, 'holders' | 'waiting'>>;
}

const QUERY_MS = 20_000;
// A workflow that no worker can replay must not keep a new queue from ever granting.
const TRIES_FOR_EVERY_ANSWER = 5;

type Answer = { permit?: PermitState; unsure?: boolean };

export function queueActivities(limitOf: (capacityId: string) => number): QueueActivities {
  const permitsOf = ({ capacityId }: QueueAddress): number => (capacityId === undefined ? 1 : limitOf(capacityId));
  return {
    async mlvchainSendToQueue(address, message) {
      const client = getClient();
      const { workflowId } = address;
      const last = await describeIfFound(client, workflowId);
      const recover = last !== undefined && last.status.name !== 'COMPLETED';
      if (!recover && 'release' in message) return;
      await client.workflow.signalWithStart(WorkflowType.queue, {
        workflowId,
        taskQueue: activityInfo().taskQueue,
        args: [{ address, line: newLine(permitsOf(address)), recover }],
        signal: Signal.toQueue,
        signalArgs: [message],
      });
    },

    async mlvchainCheckQueue(address, holders, waiting) {
      const tickets = [...holders, ...waiting];
      const answers = await askAll(
        getClient(),
        tickets.map(({ workflowId }) => workflowId),
      );
      const ids = (among: Ticket[], test: (ticket: Ticket, permit?: PermitState) => boolean): string[] =>
        among
          .filter((ticket) => {
            const answer = answers.get(ticket.workflowId);
            return answer && !answer.unsure && test(ticket, answer.permit);
          })
          .map(({ id }) => id);
      return {
        permits: permitsOf(address),
        gone: ids(tickets, ({ id }, permit) => permit?.ticketId !== id),
        notTold: ids(holders, ({ id }, permit) => permit?.ticketId === id && !permit.held),
      };
    },

    async mlvchainFindTickets(address) {
      const client = getClient();
      const { taskQueue, attempt } = activityInfo();
      const type = address.capacityId === undefined ? WorkflowType.chain : WorkflowType.job;
      const open = await openIds(client, taskQueue, type);
      const found: Pick<Line, 'holders' | 'waiting'> = { holders: [], waiting: [] };
      for (const [workflowId, { permit, unsure }] of await askAll(client, open)) {
        if (unsure && attempt < TRIES_FOR_EVERY_ANSWER) throw new Error(`${workflowId} has not said what it holds.`);
        const ticket = permit?.queue.workflowId === address.workflowId ? ticketOf(permit, workflowId) : undefined;
        if (ticket) found[permit?.held ? 'holders' : 'waiting'].push(ticket);
      }
      return found;
    },
  };
}

async function askAll(client: Client, workflowIds: string[]): Promise<Map<string, Answer>> {
  return new Map(
    await pMap(new Set(workflowIds), async (id) => [id, await ticketsOf(client, id)] as const, TEMPORAL_CALLS),
  );
}

async function ticketsOf(client: Client, workflowId: string): Promise<Answer> {
  const current = await describeIfFound(client, workflowId);
  if (!current || current.closeTime) return {};
  const handle = client.workflow.getHandle(workflowId);
  return client
    .withDeadline(Date.now() + QUERY_MS, () => handle.query<Answer>(Query.tickets))
    .catch((error: unknown) => ({ unsure: !(error instanceof QueryNotRegisteredError) }));
}
