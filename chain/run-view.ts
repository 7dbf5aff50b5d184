// A report as text, for the Temporal UI and the terminal alike.
import { padded, squeezed, widthOf, wrapped } from './columns.js';
import { formatDuration, formatTime } from './duration.js';
import { describeProblem, isOpen, type RunReport, runName, type StepReport, type StepStatus, tally } from './report.js';
import { counted, cut, plain } from './text.js';

export type NamedStep = [name: string, step: StepReport];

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

// The pane is this wide in a window of 1,280 pixels, and it clips a longer line of code.
const DETAILS_COLUMNS = 56;
// The UI sends details in a URL, and proxies commonly refuse one over 8 KiB. Temporal itself allows 20,000 bytes.
const MAX_DETAILS_IN_URL = 7800;
// Tried in order, until one fits. A link costs more than its row.
const DETAILS_SIZES = [
  { rows: 40, links: 40, troubles: 3, letters: 1500 },
  { rows: 40, links: 8, troubles: 2, letters: 1000 },
  { rows: 20, links: 5, troubles: 1, letters: 1000 },
  { rows: 8, links: 1, troubles: 1, letters: 400 },
  { rows: 1, links: 0, troubles: 1, letters: 200 },
];
const MAX_LABEL_BYTES = 200;
const STAND_INS: Record<string, string> = { '<': '‹', '>': '›', '[': '(', ']': ')', '`': "'", '*': '∗' };

/** At most `limit` steps, in the chain's order, chosen by how much they need attention. */
export function stepsInView({ steps }: RunReport, limit: number): NamedStep[] {
  const all = Object.entries(steps);
  const urgency = ([, { status }]: NamedStep): number => MOST_URGENT_FIRST.indexOf(status);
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
    step.reason,
    step.status === 'failed' && step.error?.code,
    step.status === 'failed' && step.optional && 'optional',
    step.carriedFrom && `carried over from ${step.carriedFrom.workflowId}`,
    !step.carriedFrom && step.attempts > 1 && counted(step.attempts, 'attempt'),
    step.shared && "shared another step's job",
    step.adopted && 'job adopted after a lost reply',
  ];
  return notes.filter(Boolean).join('; ').replace('.; ', '; ');
}

/** Each step's lines, in columns. A note that does not fit goes under its step, since it is what a reader came for. */
export function stepRows(steps: NamedStep[], width: number, time: (step: StepReport) => string): string[][] {
  const cells = steps.map(([name, step]) => ({
    name: squeezed(plain(name), Math.floor(width * 0.45)),
    // As wide as the longest status, so that a live view does not shift about.
    status: padded(step.status, 9),
    time: time(step),
    note: trouble(step) && step.status === 'cancelled' ? '' : cut(plain(stepNote(step)), width * 2),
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

/** Each failure and cancellation in full, those that fail the run first. */
export function troubles({ steps }: RunReport): string[] {
  return Object.entries(steps)
    .filter(([, step]) => trouble(step))
    .sort(([, a], [, b]) => Number(a.optional ?? 0) - Number(b.optional ?? 0))
    .map(([name, step]) => `${name} ${step.status}. ${trouble(step)}`);
}

/** The first step of an open run that is waiting for an operator to retry or skip it. */
export function stepToRepair(report: RunReport): string | undefined {
  // Unless the run holds, a cancelled step may be one that the run itself is winding down.
  const repairable = ({ status, optional }: StepReport): boolean =>
    !optional && (status === 'failed' || (status === 'cancelled' && report.status === 'holding'));
  return isOpen(report) ? Object.entries(report.steps).find(([, step]) => repairable(step))?.[0] : undefined;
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
export function currentDetails(report: RunReport, now: number): string {
  let markdown = '';
  for (const size of DETAILS_SIZES) {
    markdown = details(report, now, size);
    if (encodeURIComponent(markdown).length <= MAX_DETAILS_IN_URL) break;
  }
  return markdown;
}

/** A summary for the UI, which shows it as text in one place and as markdown in another. */
export function label(text: string): string {
  const inert = wellFormed(text)
    .replace(/[<>[\]`*]/g, (sign) => STAND_INS[sign] ?? '')
    // A bare address would become a link.
    .replace(/:(?=\/\/)|mailto:|www(?=\.)/gi, '$& ');
  let limit = 120;
  while (new TextEncoder().encode(cut(inert, limit)).length > MAX_LABEL_BYTES) limit -= 6;
  return cut(inert, limit);
}

function details(report: RunReport, now: number, size: (typeof DETAILS_SIZES)[number]): string {
  const shown = stepsInView(report, size.rows);
  const prose = (text: string): string[] => wrapped(plain(cut(text, size.letters)), DETAILS_COLUMNS);
  // The UI cannot tick, so an open step shows when it began.
  const time = (step: StepReport): string =>
    step.startedAt && !step.endedAt ? `since ${step.startedAt.slice(11, 16)}` : timeTaken(step, now);
  const rest = outOfView(report, shown);
  const links = stepsInView(report, size.links).flatMap(([name, { url }]) =>
    url ? [`[${code(squeezed(name, DETAILS_COLUMNS - 4).replace(/[[\]]/g, "'"))}](${url})`] : [],
  );
  return [
    `${code(cut(runName(report), 50))} **${report.status}**: ${tally(report) || 'no steps yet'}\nAs of ${formatTime(now)}`,
    // One block, since the UI leaves a wide gap after each.
    fenced([
      prose(report.reason ?? ''),
      [...stepRows(shown, DETAILS_COLUMNS, time).flat(), ...prose(rest && `${rest}. The status query lists them all.`)],
      forecastLines(report).flatMap(prose),
      ...troubles(report).slice(0, size.troubles).map(prose),
    ]),
    nextMove(report),
    links.length > 0 && `Open in Fabric: ${links.join(' · ')}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function nextMove(report: RunReport): string | undefined {
  const update = '**More Actions > Send an Update**';
  if (report.status === 'paused') return `To go on: ${update}, \`resume\`.`;
  const name = stepToRepair(report);
  if (name) {
    // Escaped, so that the name can be pasted as it stands.
    const data = JSON.stringify(name).replaceAll('`', '\\u0060');
    return `To repair: ${update}, \`retryStep\` or \`skipStep\`, with the data ${code(data)}.`;
  }
  const partlyDone = Object.values(report.steps).some(({ status }) => status === 'succeeded');
  if (!partlyDone || isOpen(report) || report.status === 'succeeded') return undefined;
  return "To redo only what did not succeed: start the chain with the same options, and this workflow's id as `rerunFrom`.";
}

function trouble({ status, error, reason, startedAt }: StepReport): string | undefined {
  if (status === 'failed') return error && describeProblem(error);
  return status === 'cancelled' && startedAt ? reason : undefined;
}

// Half a surrogate pair cannot be put in a URL.
function wellFormed(text: string): string {
  return plain(text).replace(/\p{Cs}/gu, '\ufffd');
}

function verbatim(text: string): string {
  return wellFormed(text).replaceAll('`', "'");
}

function code(text: string): string {
  // An empty span would leave its backticks to pair with those of the next.
  return `\`${verbatim(text).trim() || '?'}\``;
}

function fenced(paragraphs: string[][]): string {
  const texts = paragraphs.filter((lines) => lines.length > 0).map((lines) => lines.map(verbatim).join('\n'));
  return texts.length === 0 ? '' : `\`\`\`\n${texts.join('\n\n')}\n\`\`\``;
}
