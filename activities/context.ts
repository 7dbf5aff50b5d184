import { activityInfo, getClient } from '@temporalio/activity';
import type { InputOptions } from '../planning/read-input.js';

export type ActivityContext = Pick<InputOptions, 'client' | 'taskQueue' | 'asker'>;

/** What the code below the activities needs to know of the one that calls it. */
export function context(): ActivityContext {
  const { taskQueue, workflowExecution } = activityInfo();
  return { client: getClient(), taskQueue, asker: workflowExecution };
}
