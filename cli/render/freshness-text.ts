import { formatTime, isoTime } from '../../engine/text/duration.js';
import { cut, someOf } from '../../engine/text/text.js';
import type { Entry, Overview } from '../../freshness/overview/overview.js';
import { affectedBy, graphOfRows, pathToCause } from '../../freshness/overview/relations.js';
import { countsByState, jobLength, lagText } from '../../freshness/overview/row-text.js';
import { table } from './table.js';

export interface RowDetails {
  name: string;
  reason: string;
  /** From the row up to its cause. */
  path: string[];
  affects: string[];
  jobs: { id: string; startedAt: string; took: string; result: string }[];
}

const MOST_DETAILS = 10;
const JOBS_SHOWN = 5;

/** For the worst of the named rows. One that is fresh is explained only if few are named. */
export function detailsOf(all: Overview, named: readonly Entry[]): RowDetails[] {
  const graph = graphOfRows(all.entries);
  const wanted = named.length <= 3 ? named : named.filter(({ row }) => row.state !== 'fresh');
  return wanted.slice(0, MOST_DETAILS).map((entry) => ({
    name: entry.row.name,
    reason: entry.row.reason,
    path: pathToCause(graph, entry),
    affects: affectedBy(graph, entry.row.name),
    jobs: entry
      .jobs()
      .slice(0, JOBS_SHOWN)
      .map((job) => ({ id: job.job.id, startedAt: isoTime(job.at), took: jobLength(job), result: job.result })),
  }));
}

export function freshnessLines(
  { checkedAt, entries, attention }: Overview,
  details: readonly RowDetails[] = [],
): string[] {
  const time = (iso: string | null): string => (iso ? formatTime(Date.parse(iso)).slice(5, 16) : '-');
  const hasOwners = entries.some(({ row }) => row.owner);
  const rows = entries.map(({ row }) => [
    ...[row.state, row.name, lagText(row), time(row.dataAsOf), time(row.nextRefreshAt)],
    ...(hasOwners ? [row.owner ?? '-'] : []),
    row.state === 'fresh' ? '' : cut(row.reason, 160),
  ]);
  const tally = countsByState(entries).map(({ state, count }) => `${count} ${state}`);
  return [
    `As of ${formatTime(Date.parse(checkedAt))}: ${tally.join(', ') || 'no views'}. ${attention.length === 0 ? 'Nothing needs attention.' : 'This needs attention:'}`,
    ...attention.flatMap(({ reason, command, link }) => [
      '',
      ...reason.split('\n'),
      `  ${command}`,
      ...(link ? [`  ${link}`] : []),
    ]),
    ...(rows.length > 0
      ? [
          '',
          ...table([
            ['STATE', 'NAME', 'LAG', 'DATA AS OF', 'NEXT', ...(hasOwners ? ['OWNER'] : []), 'REASON'],
            ...rows,
          ]),
        ]
      : []),
    ...details.flatMap(({ name, reason, path, affects, jobs }) => [
      '',
      `${name}: ${reason}`,
      ...(path.length > 0 ? [`  Up to the cause: ${path.join(' <- ')}`] : []),
      `  Below it: ${someOf(affects, 50) || 'nothing'}`,
      ...jobs.map(
        ({ id, startedAt, took, result }) =>
          `  Job ${id} started ${formatTime(Date.parse(startedAt))}: ${result}, ${took}`,
      ),
    ]),
  ];
}
