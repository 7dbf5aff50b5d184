// The task queue's record keeps the views that each export has defined, so that a new worker also notices a lost one.

import type { ItemRecord } from '../freshness/record.js';
import { shortKey } from '../runs/job-work.js';
import { addToRecord, type Records, readRecord } from '../runs/records.js';
import type { KnownViews } from './with-exports.js';

/** The task queue's record, which is read when it is first needed, and only then. */
export function recordOnce(records: Records): () => Promise<ItemRecord> {
  let reading: Promise<ItemRecord> | undefined;
  return () => (reading ??= readRecord(records));
}

/** Only a worker remembers what it reads. A command may be reading a branch that is never deployed. */
export function knownViews(records: Records, as: 'worker' | 'command', record = recordOnce(records)): KnownViews {
  return async ({ name }, defined) => {
    const key = shortKey([name]);
    const known = new Set((await record()).exports?.[key]);
    const added = defined.filter((view) => !known.has(view));
    if (as === 'worker' && added.length > 0) await addToRecord(records, undefined, { exports: { [key]: added } });
    return known;
  };
}
