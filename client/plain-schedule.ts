import { type Client, ScheduleNotFoundError } from '@temporalio/client';
import { invalid } from '../engine/plan/invalid-chain.js';
import { chainWorkflowId, watchWorkflowId } from '../engine/wire-names.js';
import { describeRun } from '../runs/listed-run.js';

/** A chain with no targets of its own may have been applied without one. Beside one with a target, it would run twice. */
export async function refuseIfAppliedPlain(client: Client, taskQueue: string, chain: string): Promise<void> {
  const [scheduleId, watchId] = [chainWorkflowId(chain), watchWorkflowId(taskQueue, chain)];
  const schedule = await client.schedule
    .getHandle(scheduleId)
    .describe()
    .catch((error: unknown) => {
      if (!(error instanceof ScheduleNotFoundError)) throw error;
    });
  const fix =
    schedule?.action.taskQueue === taskQueue
      ? `Delete the schedule "${scheduleId}"`
      : (await describeRun(client, watchId))?.open && `Terminate the watch "${watchId}"`;
  if (fix)
    throw invalid(
      `"${chain}" is already applied without a target, and would run twice. ${fix} in the Temporal UI, and apply again.`,
    );
}
