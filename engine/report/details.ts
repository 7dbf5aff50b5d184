import { shortened, wrapped } from '../text/columns.js';
import { formatTime } from '../text/duration.js';
import { code, fenced } from '../text/markdown.js';
import { cut, plain } from '../text/text.js';
import type { RunReport, StepReport } from './report.js';
import { isOpen, needsRerun, runName, tally } from './report.js';
import { rerunCommand } from './run-label.js';
import {
  dueLines,
  failureTexts,
  forecastLines,
  outOfView,
  stepRows,
  stepsInView,
  stepToRepair,
  timeTaken,
  unconfirmedLines,
} from './run-view.js';
import { workflowPath } from './ui-links.js';
import { viewLines } from './view-lines.js';

// The pane is this wide in a window of 1,024 pixels, and it clips a longer line of code.
const DETAILS_COLUMNS = 40;
// The UI sends details in a URL, and proxies commonly refuse one over 8 KiB. Temporal itself allows 20,000 bytes.
const MAX_DETAILS_IN_URL = 7800;
// Tried in order, until one fits. A link costs more than its row.
const DETAILS_SIZES = [
  { rows: 40, links: 40, failureTexts: 6, letters: 1500 },
  { rows: 40, links: 8, failureTexts: 3, letters: 1000 },
  { rows: 20, links: 5, failureTexts: 1, letters: 1000 },
  { rows: 8, links: 1, failureTexts: 1, letters: 400 },
  { rows: 1, links: 0, failureTexts: 1, letters: 200 },
];

/** How a run of a chain is named in a rerun. */
export interface Rerun {
  reference: string;
  inlineChain?: boolean;
}

/** Markdown for the UI's current details. */
export function currentDetails(report: RunReport, now: number, rerun?: Rerun): string {
  let markdown = '';
  for (const size of DETAILS_SIZES) {
    markdown = details(report, now, size, rerun);
    if (encodeURIComponent(markdown).length <= MAX_DETAILS_IN_URL) break;
  }
  return markdown;
}

function details(report: RunReport, now: number, size: (typeof DETAILS_SIZES)[number], rerun?: Rerun): string {
  const shown = stepsInView(report, size.rows);
  const prose = (text: string): string[] => wrapped(plain(cut(text, size.letters)), DETAILS_COLUMNS);
  // Unlike a block of code, this wraps to the width of the pane. Only a word that no line could hold is broken for it.
  const breakWord = (word: string): string => wrapped(word, DETAILS_COLUMNS - 1).join(' ');
  const flowing = (text: string): string => code(plain(cut(text, size.letters)).replace(/\S{20,}/g, breakWord));
  const failures = failureTexts(report);
  const unexplained = failures.length - size.failureTexts;
  // The UI cannot tick, so an open step shows when it began.
  const time = (step: StepReport): string =>
    step.startedAt && !step.endedAt ? `since ${step.startedAt.slice(11, 16)}` : timeTaken(step, now);
  const rest = outOfView(report, shown);
  const links = stepsInView(report, size.links).flatMap(([name, { url }]) =>
    url ? [`[${code(shortened(name, DETAILS_COLUMNS - 4).replace(/[[\]]/g, "'"))}](${url})`] : [],
  );
  return [
    `${code(cut(runName(report), 50))} **${report.status}${report.paused && report.status !== 'paused' ? ' and paused' : ''}**: ${tally(report) || 'no steps yet'}\nAs of ${formatTime(now)}${report.trigger ? `\nTrigger: ${report.trigger}` : ''}`,
    report.reason && flowing(report.reason),
    report.behind &&
      `Open [${code(shortened(report.behind, DETAILS_COLUMNS - 8).replace(/[[\]]/g, "'"))}](${workflowPath('{namespace}', { workflowId: report.behind }).replaceAll('(', '%28').replaceAll(')', '%29')})`,
    fenced([
      [...stepRows(shown, DETAILS_COLUMNS, time).flat(), ...prose(rest && `${rest}. The status query lists them all.`)],
    ]),
    fenced([
      viewLines(
        Object.entries(report.steps).map(([name, { views }]) => [name, views]),
        size.links,
      ).flatMap((line) => prose(cut(line, 120))),
    ]),
    ...[...dueLines(report, now), ...forecastLines(report)].map(flowing),
    ...unconfirmedLines(report).map(flowing),
    ...(report.warnings ?? []).slice(0, size.failureTexts).map(flowing),
    ...failures.slice(0, size.failureTexts).map(flowing),
    unexplained > 0 && `And ${unexplained} more that did not succeed. The status query explains them all.`,
    repairHint(report, rerun),
    // Its code never runs again, so it cannot know.
    isOpen(report) &&
      'If Temporal says **Terminated** above, the run was terminated or reset, and this is only how it last stood.',
    links.length > 0 && `Open in Fabric: ${links.join(' · ')}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function repairHint(report: RunReport, rerun: Rerun | undefined): string | undefined {
  const update = '**More Actions > Send an Update**';
  if (report.status === 'paused') return `To go on: ${update}, \`resume\`.`;
  const name = stepToRepair(report);
  if (name) {
    const paused = report.paused ? ' Then `resume`, since it is paused too.' : '';
    const repair = `To repair: ${update}, \`retryStep\` or \`skipStep\`, with the data ${json(name)}.${paused}`;
    return `${repair} A retry uses the chain as it was when the run began.`;
  }
  if (!needsRerun(report)) return undefined;
  // A rerun would only repeat a mistake in what a person has typed.
  if (!rerun || (report.reasonCode === 'runRefused' && report.trigger === 'manual'))
    return 'To repair: fix the cause, then **More Actions > Start Workflow Like This One**.';
  const data = json({ rerunFrom: rerun.reference });
  const edits = rerun.inlineChain
    ? ' It uses the chain as this run had it, unless you add an edited one as `chain`.'
    : '';
  return `To redo what did not succeed: **More Actions > Start Workflow Like This One**, with the data ${data}. Or run ${code(rerunCommand(rerun.reference))}.${edits}`;
}

// Escaped, so that it can be pasted as it stands.
function json(value: unknown): string {
  return code(JSON.stringify(value).replaceAll('`', '\\u0060'));
}
