// The lakehouse's Delta logs, read as a step with `sources` reads them.

import type { ViewRefresh } from '../../../../engine/plan/quality.js';
import type { KnownTable, TableReading } from '../../../../engine/plan/table-version.js';
import { counted, someOf } from '../../../../engine/text/text.js';
import { readTable } from '../../../../tenant/table-versions.js';
import { FabricCallError, retryThrottled } from '../../../fabric/access.js';
import { type LakehouseTable, readLakehouseTables } from '../../../fabric/lakehouse-tables.js';
import { type Finding, finding, notTested } from './assumptions.js';
import type { Trial } from './context.js';
import type { JobTimes } from './sql-findings.js';

export interface Sample extends LakehouseTable {
  reading: TableReading;
}

const SAMPLE_SIZE = 20;

/** Some of the lakehouse's tables, views first. Undefined if OneLake cannot be listed, which reading a log will explain. */
export async function chooseTables({ fabric, lakehouse, signal }: Trial): Promise<LakehouseTable[] | undefined> {
  const unlessFailed = (error: unknown): undefined => {
    signal.throwIfAborted();
    if (!(error instanceof FabricCallError)) throw error;
  };
  const shortcuts = await retryThrottled(() => fabric.shortcuts.list(lakehouse, { signal })).catch(unlessFailed);
  const paths = (shortcuts ?? []).map(({ path }) => path);
  const read = await readLakehouseTables(fabric, lakehouse, paths, signal).catch(unlessFailed);
  return read?.tables.sort((a, b) => Number(!a.view) - Number(!b.view)).slice(0, SAMPLE_SIZE);
}

/** All at once, since what matters is what the logs hold just as the job shows its end. */
export function readSamples(
  { fabric, lakehouse, signal }: Trial,
  tables: LakehouseTable[] | undefined,
): Promise<Sample[]> {
  return Promise.all(
    (tables ?? [{ schema: 'dbo', table: 'sys_dq_metrics' }]).map(async (table) => {
      const reading = await readTable(
        fabric,
        { ...lakehouse, ...table },
        undefined,
        { needDataTime: true },
        { signal },
      );
      signal.throwIfAborted();
      return { ...table, reading };
    }),
  );
}

export async function deltaLogFinding(
  { fabric, lakehouse, signal }: Trial,
  samples: readonly Sample[],
): Promise<Finding> {
  const [first] = samples;
  if (!first) return notTested('delta-log', 'OneLake shows no table in the lakehouse.');
  const sample = samples.find(({ reading }) => 'cursor' in reading) ?? first;
  const before = sample.reading;
  const after =
    'cursor' in before ? await readTable(fabric, { ...lakehouse, ...sample }, before.cursor, {}, { signal }) : before;
  signal.throwIfAborted();
  if ('unknown' in after) {
    return after.transient
      ? notTested('delta-log', 'OneLake gave no usable answer.', after.unknown)
      : finding('delta-log', false, 'It could not be read.', after.unknown);
  }
  const { version } = after.cursor;
  if ('cursor' in before && version !== before.cursor.version) {
    return notTested('delta-log', 'It can be read, but the table was written between the two readings.');
  }
  const unread = samples.flatMap(({ reading }) => ('unknown' in reading ? [reading.unknown] : []));
  const read = `${samples.length - unread.length} of ${counted(samples.length, 'log')} could be read.`;
  const again = after.changed ? 'had another ETag the second time' : 'was unchanged the second time';
  return finding('delta-log', !after.changed, `${read} One, at version ${version}, ${again}.`, unread[0]);
}

export function nameOf({ schema, table }: LakehouseTable): string {
  return `${schema}.${table}`.toLowerCase();
}

/** `refreshes` are the job's metrics rows. Only they tell which views had to commit. */
export function viewFindings(
  samples: readonly Sample[],
  job: JobTimes | undefined,
  refreshes: readonly ViewRefresh[],
): Finding[] {
  const known = samples.filter((sample): sample is Sample & { reading: KnownTable } => 'cursor' in sample.reading);
  const rowOf = (sample: Sample): ViewRefresh | undefined => refreshes.find(({ view }) => view === nameOf(sample));
  const views = known.filter((sample) => sample.view || rowOf(sample));
  if (views.length === 0) {
    return (['view-commit', 'view-metadata'] as const).map((id) => notTested(id, "No view's log was found and read."));
  }
  const shown = views.filter(({ view }) => view?.sources).length;
  const metadata = finding(
    'view-metadata',
    shown > 0,
    `${shown} of ${counted(views.length, 'view')} showed what they read.`,
  );
  if (!job) return [notTested('view-commit', 'No refresh completed.'), metadata];

  // A file's time has whole seconds.
  const since = Math.floor(Date.parse(job.startedAt) / 1000) * 1000;
  const written = views.filter(({ reading }) => (reading.cursor.dataAt ?? 0) >= since);
  // An incremental refresh can process rows and yet have none to write.
  const wroteRows = ({ policy, rowsProcessed, rowsDropped }: Partial<ViewRefresh> = {}): boolean =>
    policy === 'full' && (rowsProcessed ?? 0) > (rowsDropped ?? 0);
  const missing = views.filter((sample) => !written.includes(sample) && wroteRows(rowOf(sample)));
  if (missing.length > 0) {
    const measured = `${counted(missing.length, 'view')} that the metrics show as rebuilt had no commit from the job.`;
    return [finding('view-commit', false, measured, `No commit: ${someOf(missing.map(nameOf))}.`), metadata];
  }
  const commit =
    written.length > 0
      ? finding(
          'view-commit',
          true,
          `${counted(written.length, 'view')} had a commit from the job when its end was seen.`,
        )
      : notTested('view-commit', 'No view seems to have needed a refresh. Change a source, and try again.');
  return [commit, metadata];
}
