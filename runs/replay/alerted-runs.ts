import type { RunLabel } from '../../engine/report/run-label.js';
import type { SentAlert } from '../../freshness/record.js';
import { runsOfChain } from '../find-runs.js';
import type { Records } from '../records.js';
import { whyNotState } from '../which-run.js';

/** Release 0.2.0 kept an alert only in its run's label. It is asked once for a chain, and a failure means none. */
export async function alertedRuns(
  { client, taskQueue }: Records,
  { chain, target }: Pick<RunLabel, 'chain' | 'target'>,
): Promise<SentAlert[]> {
  const { runs } = await runsOfChain(client, chain, { taskQueue, target }).catch(() => ({ runs: [] }));
  const alerted: SentAlert[] = [];
  for (const run of runs.filter(({ open }) => !open)) {
    const { workflowId, runId, label, status, startedAt } = run;
    if (label?.alert === 'sent') alerted.push({ workflowId, runId, at: label.at, sentAt: startedAt.getTime() });
    else if (label?.alert === 'recovered' || (status === 'succeeded' && !whyNotState(run))) break;
  }
  return alerted;
}
