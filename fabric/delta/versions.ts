// Whether a table has changed since a cursor. Every doubt ends as "changed" or as an error, never as "unchanged".
import type { KnownTable, TableCursor } from '../../engine/plan/table-version.js';
import { FabricError } from '../fabric-error.js';
import { LandingSearch } from './landing.js';
import type { Commit, DeltaLog } from './log.js';

/** How many commits one reading opens, in either direction. */
export const COMMIT_LIMIT = 50;

// After a change, the rest is opened only if it is this short. Otherwise the newest commit is searched for.
const COMMITS_AFTER_CHANGE = 4;

export interface ReadingOptions {
  /** The time of its data is looked for only on request, and kept until rows change. */
  needDataTime?: boolean;
  /** Stop at the first change. The cursor is then that commit, and may not be the newest. */
  untilChange?: boolean;
}

/** Undefined if the table has no log. */
export async function readVersion(
  log: DeltaLog,
  since: TableCursor | undefined,
  { needDataTime, untilChange }: ReadingOptions = {},
): Promise<KnownTable | undefined> {
  const reading = since ? await readForward(log, since, untilChange) : await readNewest(log);
  if (!reading || !needDataTime || reading.cursor.dataAt !== undefined || reading.cursor.noData) return reading;
  const dataAt = await lastDataTime(log, reading.cursor.version);
  return { ...reading, cursor: { ...reading.cursor, ...(dataAt === undefined ? { noData: true } : { dataAt }) } };
}

async function readForward(log: DeltaLog, since: TableCursor, untilChange = false): Promise<KnownTable | undefined> {
  const commits: Commit[] = [];
  let limit = COMMIT_LIMIT + 1;
  while (commits.length < limit) {
    const commit = await log.commit(since.version + commits.length + 1);
    if (!commit) break;
    commits.push(commit);
    if (commit.effect === 'data' || (untilChange && commit.effect === 'other'))
      limit = Math.min(limit, commits.length + (untilChange ? 0 : COMMITS_AFTER_CHANGE));
  }
  // This comes last. A missing next commit proves nothing unless, after that, the one before is still the same file.
  const anchor = await log.head(since.version);
  const firstChange = commits.find(({ effect }) => effect !== 'none');
  if (anchor?.etag !== since.etag) {
    const newest = await readNewest(log);
    // Either old commits were cleaned up, or the table was dropped and created again.
    const first = !anchor && commits[0] ? (firstChange ?? commits[0]).at : newest && (await log.head(0))?.modifiedAt;
    return newest && { ...newest, firstChangeAt: first };
  }
  if (commits.length === limit && !(untilChange && firstChange)) {
    const newest = await readNewest(log, since.version + limit);
    return newest && { ...newest, firstChangeAt: (firstChange ?? commits.at(-1))?.at };
  }
  const last = commits.at(-1);
  if (last?.effect === 'unfinished') throw unfinished(last.version);
  const kept = commits.every(({ effect }) => effect === 'none' || effect === 'other') ? since : undefined;
  const { version, etag } = last ?? since;
  return {
    cursor: { ...kept, path: log.path, version, etag },
    changed: firstChange !== undefined,
    firstChangeAt: firstChange?.at,
    lastChangeAt: commits.findLast(({ effect }) => effect !== 'none')?.at,
    now: anchor.repliedAt ?? Date.now(),
  };
}

async function readNewest(log: DeltaLog, from?: number): Promise<KnownTable | undefined> {
  const version = await (from === undefined ? log.newestVersion() : log.newestFrom(from));
  if (version === undefined) return undefined;
  const commit = await log.commit(version);
  if (!commit || commit.effect === 'unfinished') throw unfinished(version);
  return {
    cursor: { path: log.path, version, etag: commit.etag },
    changed: true,
    newestAt: commit.at,
    now: commit.repliedAt ?? Date.now(),
  };
}

async function lastDataTime(log: DeltaLog, newest: number): Promise<number | undefined> {
  const search = new LandingSearch();
  for (let version = newest; version >= 0 && version > newest - COMMIT_LIMIT; version--) {
    const landing = await log.landing(version, search);
    if (landing?.verdict !== 'earlier') return landing?.verdict === 'landed' ? landing.timestamp : undefined;
  }
  return undefined;
}

function unfinished(version: number): FabricError {
  const message = `Commit ${version} of its Delta log is empty, cut short or gone, as while it is being written. If this lasts, check the table's writer.`;
  return new FabricError({ kind: 'unavailable', code: 'UnfinishedCommit', message, sent: true });
}
