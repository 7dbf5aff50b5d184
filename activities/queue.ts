import { activityInfo } from '@temporalio/activity';
import pMap from 'p-map';
import type { Line, QueueAddress, QueueMessage, Ticket } from '../engine/queue/line.js';
import type { FabricClient } from '../fabric/index.js';
import { checkTicket, type TicketCheck } from '../planning/queue-check.js';
import * as replay from '../planning/replay/open-jobs.js';
import { limitOf, type SparkLimits } from '../planning/spark-limits.js';
import { describeIfFound, TEMPORAL_CALLS } from '../runs/listed-run.js';
import { readQueue, sendToQueue } from '../runs/queues.js';
import { unlessWedged } from '../runs/read-run.js';
import { runBeforeReset } from '../runs/successive-runs.js';
import { context } from './context.js';

export interface QueueActivities {
  /** For when the queue is not running. */
  mlvchainSendToQueue(queue: QueueAddress, message: QueueMessage): Promise<void>;
  /** The ids of the tickets with each finding, and this worker's limit for each of their pools. */
  mlvchainCheckQueue(
    queue: QueueAddress,
    holders: Ticket[],
    waiting: Ticket[],
  ): Promise<{
    gone: string[];
    notTold: string[];
    abandoned?: string[];
    limits?: Record<string, number>;
    retryAfterMs?: number;
  }>;
  /** What the calling queue is to take over: from the run `from`, or from the one that a reset of `resetFrom` ended. */
  mlvchainFindTickets(
    queue: QueueAddress,
    last?: { from?: string; resetFrom?: string },
  ): Promise<Pick<Line, 'holders' | 'waiting' | 'window'>>;
}

// A workflow that no worker can replay must not keep a new queue from ever granting.
const TRIES_FOR_EVERY_ANSWER = 3;

export function queueActivities(fabric: FabricClient, limits: SparkLimits | undefined): QueueActivities {
  return {
    mlvchainSendToQueue: (address, message) => sendToQueue(context(), address, message),

    async mlvchainCheckQueue(address, holders, waiting) {
      const tickets = [...holders, ...waiting];
      const access = { ...context(), fabric };
      const checks = await pMap(
        tickets,
        (ticket, index) => checkTicket(access, address, ticket, index < holders.length),
        TEMPORAL_CALLS,
      );
      const ids = (finding: TicketCheck['finding']): string[] =>
        tickets.filter((_, index) => checks[index]?.finding === finding).map(({ id }) => id);
      return {
        gone: ids('gone'),
        notTold: ids('notTold'),
        abandoned: ids('abandoned'),
        limits: Object.fromEntries(tickets.flatMap(({ pool }) => (pool ? [[pool.id, limitOf(limits, pool.id)]] : []))),
        retryAfterMs: Math.max(0, ...checks.map(({ retryAfterMs = 0 }) => retryAfterMs)),
      };
    },

    async mlvchainFindTickets(address, { from, resetFrom } = {}) {
      const records = context();
      const self = resetFrom
        ? await describeIfFound(records.client, address.workflowId, records.asker?.runId)
        : undefined;
      const runId = self && resetFrom ? (await runBeforeReset(records.client, self, resetFrom))?.run.runId : from;
      const mustAnswer = activityInfo().attempt < TRIES_FOR_EVERY_ANSWER;
      const reading = runId === undefined ? undefined : readQueue(records, address.workflowId, runId);
      const last = await (mustAnswer ? reading : reading?.catch(unlessWedged));
      return last ?? replay.findOpenTickets(records, address, mustAnswer);
    },
  };
}
