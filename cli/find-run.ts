import { WorkflowNotFoundError } from '@temporalio/client';
import { chainWorkflowId } from '../chain/run-names.js';
import { someOf } from '../chain/text.js';
import { loadChainFile } from '../chain-file/chain-file.js';
import type { RunHandle } from '../client/index.js';
import { type ChainFlags, isFileName, variableOptions } from './chain-options.js';
import { CliError } from './exit.js';
import type { Temporal } from './temporal.js';

export interface FoundRun {
  run: RunHandle;
  open: boolean;
}

const SCHEDULED_AT = /^(-\d{4}-\d\d-\d\dT[\d:]+Z)?$/;

/** `given` is a workflow id, a chain's name or a chain file. A chain means its open run, or else its latest. */
export async function findRun(temporal: Temporal, given: string, flags: ChainFlags): Promise<FoundRun> {
  const exact = await describeRun(temporal, given);
  if (exact) return exact;

  const { chain, target } = isFileName(given)
    ? await loadChainFile(given, variableOptions(flags))
    : { chain: { name: given }, target: flags.target };
  const id = chainWorkflowId(chain.name, target);
  const listed = await temporal.within(() => temporal.chains.listRuns({ idPrefix: id, limit: 200 }));
  const runs = listed.filter(({ workflowId }) => SCHEDULED_AT.test(workflowId.slice(id.length)));
  const open = runs.filter(({ status }) => status === 'running').map(({ workflowId }) => workflowId);
  if (open.length > 1) throw new CliError(`Several runs of "${chain.name}" are open: ${someOf(open, 5)}. Name one.`);
  // The list can lag, so the plain id is asked for directly.
  const plain = await describeRun(temporal, id);
  const found = plain?.open ? plain : await describeRun(temporal, open[0] ?? runs[0]?.workflowId ?? id);
  if (found) return found;
  throw new CliError(`There is no run "${given}". "mlvchain runs${temporal.local ? ' --local' : ''}" lists them.`);
}

async function describeRun({ client, chains, within }: Temporal, workflowId: string): Promise<FoundRun | undefined> {
  try {
    const { runId, status, type } = await within(() => client.workflow.getHandle(workflowId).describe());
    if (!/^fabricRefresh(Chain|Lakehouse)$/.test(type))
      throw new CliError(`"${workflowId}" is a ${type} workflow, not a run of a chain. "mlvchain runs" lists those.`);
    return { run: chains.getRun(workflowId, runId), open: status.name === 'RUNNING' };
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}
