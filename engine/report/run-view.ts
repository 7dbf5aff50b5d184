// A report as text, for the Temporal UI and the terminal alike.

import { padded, shortened, widthOf, wrapped } from '../text/columns.js';
import { formatDuration, formatTime } from '../text/duration.js';
import { counted, cut, plain, someOf } from '../text/text.js';
import {
  describeProblem,
  isFailure,
  isOpen,
  type RunReport,
  type StepReport,
  type StepStatus,
  tally,
  unconfirmedSteps,
} from './report.js';
import { viewTally } from './view-lines.js';

export type NamedStep = [name: string, step: StepReport];

const UNCONFIRMED = 'unconfirmed';

const MOST_URGENT_FIRST: StepStatus[] = [
  'failed',
  'cancelled',
  'running',
  'waiting',
  'blocked',
  'pending',
  'succeeded',
  'skipped',
];

/** At most `limit` steps, in the chain's order, chosen by how much they need attention. */
export function stepsInView({ steps }: RunReport, limit: number): NamedStep[] {
  const all = Object.entries(steps);
  const urgency = ([, { status, unconfirmed }]: NamedStep): number =>
    unconfirmed ? -1 : MOST_URGENT_FIRST.indexOf(status);
  const kept = new Set(all.toSorted((a, b) => urgency(a) - urgency(b)).slice(0, limit));
  return all.filter((entry) => kept.has(entry));
}

/** Such as "and 12 more: 9 pending, 3 succeeded", or nothing if all are shown. */
export function outOfView(report: RunReport, shown: NamedStep[]): string {
  const names = new Set(shown.map(([name]) => name));
  const rest = Object.entries(report.steps).filter(([name]) => !names.has(name));
  return rest.length > 0 ? `and ${rest.length} more: ${tally({ ...report, steps: Object.fromEntries(rest) })}` : '';
}

export function timeTaken({ startedAt, endedAt }: Pick<StepReport, 'startedAt' | 'endedAt'>, now: number): string {
  return startedAt ? formatDuration((endedAt ? Date.parse(endedAt) : now) - Date.parse(startedAt)) : '';
}

/** What a step waits for, or what is worth knowing of how it ended. */
export function stepNote(step: StepReport): string {
  const notes = [
    step.unconfirmed && UNCONFIRMED,
    step.views && viewTally(step.views),
    step.preview?.reason ?? (step.reasonCode === 'dryRun' ? step.resolvedTo : undefined) ?? step.reason,
    isFailure(step) && step.error?.code,
    step.status === 'failed' && step.optional && 'optional',
    step.carriedFrom && `carried over from ${step.carriedFrom.workflowId}`,
    !step.carriedFrom && step.attempts > 1 && counted(step.attempts, step.views ? 'job' : 'attempt'),
    step.shared && "shared another step's job",
    step.adopted && 'job adopted after a lost reply',
    ...(step.warnings ?? []).map((warning) => `warning: ${warning}`),
  ];
  return notes.filter(Boolean).join('; ').replace('.; ', '; ');
}

/** Each step's lines, in columns. A note that does not fit goes under its step, since it is what a reader came for. */
export function stepRows(steps: NamedStep[], width: number, time: (step: StepReport) => string): string[][] {
  const cells = steps.map(([name, step]) => ({
    name: shortened(plain(name), Math.floor(width * 0.45)),
    // As wide as the longest status, so that a live view does not shift about.
    status: padded(step.status, 9),
    time: time(step),
    // A cancellation is explained in full below the rows.
    note: cut(plain(stepNote(failureText(step) ? { ...step, reason: undefined } : step)), width * 4),
  }));
  const widest = (column: 'name' | 'time'): number => Math.max(...cells.map((cell) => widthOf(cell[column])));
  const [nameWidth, timeWidth] = [widest('name'), widest('time')];
  return cells.map(({ name, status, time, note }) => {
    const head = [padded(name, nameWidth), status, padded(time, timeWidth)].join('  ');
    const whole = `${head}  ${note}`.trimEnd();
    if (widthOf(whole) <= width) return [whole];
    return [head.trimEnd(), ...wrapped(note, width - 2).map((line) => `  ${line}`)];
  });
}

/** Each failure and cancellation in full. Those whose job may still run come first, and optional ones last. */
export function failureTexts({ steps }: RunReport): string[] {
  const rank = ({ unconfirmed, optional, error }: StepReport): number =>
    unconfirmed ? 0 : optional ? 3 : error ? 1 : 2;
  return Object.entries(steps)
    .filter(([, step]) => failureText(step))
    .sort(([, a], [, b]) => rank(a) - rank(b))
    .map(([name, step]) => `${name} ${step.status}. ${failureText(step)}`);
}

/** The first step of an open run that is waiting for an operator to retry or skip it. */
export function stepToRepair(report: RunReport): string | undefined {
  // Unless the run holds, a cancelled step may be one that the run itself is winding down.
  const repairable = ({ status, optional, error }: StepReport): boolean =>
    !optional && (isFailure({ status, error }) || (status === 'cancelled' && report.status === 'holding'));
  return isOpen(report) ? Object.entries(report.steps).find(([, step]) => repairable(step))?.[0] : undefined;
}

export function unconfirmedLines(report: RunReport): string[] {
  const names = unconfirmedSteps(report);
  return names.length === 0 ? [] : [`Check in Fabric: a job may still be running for ${someOf(names, 5)}.`];
}

/** For an open run with a `dueBy`. */
export function dueLines({ dueAt, forecast, ...report }: RunReport, now: number): string[] {
  if (dueAt === undefined || !isOpen(report)) return [];
  const due = Date.parse(dueAt);
  const isExpectedLate = Date.parse(forecast?.endsAt ?? '') > due;
  const how = now > due ? `, and ${formatDuration(now - due)} late` : isExpectedLate ? ', and expected to be late' : '';
  return [`Due by ${formatTime(due)}${how}`];
}

export function forecastLines({ forecast, forecastNote }: RunReport): string[] {
  const note = forecastNote ? [forecastNote] : [];
  if (!forecast) return note;
  const guess = forecast.guessedSteps > 0 ? `, guessing at ${counted(forecast.guessedSteps, 'step')}` : '';
  return [
    `Expected to end ${formatTime(Date.parse(forecast.endsAt))}${guess}`,
    ...note,
    `Critical path: ${cut(forecast.criticalPath.join(' > '), 200)}`,
  ];
}

function failureText({ status, error, reason, startedAt }: StepReport): string | undefined {
  if (isFailure({ status, error })) return error && describeProblem(error);
  return status === 'cancelled' && startedAt ? reason : undefined;
}
