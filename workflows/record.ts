import {
  allHandlersFinished,
  condition,
  defineQuery,
  defineSignal,
  defineUpdate,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { viewName } from '../engine/plan/view-sets.js';
import { nothingToAccept } from '../engine/report/reasons.js';
import { Query, Signal } from '../engine/wire-names.js';
import { ASKING_TEMPORAL, activities } from './shared/calls.js';
import { withCancelFlag } from './shared/cancellation.js';
import { reject } from './shared/controls.js';
import { continueWith } from './shared/format.js';
import { INTERNAL } from './shared/messages.js';
import { Ownership } from './shared/ownership.js';

// A reader fetches the whole history, so that must stay short.
const MAX_ENTRIES = 20;
const MAX_NEW_BYTES = 1_000_000;

const DETAILS = [
  "What mlvchain remembers of one item: its last jobs, what they saw, and its gates' verdicts. Leave it running.",
  'To accept a breach: **More Actions > Send an Update**, `accept`, with the view as `"schema.view"`, or with no data for all views.',
].join('\n\n');

/** Internal. Keeps an item's record. It never looks inside an entry, so their format can change. A cancel is ignored. */
export function fabricRefreshRecord({ entries }: { entries: unknown[] }): Promise<void> {
  return withCancelFlag(async () => {
    const ownership = new Ownership({ hasOwner: false });
    const { workflowId, historySize } = workflowInfo();
    setCurrentDetails(DETAILS);
    setHandler(defineSignal<[unknown]>(Signal.toRecord), (entry) => void entries.push(entry), INTERNAL);
    setHandler(defineQuery(Query.record), () => entries, INTERNAL);
    setHandler(defineUpdate<string[], [unknown]>(Signal.accept), (view) => accept(workflowId, view), {
      description:
        'Let readers go on with a view whose gate failed. Input: "schema.view" in quotes, or none for all views.',
    });
    const isLong = (): boolean =>
      entries.length > MAX_ENTRIES || workflowInfo().historySize - historySize > MAX_NEW_BYTES;
    for (;;) {
      // After a reset, what was lost is still in the history of the run that it ended, but only until retention.
      await condition(() => ownership.resets() > 0 || isLong() || workflowInfo().continueAsNewSuggested);
      const resets = ownership.resets();
      const known = entries.length;
      const whole = await activities('Merge the entries', ASKING_TEMPORAL)
        .mlvchainCompactRecord()
        .catch(() => undefined);
      await condition(allHandlersFinished);
      // A reset to this point brings back a merge that lacks all that came later.
      if (whole && ownership.resets() === resets) await continueWith({ entries: [whole, ...entries.slice(known)] });
    }
  });
}

async function accept(workflowId: string, view: unknown): Promise<string[]> {
  if (view !== undefined && view !== null && typeof view !== 'string')
    reject('Give the view in quotes, such as "dbo.orders".');
  // A message names a view with its lakehouse in front, and that may be pasted.
  const views = view ? [viewName(view.trim()).split('.').slice(-2).join('.')] : undefined;
  const itemId = workflowId.slice(workflowId.lastIndexOf('/') + 1);
  const { accepted, held } = await activities('Accept the data', ASKING_TEMPORAL).mlvchainAccept(itemId, { views });
  return accepted.length > 0 ? accepted : reject(nothingToAccept(held));
}
