import { styleText } from 'node:util';
import {
  isOpen,
  needsRerun,
  type RunReport,
  runName,
  type StepReport,
  type StepStatus,
  tally,
} from '../../engine/report/report.js';
import {
  dueLines,
  failureTexts,
  forecastLines,
  type NamedStep,
  outOfView,
  stepNote,
  stepRows,
  stepsInView,
  stepToRepair,
  timeTaken,
  unconfirmedLines,
} from '../../engine/report/run-view.js';
import { viewLines } from '../../engine/report/view-lines.js';
import { shortened, wrapped } from '../../engine/text/columns.js';
import { formatTime } from '../../engine/text/duration.js';
import { plain } from '../../engine/text/text.js';
import { dryRunLines } from './dry-run-text.js';

/** Spells out a command for this run, such as `retry` and a step's name. */
export type CommandBuilder = (verb: string, step?: string) => string;

const LOOKS: Record<StepStatus, { mark: string; colour: 'green' | 'red' | 'yellow' | 'cyan' | 'gray' }> = {
  pending: { mark: '·', colour: 'gray' },
  waiting: { mark: '○', colour: 'yellow' },
  running: { mark: '●', colour: 'cyan' },
  succeeded: { mark: '✓', colour: 'green' },
  failed: { mark: '✗', colour: 'red' },
  blocked: { mark: '-', colour: 'gray' },
  skipped: { mark: '-', colour: 'gray' },
  cancelled: { mark: '✗', colour: 'yellow' },
};

/** The whole report, with every failure and cancellation in full. Only on a terminal are its lines fitted. */
export function reportLines(
  report: RunReport,
  commandFor?: CommandBuilder,
  columns = process.stdout.columns || Number.POSITIVE_INFINITY,
): string[] {
  const dryRun = dryRunLines(report);
  if (dryRun) return dryRun;
  const prose = (text: string): string[] => (Number.isFinite(columns) ? wrapped(plain(text), columns) : [text]);
  const commands = nextCommands(report, commandFor);
  const views = viewLines(Object.entries(report.steps).map(([name, step]) => [name, step.views]));
  return [
    ...prose(title(report)),
    ...(report.reason?.split('\n') ?? []),
    ...timeLine(report),
    ...markedRows(Object.entries(report.steps), columns).flat(),
    ...(views.length > 0 ? ['', ...views.flatMap(prose)] : []),
    ...(report.paused && report.status !== 'paused' ? ['It is paused too.'] : []),
    ...[...dueLines(report, Date.now()), ...forecastLines(report)].flatMap(prose),
    ...[...failureTexts(report), ...unconfirmedLines(report), ...(report.warnings ?? [])].flatMap((text) => [
      '',
      ...prose(text),
    ]),
    ...(commands.length > 0 ? ['', ...commands] : []),
  ];
}

/** One screenful, in colour. It never wraps or scrolls, or redrawing would leave scraps behind. */
export function liveScreen(report: RunReport, columns: number, rows: number, commandFor?: CommandBuilder): string {
  const width = columns - 1;
  // The cursor needs a row, and the two above name the run and link to it.
  const height = Math.max(rows - 3, 2);
  const prose = (text: string, lines: number): string[] => wrapped(shortened(plain(text), width * lines * 0.9), width);
  const [failureText] = failureTexts(report);
  const commands = nextCommands(report, commandFor).flatMap((command) => wrapped(plain(command), width));
  const head = [...prose(title(report), 2), ...prose(report.reason ?? '', 2)];
  const foot = [
    ...forecastLines(report).map((line) => shortened(plain(line), width)),
    ...(failureText ? ['', ...prose(failureText, Math.ceil(height / 4))] : []),
    ...(commands.length > 0 ? ['', ...commands] : []),
  ];
  const room = height - head.length - foot.length;
  let steps = liveRows(report, height, width);
  for (let limit = room; steps.length > room && limit > 0; limit--) steps = liveRows(report, limit, width);
  return [...head, ...steps, ...foot].slice(0, height).join('\n');
}

/** A line for each thing that is new since `before`, for a pipe or a log. */
export function changeLines(before: RunReport | undefined, after: RunReport): string[] {
  const time = new Date().toISOString().slice(11, 19);
  const say = (name: string, step: StepReport | undefined): string => {
    const note = step && stepNote(step);
    return step && step.status !== 'pending' ? `${name} ${step.status}${note ? `: ${note}` : ''}` : '';
  };
  const standing = (report: RunReport | undefined): string =>
    report && isOpen(report) && report.status !== 'running'
      ? `run ${report.status}${report.reason ? `: ${report.reason}` : ''}`
      : '';
  // In a dry run no step makes progress.
  const pairs = Object.entries(after.dryRun ? {} : after.steps).map(([name, step]) => [
    say(name, before?.steps[name]),
    say(name, step),
  ]);
  const changes = [...pairs, [standing(before), standing(after)]].flatMap(([was, is]) =>
    is && is !== was ? [is] : [],
  );
  // The final report, which gives the causes, may be hours away.
  const causes = after.status === 'holding' && before?.status !== 'holding' ? failureTexts(after) : [];
  return [...changes, ...causes].map((line) => `${time} ${line}`);
}

// For a run that is for the moment when it started, and is not due, its time is no news.
function timeLine({ at, startedAt, dueAt }: RunReport): string[] {
  if (!at || (!dueAt && Math.abs(Date.parse(startedAt ?? at) - Date.parse(at)) < 60_000)) return [];
  return [`For ${formatTime(Date.parse(at))}${dueAt ? `, due by ${formatTime(Date.parse(dueAt))}` : ''}`];
}

function title(report: RunReport): string {
  const facts = [timeTaken(report, Date.now()), tally(report)].filter(Boolean).join(', ');
  return `${runName(report)}: ${report.status}${facts && ` (${facts})`}`;
}

function nextCommands(report: RunReport, commandFor: CommandBuilder | undefined): string[] {
  if (!commandFor) return [];
  if (report.status === 'paused') return [`To go on: ${commandFor('resume')}`];
  if (needsRerun(report)) return [`To redo what did not succeed: ${commandFor('rerun')}`];
  const name = stepToRepair(report);
  return name === undefined ? [] : [`To retry: ${commandFor('retry', name)}`, `To skip: ${commandFor('skip', name)}`];
}

function liveRows(report: RunReport, limit: number, width: number): string[] {
  const shown = stepsInView(report, limit);
  const rest = outOfView(report, shown);
  const paint = (line: string, { status }: StepReport): string =>
    styleText(LOOKS[status].colour, shortened(line, width), { stream: process.stderr });
  const rows = markedRows(shown, width);
  return [
    ...shown.flatMap(([, step], index) => rows[index]?.map((line) => paint(line, step)) ?? []),
    ...(rest ? [shortened(`   ${rest}`, width)] : []),
  ];
}

function markedRows(steps: NamedStep[], width: number): string[][] {
  const now = Date.now();
  const rows = stepRows(steps, width - 3, (step) => timeTaken(step, now));
  return steps.map(
    ([, { status }], index) =>
      rows[index]?.map((line, nth) => ` ${nth === 0 ? LOOKS[status].mark : ' '} ${line}`) ?? [],
  );
}
