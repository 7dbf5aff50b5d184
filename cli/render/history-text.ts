import type { ChainHistory, StepHistory } from '../../client/index.js';
import { runName } from '../../engine/report/report.js';
import { formatDuration, formatTime } from '../../engine/text/duration.js';
import { counted } from '../../engine/text/text.js';
import { table } from './table.js';

const BARS = [...'▁▂▃▄▅▆▇█'];
const MARKS = { failed: '✗', reused: '·' };
const HEADINGS = ['STEP', 'REFRESHED', 'USUAL', 'LATEST', 'RECENT', 'WAITED', 'REUSED', 'FAILED', ''];

export function historyLines(history: ChainHistory, now: number): string[] {
  const rows = Object.entries(history.steps).map(([name, step]) => [
    name,
    step.refreshedAt ? ago(step.refreshedAt, now) : '-',
    ...[step.usualMs, step.latestMs].map((ms) => (ms === undefined ? '-' : formatDuration(ms))),
    chart(step),
    step.waitedMs > 0 ? formatDuration(step.waitedMs) : '-',
    ...[step.reused, step.failed].map((count) => (count > 0 ? `${count} of ${step.runs}` : '-')),
    step.slowerByPercent === undefined ? '' : `▲ ${step.slowerByPercent}% slower`,
  ]);
  const jobTime = history.jobTime.map(({ day, item, owner, jobs, minutes }) => [
    day,
    item,
    owner ?? '-',
    `${jobs}`,
    minutes.toFixed(1),
  ]);
  const unread = `The steps of ${counted(history.unread, 'run')} are left out: an open or cancelled run is read through a worker.`;
  return [
    chainLine(history, now),
    ...(rows.length > 0 ? ['', ...table([HEADINGS, ...rows])] : []),
    ...(jobTime.length > 0 ? ['', ...table([['DAY (UTC)', 'ITEM', 'OWNER', 'JOBS', 'JOB MINUTES'], ...jobTime])] : []),
    ...(history.unread > 0 ? ['', unread] : []),
  ];
}

function chainLine(history: ChainHistory, now: number): string {
  const { runs, failed, degraded, cancelled, open, backfills, skipped, deadlines, late, lastSuccessAt } = history;
  const others = Object.entries({ degraded, cancelled, open, backfilled: backfills, 'more skipped': skipped });
  const facts = [
    counted(runs, 'run'),
    `${failed} failed`,
    ...others.flatMap(([word, count]) => (count > 0 ? [`${count} ${word}`] : [])),
    ...(deadlines > 0 ? [`late for ${late} of ${counted(deadlines, 'deadline')}`] : []),
  ];
  const success = lastSuccessAt ? `Last success ${ago(lastSuccessAt, now)}.` : 'No run of the whole chain succeeded.';
  return `${runName(history)} since ${formatTime(Date.parse(history.since))}: ${facts.join(', ')}. ${success}`;
}

// From zero, so that a bar twice as high took twice as long.
function chart({ recent }: StepHistory): string {
  const longest = Math.max(1, ...recent.map(({ durationMs = 0 }) => durationMs));
  const bar = (ms: number): string | undefined => BARS[Math.max(Math.ceil((ms / longest) * BARS.length) - 1, 0)];
  return recent
    .map(({ status, durationMs = 0 }) => (status === 'succeeded' ? bar(durationMs) : MARKS[status]))
    .join('');
}

function ago(time: string, now: number): string {
  const ms = Math.max(now - Date.parse(time), 1000);
  return `${ms < 2 * 86_400_000 ? formatDuration(ms) : `${Math.floor(ms / 86_400_000)} days`} ago`;
}
