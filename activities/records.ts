import type { JobOutcome } from '../engine/job/job-state.js';
import type { HeldBack } from '../engine/job/resolved-step.js';
import type { ToQueue } from '../engine/queue/line.js';
import type { Reader } from '../freshness/holds.js';
import { acceptViews, readHolds } from '../runs/holds.js';
import { type JobWork, recordJob } from '../runs/job-work.js';
import { sendToQueue } from '../runs/queues.js';
import { pack } from '../runs/record-format.js';
import { readRun } from '../runs/records.js';
import { context } from './context.js';

export interface JobEnding {
  work: JobWork;
  outcome: JobOutcome;
  toQueue?: ToQueue;
}

export interface RecordActivities {
  mlvchainRecordJob(ending: JobEnding): Promise<void>;
  /** All that the calling record holds, as one entry. */
  mlvchainCompactRecord(): Promise<object>;
  mlvchainReadHolds(reader: Reader): Promise<HeldBack | null>;
  mlvchainAccept(itemId: string, what: Parameters<typeof acceptViews>[2]): ReturnType<typeof acceptViews>;
}

export function recordActivities(): RecordActivities {
  return {
    mlvchainRecordJob: recordEnding,

    async mlvchainCompactRecord() {
      const { client, asker } = context();
      return pack((await readRun(client, asker?.workflowId ?? '', asker?.runId)).record);
    },

    mlvchainReadHolds: async (reader) => (await readHolds(context(), reader)) ?? null,

    mlvchainAccept: (itemId, what) => acceptViews(context(), itemId, what),
  };
}

export async function recordEnding({ work, outcome, toQueue }: JobEnding): Promise<void> {
  await recordJob(context(), work, outcome);
  if (toQueue) await sendToQueue(context(), toQueue.queue, toQueue.message);
}
