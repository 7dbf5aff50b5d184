import type { Item } from '../../engine/plan/item.js';
import type { Reason } from '../../engine/report/reasons.js';
import { describeReason } from '../../engine/report/reasons.js';
import type { Cancelled } from '../shared/cancellation.js';
import { wait } from '../shared/cancellation.js';
import type { Ownership } from '../shared/ownership.js';
import type { Reporting } from '../shared/progress.js';
import { reportProgress } from '../shared/progress.js';

/** What every phase of a step is given. */
export interface StepContext {
  reporting: Reporting;
  cancelled: Cancelled;
  ownership: Ownership;
  /** Its job has handed it the lock on its views. */
  locked?: boolean;
}

export async function reportAndWait(
  { reporting, cancelled }: StepContext,
  item: Item,
  { ms, reason }: { ms: number; reason: Reason },
): Promise<void> {
  reportProgress(reporting, item, reason);
  await wait(ms, describeReason(reason, item), cancelled);
}
