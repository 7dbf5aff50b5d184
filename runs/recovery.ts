// Whether a success is the first after an alert. The runs' own labels are the only memory there is.

import { isOpen } from '../engine/report/report.js';
import type { RunKey, RunLabel } from '../engine/report/run-label.js';
import type { ListedRun } from './listed-run.js';
import { isSameName, whyNotState } from './which-run.js';

export type Success = Pick<RunLabel, 'chain' | 'target' | 'partial' | 'backfill' | 'rerunOf'>;

export type AlertedRun = RunKey & { at: string; failed: boolean };

/** The earlier run whose alert this success answers. Part of a chain, or an old day, answers only for its own rerun. */
export function alertAnswered(success: Success, earlier: ListedRun[]): AlertedRun | undefined {
  // A run that has ended stays open for as long as it is still sending its alerts.
  const endOf = ({ endedAt }: ListedRun): number => endedAt?.getTime() ?? Number.MAX_SAFE_INTEGER;
  const ended = earlier
    .filter((run) => !isOpen(run))
    .filter(({ label }) => label && (isSameName(label.target, success.target) || (label.refused && !label.target)))
    .sort((a, b) => endOf(b) - endOf(a));
  const whole = !success.partial && !success.backfill;
  for (const run of ended) {
    const { workflowId, runId, label, status } = run;
    if (label?.alert === 'sent' && (whole || success.rerunOf?.runId === runId))
      return { workflowId, runId, at: label.at, failed: status === 'failed' };
    if (label?.alert === 'recovered' || (status === 'succeeded' && !whyNotState(run))) break;
  }
  return undefined;
}
