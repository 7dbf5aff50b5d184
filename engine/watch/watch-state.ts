// A watch keeps no versions. Each time it looks, an activity works out what is due from the records and the sources.

import type { Alert, AlertEvent, AlertRoutes } from '../report/alert.js';
import type { RunKey } from '../report/run-label.js';
import type { WatchReport } from './watch-report.js';

export type WatchName = Pick<WatchReport, 'chain' | 'target'>;

export type WatchAlert = Alert & { event: AlertEvent };

export interface WatchState {
  paused?: boolean;
  pausedWithAll?: boolean;
  /** When an operator last asked that all that is behind be refreshed. */
  runNowAt?: number;
  runs: OpenRun[];
  /** Only the activity looks inside it. */
  memory?: unknown;
  /** What the last look found. */
  report?: Look['report'];
  /** When the next look is due. It stays as it is while looks fail, so that the watch counts as overdue. */
  nextLookAt?: number;
}

/** `plan` is what the look that asked for the run wants to know of it later. */
export type OpenRun = RunKey & { startedAt: number; plan?: unknown };

export interface Look {
  /** With `partial`, a run's success does not say that the whole chain is well. */
  start: { select: string[]; partial?: boolean; plan: unknown }[];
  /** The workflow ids of the runs that have ended. */
  ended: string[];
  alerts: WatchAlert[];
  alertRoutes: AlertRoutes;
  memory: unknown;
  report: Omit<WatchReport, keyof WatchName>;
  nextLookAt: number;
}
