// A maintenance window is a state of the queue that lets jobs start.

import { randomUUID } from 'node:crypto';
import { jobQueueOf, type QueueState, readQueue, sendToQueue } from '../runs/queues.js';
import type { Records } from '../runs/records.js';

/** False if it was so already. It takes a worker. */
export async function setWindow(records: Records, open: boolean): Promise<boolean> {
  const wasOpen = Boolean((await readJobQueue(records))?.window?.open);
  // Even then, since the message starts a queue that was terminated.
  await sendToQueue(records, jobQueueOf(records.taskQueue), { window: open, requestId: randomUUID() });
  // The answer comes only once the queue has taken the message in.
  await readJobQueue(records);
  return wasOpen !== open;
}

/** The names of the steps whose jobs are running, or whose gates are being judged. */
export async function runningJobs(records: Records): Promise<string[]> {
  const { holders = [], recovering } = (await readJobQueue(records)) ?? {};
  if (recovering) return ['the queue to find its jobs'];
  return holders.filter(({ writes }) => writes).map(({ name }) => name);
}

function readJobQueue(records: Records): Promise<QueueState | undefined> {
  return readQueue(records, jobQueueOf(records.taskQueue).workflowId);
}
