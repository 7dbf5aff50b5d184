// A backfill and a watch start runs, and a pause stops them from starting the next.

import { WorkflowUpdateFailedError } from '@temporalio/client';
import { watchStatus } from '../../client/watches.js';
import { WorkflowType } from '../../engine/wire-names.js';
import { describeIfFound } from '../../runs/listed-run.js';
import { CliError } from '../exit.js';
import { print, printJson } from '../render/output.js';
import type { Temporal } from './connect.js';
import { ensureQueryWorker } from './workers.js';

/** Resolves with false, having done nothing, if `id` is neither a backfill nor a watch. */
export async function pauseOrResumeStarter(
  temporal: Temporal,
  id: string,
  verb: 'pause' | 'resume',
  json: boolean | undefined,
): Promise<boolean> {
  const { client, chains, within } = temporal;
  const found = id.trim() === '' ? undefined : await within(() => describeIfFound(client, id));
  if (found?.type !== WorkflowType.backfill && found?.type !== WorkflowType.watch) return false;
  if (found.closeTime) throw new CliError(`${id} has ended.`);
  await ensureQueryWorker(temporal);
  await sendUpdate(temporal, id, verb);
  if (!json) print(verb === 'pause' ? 'Paused. A run that it has started goes on.' : 'Resumed.');
  else if (found.type === WorkflowType.watch) printJson({ watch: await within(() => watchStatus(client, id)) });
  else printJson(await within(() => chains.getBackfill(id).status()));
  return true;
}

/** A refusal is bad input. */
export async function sendUpdate({ client, within }: Temporal, workflowId: string, name: string): Promise<void> {
  await within(() => client.workflow.getHandle(workflowId).executeUpdate(name)).catch((error: unknown) => {
    throw error instanceof WorkflowUpdateFailedError ? new CliError(error.cause?.message ?? error.message) : error;
  });
}
