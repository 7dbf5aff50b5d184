// What an alert says, whichever service carries it.

import { formatTime } from '../text/duration.js';
import { counted, cut, shellWord, someOf } from '../text/text.js';
import { describeProblem, headline, isFailure, isOpen, type RunReport } from './report.js';
import type { RunKey } from './run-label.js';
import { rerunCommand, runReference } from './run-label.js';
import { stepToRepair } from './run-view.js';

export const ALERT_EVENTS = [
  'failed',
  'degraded',
  'holding',
  'skipped',
  'slow',
  'unconfirmed',
  'late',
  'stepFailed',
  'recovered',
] as const;
export type AlertEvent = (typeof ALERT_EVENTS)[number];

export const DESTINATIONS = { webhook: 'the webhook', teams: 'Teams', slack: 'Slack' } as const;
export type Destination = keyof typeof DESTINATIONS;

/** The events that each of a worker's destinations takes. It has no URLs, since it goes into history. */
export type AlertRoutes = Partial<Record<Destination, readonly AlertEvent[]>>;

export interface Alert {
  event: AlertEvent | 'test';
  chain: string;
  target?: string;
  step?: string;
  /** The run's time. */
  at?: string;
  cause: string;
  /** What to do, such as "To retry", and the command that does it. */
  next?: { purpose: string; command: string };
  /** The workflow that it links to. Default: the one that sends it. */
  run?: RunKey;
}

export function destinationsFor(routes: AlertRoutes | undefined, event: AlertEvent): Destination[] {
  return (Object.keys(DESTINATIONS) as Destination[]).filter((name) => routes?.[name]?.includes(event));
}

/** A run's own alert. For `stepFailed`, the report has only the steps that it is about. */
export function runAlert(event: AlertEvent, report: RunReport, run: RunKey, canRerun: boolean): Alert {
  const { chain, target, at, steps } = report;
  const step = stepToRepair(report) ?? Object.entries(steps).find(([, step]) => isFailure(step))?.[0];
  const cause = causeOf(event, report, step);
  return { event, chain, target, at, step, cause, next: nextAfter(event, report, run, canRerun, step) };
}

function causeOf(event: AlertEvent, report: RunReport, step = ''): string {
  const { dueAt = '', forecast, steps } = report;
  if (event === 'slow') return `Past its warnAfter: ${headline(report)}`;
  if (event === 'recovered') return `Recovered: ${headline(report)}`;
  if (event === 'late') {
    const expected = forecast ? `, and expected to end ${formatTime(Date.parse(forecast.endsAt))}` : '';
    return `Due by ${formatTime(Date.parse(dueAt))}${expected}: ${headline(report)}`;
  }
  const { error, optional } = steps[step] ?? {};
  if (event !== 'stepFailed' || !error) return headline(report);
  const others = Object.keys(steps).filter((name) => name !== step);
  const more = others.length > 0 ? ` See also ${counted(others.length, 'step')}: ${someOf(others)}.` : '';
  const subject = `${optional ? 'The optional step' : 'Step'} "${step}"`;
  return cut(`${subject} failed, and the run is still open. ${describeProblem(error)}${more}`, 3000);
}

function nextAfter(event: AlertEvent, report: RunReport, run: RunKey, canRerun: boolean, step?: string): Alert['next'] {
  if (event === 'recovered') return undefined;
  const reference = runReference(run);
  if (isOpen(report) && step !== undefined)
    return { purpose: 'To retry it', command: `mlvchain retry ${shellWord(reference)} ${shellWord(step)}` };
  if (canRerun && (event === 'failed' || event === 'degraded'))
    return { purpose: 'To redo what did not succeed', command: rerunCommand(reference) };
  // A rerun passes over a skipped run unless it is given the run id.
  if (canRerun && event === 'skipped')
    return { purpose: 'To run it after all', command: rerunCommand(`${run.workflowId}/${run.runId}`) };
  return { purpose: 'To see where it stands', command: `mlvchain status ${shellWord(reference)}` };
}
