import { createHash } from 'node:crypto';
import type { JobOutcome } from '../engine/job/job-state.js';
import { type ResolvedStep, scopeKey } from '../engine/job/resolved-step.js';
import { recordedJob, refreshOf, type Work } from '../freshness/last-job.js';
import { addGatedLakehouse } from './holds.js';
import { addToRecord, type Records, readRecord } from './records.js';

export type JobWork = Pick<
  ResolvedStep,
  'item' | 'scope' | 'views' | 'gates' | 'runId' | 'reuse' | 'inputs' | 'firstChanges'
> &
  Pick<Work, 'step' | 'hiddenViews' | 'definitionId'>;

export function shortKey(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('base64url').slice(0, 16);
}

export function workOf(step: JobWork): Work {
  const { item, scope, views, gates, runId, reuse, hiddenViews, inputs, firstChanges, definitionId } = step;
  const sourceKeys = reuse?.sources && [...new Set(reuse.sources.map(({ key }) => key))].sort();
  return {
    ...{ views, gates, runId, sourceKeys, hiddenViews, inputs, firstChanges, definitionId },
    step: step.step,
    scope: shortKey(scopeKey(item, scope)),
    sources: sourceKeys && shortKey(sourceKeys),
    refresh: refreshOf(step),
    onlyBySources: reuse?.freshForMs === undefined,
  };
}

export async function recordJob(records: Records, step: JobWork, outcome: JobOutcome): Promise<void> {
  const { item } = step;
  const record = outcome.reused ? await readRecord(records, item.itemId) : undefined;
  const job = recordedJob(record, workOf(step), outcome, Date.now());
  if (job?.gates) await addGatedLakehouse(records, item);
  if (job) await addToRecord(records, item.itemId, { jobs: [job] });
}
