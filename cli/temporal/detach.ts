// A command that detaches first stays until its input has been read, so that a mistake in it is told to its author.

import { setTimeout as sleep } from 'node:timers/promises';
import type { BackfillHandle, RunHandle } from '../../client/index.js';
import { WATCH_INPUT_MS } from '../../engine/wire-names.js';
import { describeRun } from '../../runs/listed-run.js';
import type { Temporal } from './connect.js';
import { closing } from './follow.js';

const POLL_MS = 100;
// The run counts on being watched for WATCH_INPUT_MS, and its refusal takes a moment more to be written.
const STAY_MS = WATCH_INPUT_MS + 2000;

export function untilInputIsRead(temporal: Temporal, run: RunHandle): Promise<void> {
  return until(async () => {
    const { label, open } =
      (await temporal.within(() => describeRun(temporal.client, run.workflowId, run.runId))) ?? {};
    const refusal = label?.status === 'failed' && !label.startedStep ? await closing(temporal, run) : undefined;
    if (refusal) throw refusal;
    return label !== undefined || !open;
  });
}

export function untilBackfillIsPlanned(temporal: Temporal, backfill: BackfillHandle): Promise<void> {
  return until(async () => (await temporal.within(() => backfill.status())).runs.length > 0);
}

async function until(holds: () => Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + STAY_MS; Date.now() < deadline && !(await holds()); ) await sleep(POLL_MS);
}
