// Release 0.2.0 stated no trigger. Its starters left marks in a run's input, memo and id.

import { Memo } from '../wire-names.js';

export function triggerOf(start: {
  workflowId: string;
  memo?: Record<string, unknown>;
  parentId?: string;
}): 'backfill' | 'watch' | 'nexus' | undefined {
  if (start.memo?.[Memo.backfill] !== undefined) return 'backfill';
  if (start.parentId?.startsWith('mlvchain-watch/')) return 'watch';
  return /^mlvchain-nexus-.*-[\da-f]{24}$/.test(start.workflowId) ? 'nexus' : undefined;
}

/** A stored input without those marks. Nexus's implied two options. */
export function upgradeInput({ byWatch, byNexus, ...request }: Record<string, unknown>): Record<string, unknown> {
  return byNexus && 'chain' in request ? { ...request, queue: true, force: true } : request;
}

/** For a call that was scheduled before the upgrade. */
export function upgradeOrigin<Trigger>(
  origin: { trigger?: Trigger; scheduleId?: string; backfillId?: string } | undefined,
  input: unknown,
): { trigger: Trigger | 'backfill' | 'watch' | 'nexus' | 'schedule' | 'manual' } {
  const { byWatch, byNexus } = Object(input);
  const marked = byNexus ? 'nexus' : byWatch ? 'watch' : origin?.backfillId ? 'backfill' : undefined;
  return { ...origin, trigger: origin?.trigger ?? marked ?? (origin?.scheduleId ? 'schedule' : 'manual') };
}
