// A report as text, for the Temporal UI and the terminal alike.
import { formatDuration, formatTime } from './duration.js';
import { describeProblem, isOpen, type RunReport, type StepReport, type StepStatus, tally } from './report.js';
import { table } from './table.js';
import { counted, cut, plain } from './text.js';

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

// Temporal allows details 20,000 bytes, and the UI sends them in a URL.
const MAX_DETAILS_BYTES = 10_000;
const DETAIL_ROWS = 40;
const DETAIL_FAILURES = 3;

/** At most `limit` steps, in the chain's order, chosen by how much they need attention. */
export function stepsInView({ steps }: RunReport, limit: number): [string, StepReport][] {
  const all = Object.entries(steps);
  const urgency = ([, { status }]: [string, StepReport]): number => MOST_URGENT_FIRST.indexOf(status);
  const kept = new Set(all.toSorted((a, b) => urgency(a) - urgency(b)).slice(0, limit));
  return all.filter((entry) => kept.has(entry));
}

export function timeTaken({ startedAt, endedAt }: Pick<StepReport, 'startedAt' | 'endedAt'>, now: number): string {
  return startedAt ? formatDuration((endedAt ? Date.parse(endedAt) : now) - Date.parse(startedAt)) : '';
}

/** What a step waits for, or what is worth knowing of how it ended. */
export function stepNote(step: StepReport): string {
  const notes = [
    step.reason,
    step.status === 'failed' && step.error?.code,
    step.status === 'failed' && step.optional && 'optional',
    step.carriedFrom && `carried over from ${step.carriedFrom}`,
    !step.carriedFrom && step.attempts > 1 && counted(step.attempts, 'attempt'),
    step.shared && "shared another step's job",
    step.adopted && 'job adopted after a lost reply',
  ];
  return notes.filter(Boolean).join('; ');
}

export function forecastLines({ forecast }: RunReport): string[] {
  if (!forecast) return [];
  const guess = forecast.guessedSteps > 0 ? `, guessing at ${counted(forecast.guessedSteps, 'step')}` : '';
  return [
    `Expected to end ${formatTime(Date.parse(forecast.endsAt))}${guess}`,
    `Critical path: ${cut(forecast.criticalPath.join(' > '), 200)}`,
  ];
}

/** Markdown for the UI's current details. Others' text stands only inside code, which both of its renderers leave alone. */
export function currentDetails(report: RunReport, now: number, rows = DETAIL_ROWS): string {
  const shown = stepsInView(report, rows);
  const hidden = Object.keys(report.steps).length - shown.length;
  // The UI cannot tick, so an open step shows when it began.
  const time = (step: StepReport): string =>
    step.startedAt && !step.endedAt ? `since ${step.startedAt.slice(11, 19)}` : timeTaken(step, now);
  const failures = shown.filter(([, { status }]) => status === 'failed').slice(0, Math.min(DETAIL_FAILURES, rows));
  const links = shown.flatMap(([name, { url }]) => (url ? [`[\`${code(name)}\`](${url})`] : []));
  const markdown = [
    `**${report.status}** · ${tally(report) || 'no steps yet'} · as of ${formatTime(now)}`,
    fenced([...wrapped(report.reason ?? ''), ...forecastLines(report)]),
    fenced([
      ...table(shown.map(([name, step]) => [name, step.status, time(step), cut(stepNote(step), 90)])),
      ...(hidden > 0 ? [`and ${hidden} more: the status query lists them all`] : []),
    ]),
    ...failures.map(([name, { error }]) => fenced(wrapped(`${name} failed. ${error ? describeProblem(error) : ''}`))),
    failures.length > 0 &&
      isOpen(report) &&
      "To repair: **More Actions > Send an Update**, `retryStep` or `skipStep`, with the step's name in quotes.",
    links.length > 0 && `Open in Fabric: ${links.join(' · ')}`,
  ]
    .filter(Boolean)
    .join('\n\n');
  const fits = new TextEncoder().encode(markdown).length <= MAX_DETAILS_BYTES;
  return fits || rows === 0 ? markdown : currentDetails(report, now, Math.floor(rows / 2));
}

/** A summary for the UI, which shows it as text in one place and as markdown in another, and allows it 200 bytes. */
export function label(text: string): string {
  const inert = plain(text).replace(/[<>[\]`*]|:(?=\/\/)/g, ' ');
  return cut(inert, /^[ -~]*$/.test(inert) ? 120 : 60);
}

function code(text: string): string {
  return plain(text).replace(/[`[\]]/g, "'");
}

function fenced(lines: string[]): string {
  return lines.length === 0 ? '' : ['```', ...lines.map((line) => plain(line).replace(/[`]/g, "'")), '```'].join('\n');
}

function wrapped(text: string): string[] {
  return (plain(text).match(/\S.{0,99}(?=\s|$)|\S{1,100}/g) ?? []).map((line) => line.trimEnd());
}
