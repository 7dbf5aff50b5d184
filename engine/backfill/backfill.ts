// A backfill: its runs, and what it says of them.

import type { Alert, AlertRoutes } from '../report/alert.js';
import { runName } from '../report/report.js';
import { counted, someOf } from '../text/text.js';

export const BACKFILL_STATUSES = ['running', 'succeeded', 'failed', 'cancelled'] as const;
export const BACKFILL_RUN_STATUSES = ['pending', 'running', 'succeeded', 'degraded', 'failed', 'cancelled'] as const;

const STATES = { running: 'is running', succeeded: 'succeeded', failed: 'failed', cancelled: 'was cancelled' };

export interface BackfillRun {
  at: string;
  /** Its `${run.date}`. */
  date: string;
  status: (typeof BACKFILL_RUN_STATUSES)[number];
  workflowId: string;
  runId?: string;
  /** An earlier backfill got it done. */
  earlier?: boolean;
  /** Why it did not succeed. */
  reason?: string;
}

/** A backfill's result, and the answer to its `status` query. */
export interface BackfillReport {
  chain: string;
  target?: string;
  status: (typeof BACKFILL_STATUSES)[number];
  dryRun?: boolean;
  /** It starts no further run until it is resumed. */
  paused?: boolean;
  /** The command that redoes the runs that did not succeed. */
  command?: string;
  warnings?: string[];
  /** Oldest first. */
  runs: BackfillRun[];
}

/** All that a backfill takes from its input and its worker. It is also its state, and passes through continue-as-new. */
export interface BackfillPlan {
  pause?: { paused?: boolean; pausedWithAll?: boolean };
  report: BackfillReport;
  /** The input of each run, less its time. */
  request: object;
  /** By time, the earlier try that a run goes on from. */
  rerunFrom: Record<string, string>;
  stopOnFailure: boolean;
  alertRoutes: AlertRoutes;
  owner?: string;
}

export function didNotSucceed({ status }: BackfillRun): boolean {
  return status === 'failed' || status === 'cancelled';
}

export function nextRun({ report: { runs }, stopOnFailure }: BackfillPlan): BackfillRun | undefined {
  return stopOnFailure && runs.some(didNotSucceed) ? undefined : runs.find(({ status }) => status === 'pending');
}

/** Such as "backfill of sales is running: 3 succeeded, 1 failed, 26 pending." */
export function backfillHeadline(report: BackfillReport): string {
  const { status, runs, dryRun, paused } = report;
  const tally = BACKFILL_RUN_STATUSES.flatMap((some) => {
    const count = runs.filter((run) => run.status === some).length;
    return count > 0 ? [`${count} ${some}`] : [];
  });
  const state = dryRun ? 'is a dry run' : paused ? 'is paused' : STATES[status];
  const failed = [...new Set(runs.filter(didNotSucceed).map(({ date }) => date))];
  const days = failed.length > 0 ? ` ${counted(failed.length, 'day')} did not succeed: ${someOf(failed, 10)}.` : '';
  return `The backfill of ${runName(report)} ${state}: ${tally.join(', ') || 'no runs yet'}.${days}`;
}

/** Each day with its fate, where days in a row with the same fate share a line. */
export function dayLines({ runs }: BackfillReport, limit: number): string[] {
  const spans: { from: string; to: string; fate: string }[] = [];
  for (const { date, status, earlier } of runs) {
    const [last, fate] = [spans.at(-1), earlier ? 'done earlier' : status];
    if (last?.fate === fate) last.to = date;
    else spans.push({ from: date, to: date, fate });
  }
  const lines = spans.map(({ from, to, fate }) => `${from === to ? from : `${from} to ${to}`}  ${fate}`);
  return lines.length > limit ? [...lines.slice(0, limit), 'The status query lists the rest.'] : lines;
}

export function backfillAlert(report: BackfillReport): Alert & { event: 'failed' } {
  const { chain, target, command, runs } = report;
  const cause = `${backfillHeadline(report)} ${runs.find(didNotSucceed)?.reason ?? ''}`.trim();
  return { event: 'failed', chain, target, cause, next: command ? { purpose: 'To redo those', command } : undefined };
}
