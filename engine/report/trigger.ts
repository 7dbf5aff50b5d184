import * as replay from '../replay/triggers.js';
import { Memo } from '../wire-names.js';

export const TRIGGERS = ['manual', 'schedule', 'watch', 'backfill', 'nexus', 'workflow'] as const;

/** How a run was started. A rerun has its own. */
export type Trigger = (typeof TRIGGERS)[number];

/** What Temporal keeps of a run's start. The run itself and a list of runs see the same. */
export interface RunStart {
  workflowId: string;
  memo?: Record<string, unknown>;
  parentId?: string;
  scheduleId?: string;
}

/** Our own starters say so in the memo, which the UI's "Start Workflow Like This One" does not copy. */
export function triggerOf(start: RunStart): Trigger {
  const stated = TRIGGERS.find((trigger) => trigger === start.memo?.[Memo.trigger]) ?? replay.triggerOf(start);
  return stated ?? (start.parentId ? 'workflow' : start.scheduleId ? 'schedule' : 'manual');
}
