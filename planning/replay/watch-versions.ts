// A watch of 0.2.0 kept the versions that each step had seen. The job's own workflow may have passed retention.

import { createHash } from 'node:crypto';
import type { Chain } from '../../engine/plan/chain.js';
import type { WatchName } from '../../engine/watch/watch-state.js';
import { watchWorkflowId } from '../../engine/wire-names.js';
import { type Node, nodePasts } from '../../freshness/nodes.js';
import { addToRecord, type Records, readRecord } from '../../runs/records.js';
import { withJobResults } from '../../runs/replay/job-results.js';
import { readOldWatch } from '../../runs/replay/old-watches.js';
import { fingerprint } from '../read-input.js';

/** Gives each step that has no job on record, and has not been edited, one that saw what the old watch says. */
export async function inheritVersions(
  records: Records,
  name: WatchName,
  runId: string,
  chain: Chain,
  nodes: readonly Node[],
): Promise<void> {
  const { state } =
    (await readOldWatch(records.client, watchWorkflowId(records.taskQueue, name.chain, name.target), runId)) ?? {};
  for (const node of nodes) {
    const { step, item, work } = node;
    const [written, known] = [chain.steps[step], state?.steps?.[step]];
    if (!work || !written || !known?.versions || (known.changedAt !== undefined && !work.sourceKeys)) continue;
    const asItWas = JSON.stringify([
      fingerprint(written, false),
      item.itemId,
      node.view?.sources.map(({ key }) => key).sort(),
    ]);
    if (createHash('sha256').update(asItWas).digest('hex').slice(0, 16) !== state?.chain?.steps[step]?.fingerprint)
      continue;
    const record = await withJobResults(records, item.itemId, await readRecord(records, item.itemId));
    if (nodePasts([node], new Map([[item.itemId, record]])).get(step)?.last) continue;
    const { scope, sources, views } = work;
    const job = { id: `unknown-${scope}`, status: 'Completed' };
    await addToRecord(records, item.itemId, {
      jobs: [{ job, at: known.checkedAt, result: 'completed', scope, sources, views, versions: known.versions }],
    });
  }
}
