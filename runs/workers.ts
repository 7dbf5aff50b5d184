import type { Records } from './records.js';

// A live worker polls at least once a minute, and the server remembers a dead one for five.
const POLLER_FRESH_MS = 75_000;

/** The identities of the workers that have polled lately. */
export async function recentWorkers({ client, taskQueue }: Records): Promise<string[]> {
  const request = { namespace: client.options.namespace, taskQueue: { name: taskQueue } };
  const { pollers } = await client.workflowService.describeTaskQueue(request);
  return pollers
    .filter(({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds) * 1000 < POLLER_FRESH_MS)
    .map(({ identity }) => identity ?? '');
}
