import { styleText } from 'node:util';
import {
  describeProblem,
  isOpen,
  type RunReport,
  runName,
  type StepReport,
  type StepStatus,
  tally,
} from '../chain/report.js';
import { forecastLines, stepNote, stepsInView, timeTaken } from '../chain/run-view.js';
import { table } from '../chain/table.js';
import { cut, plain } from '../chain/text.js';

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

/** The whole report, with every failure and cancellation in full. */
export function reportLines(report: RunReport): string[] {
  const steps = Object.entries(report.steps);
  const told = (step: StepReport): string | undefined =>
    step.status === 'failed' && step.error
      ? describeProblem(step.error)
      : step.status === 'cancelled' && step.startedAt
        ? step.reason
        : undefined;
  return [
    title(report),
    ...(report.reason?.split('\n') ?? []),
    ...stepRows(steps.map(([name, step]) => [name, told(step) ? { ...step, reason: undefined } : step])),
    ...forecastLines(report),
    ...steps.flatMap(([name, step]) => (told(step) ? ['', `${name} ${step.status}. ${told(step)}`] : [])),
  ];
}

/** One screenful, in colour. No line wraps, or redrawing would leave scraps behind. */
export function liveScreen(report: RunReport, columns: number, rows: number): string {
  const fit = (line: string): string => (line.length < columns ? plain(line) : `${plain(line).slice(0, columns - 2)}…`);
  const shown = stepsInView(report, Math.max(rows - 8, 3));
  const hidden = Object.keys(report.steps).length - shown.length;
  const paint = (line: string, index: number): string =>
    styleText(LOOKS[shown[index]?.[1].status ?? 'pending'].colour, fit(line), { stream: process.stderr });
  return [
    ...[title(report), ...(report.reason ? [report.reason] : [])].map(fit),
    ...stepRows(shown.map(([name, step]) => [cut(name, 28), step])).map(paint),
    ...[...(hidden > 0 ? [`  and ${hidden} more`] : []), ...forecastLines(report)].map(fit),
  ].join('\n');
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
  const pairs = Object.entries(after.steps).map(([name, step]) => [say(name, before?.steps[name]), say(name, step)]);
  return [...pairs, [standing(before), standing(after)]].flatMap(([was, is]) =>
    is && is !== was ? [`${time} ${is}`] : [],
  );
}

function title(report: RunReport): string {
  const facts = [timeTaken(report, Date.now()), tally(report)].filter(Boolean).join(', ');
  return `${runName(report)}: ${report.status} (${facts})`;
}

function stepRows(steps: [string, StepReport][]): string[] {
  const now = Date.now();
  return table(
    steps.map(([name, step]) => [
      ` ${LOOKS[step.status].mark} ${name}`,
      step.status,
      timeTaken(step, now),
      stepNote(step),
    ]),
  );
}
