import type { RunLabel } from '../../engine/report/run-label.js';
import { runsOfChain } from '../find-runs.js';
import type { ListedRun } from '../listed-run.js';
import type { Records } from '../records.js';
import { whyNotState } from '../which-run.js';

/** Release 0.2.0 kept an alert only in its run's label. It is asked once for a chain, and a failure means none. */
export async function alertedRun(
  { client, taskQueue }: Records,
  { chain, target }: Pick<RunLabel, 'chain' | 'target'>,
  exceptRunId?: string,
): Promise<ListedRun | undefined> {
  const { runs } = await runsOfChain(client, chain, { taskQueue, target }).catch(() => ({ runs: [] }));
  const last = runs.find(
    (run) => run.label?.alert || (run.runId !== exceptRunId && run.status === 'succeeded' && !whyNotState(run)),
  );
  return last?.label?.alert === 'sent' || last?.runId === exceptRunId ? last : undefined;
}
