import { randomBytes, randomUUID } from 'node:crypto';
import { z } from 'zod';
import { checked, type TableOptions } from './options.js';

/** Times are epoch milliseconds of the real clock. OneLake's replies round them down to whole seconds. */
export interface EmulatedCommit {
  readonly version: number;
  readonly at: number;
  readonly kind: 'data' | 'truncate' | 'schema' | 'optimize';
  /** The refresh that wrote it. */
  readonly jobId?: string;
}

/** A Delta table in OneLake. It has a log, and no rows. */
export interface EmulatedTable {
  /** As `schema.table`. */
  readonly name: string;
  /** Of the newest commit. A new table is at 0. */
  readonly version: number;
  /** Every commit so far, even those since cleaned up or dropped with the table. */
  readonly commits: readonly EmulatedCommit[];
  /** Writes new data. `text` replaces the commit's file, as for one that is empty or cut short. */
  commit(options?: { at?: number; text?: string }): EmulatedCommit;
  /** Removes every row. */
  truncate(options?: { at?: number }): EmulatedCommit;
  /** Adds a column, and no data. */
  alter(options?: { at?: number }): EmulatedCommit;
  /** Rewrites files, and changes no data. */
  optimize(options?: { at?: number }): EmulatedCommit;
  /** Writes a checkpoint, and deletes every commit before the newest. */
  cleanUp(): void;
  /** Drops it and creates it again, with data, at version 0. */
  recreate(options?: { at?: number }): EmulatedCommit;
  /** It is missing until `recreate` or `commit`. No refresh brings a view back. */
  drop(): void;
  /** Every read of it is answered with 403, until `allow`. */
  deny(): void;
  allow(): void;
}

export interface LakeFile {
  etag: string;
  modifiedAt: number;
  content: string;
}

const when = z.strictObject({ at: z.number().nonnegative().optional() });
const commitOptions = when.extend({ text: z.string().optional() });

/** `orders` is `dbo.orders`. */
export function splitTableName(name: string): { schema: string; table: string } {
  const dot = name.indexOf('.');
  return dot === -1 ? { schema: 'dbo', table: name } : { schema: name.slice(0, dot), table: name.slice(dot + 1) };
}

export function tableKey(name: string): string {
  const { schema, table } = splitTableName(name);
  return `${schema}.${table}`.toLowerCase();
}

export function lakeFile(content: LakeFile['content'], modifiedAt: number): LakeFile {
  return { etag: `0x8D${randomBytes(7).toString('hex').toUpperCase()}`, modifiedAt, content };
}

export class Table implements EmulatedTable {
  readonly name: string;
  readonly definition?: { reads: readonly string[]; query: string };
  denied = false;
  readonly #commits: EmulatedCommit[] = [];
  readonly #log = new Map<string, LakeFile>();
  readonly #catchUp: () => void;
  readonly #onDrop: () => void;
  #version = -1;
  /** The paths of the files that hold its rows. */
  #files: string[] = [];

  /** `catchUp` writes the commits that refreshes have made meanwhile, since a job has no timer to do that. */
  constructor(
    { name, reads, query, ageMs }: TableOptions,
    { catchUp, onDrop }: Record<'catchUp' | 'onDrop', () => void>,
  ) {
    const { schema, table } = splitTableName(name);
    this.name = `${schema}.${table}`;
    this.definition = reads && { reads, query: query ?? `SELECT * FROM ${reads.join(', ')}` };
    this.#catchUp = catchUp;
    this.#onDrop = onDrop;
    this.write({ kind: 'data', at: Date.now() - ageMs });
  }

  get version(): number {
    this.#catchUp();
    return this.#version;
  }

  get commits(): readonly EmulatedCommit[] {
    this.#catchUp();
    return this.#commits;
  }

  /** The files of `_delta_log`, by name. Empty if the table was dropped. */
  get log(): ReadonlyMap<string, LakeFile> {
    this.#catchUp();
    return this.#log;
  }

  commit(options: { at?: number; text?: string } = {}): EmulatedCommit {
    const { at, text } = checked(commitOptions, options, 'commit');
    return this.#append('data', { at }, text);
  }

  truncate(options: { at?: number } = {}): EmulatedCommit {
    return this.#append('truncate', options);
  }

  alter(options: { at?: number } = {}): EmulatedCommit {
    return this.#append('schema', options);
  }

  optimize(options: { at?: number } = {}): EmulatedCommit {
    return this.#append('optimize', options);
  }

  cleanUp(): void {
    const { version } = this;
    if (version < 0) return;
    for (const name of this.#log.keys()) if (name !== `${padded(version)}.json`) this.#log.delete(name);
    this.#log.set(`${padded(version)}.checkpoint.parquet`, lakeFile('PAR1', Date.now()));
    this.#log.set('_last_checkpoint', lakeFile(JSON.stringify({ version, size: 3 }), Date.now()));
  }

  recreate(options: { at?: number } = {}): EmulatedCommit {
    this.drop();
    return this.#append('data', options);
  }

  drop(): void {
    this.#catchUp();
    this.#onDrop();
    this.#log.clear();
    this.#version = -1;
    this.#files = [];
  }

  deny(): void {
    this.denied = true;
  }

  allow(): void {
    this.denied = false;
  }

  write(about: Omit<EmulatedCommit, 'version'>, text?: string): EmulatedCommit {
    const commit = { version: ++this.#version, ...about };
    const removed = commit.kind === 'truncate' || commit.kind === 'optimize' ? this.#files.splice(0) : [];
    const writes = commit.kind === 'data' || (commit.kind === 'optimize' && removed.length > 0);
    const added = writes ? [`part-${randomUUID()}.parquet`] : [];
    this.#files.push(...added);
    const lines = actionsOf(commit, removed, added).map((action) => `${JSON.stringify(action)}\n`);
    this.#commits.push(commit);
    this.#log.set(`${padded(commit.version)}.json`, lakeFile(text ?? lines.join(''), commit.at));
    return commit;
  }

  #append(kind: EmulatedCommit['kind'], options: { at?: number }, text?: string): EmulatedCommit {
    const { at = Date.now() } = checked(when, options, 'commit');
    this.#catchUp();
    return this.write({ kind, at }, text);
  }
}

function padded(version: number): string {
  return String(version).padStart(20, '0');
}

const OPERATIONS = { data: 'WRITE', truncate: 'TRUNCATE', schema: 'ADD COLUMNS', optimize: 'OPTIMIZE' };

function actionsOf({ version, kind, at: timestamp }: EmulatedCommit, removed: string[], added: string[]): object[] {
  const file = (path: string): object => ({
    path,
    partitionValues: {},
    size: 1024,
    modificationTime: timestamp,
    dataChange: kind !== 'optimize',
  });
  const schemaString = JSON.stringify({ type: 'struct', fields: [] });
  const metaData = { id: randomUUID(), format: { provider: 'parquet' }, schemaString, partitionColumns: [] };
  return [
    { commitInfo: { timestamp, operation: OPERATIONS[kind] } },
    ...(version === 0 ? [{ protocol: { minReaderVersion: 1, minWriterVersion: 2 } }] : []),
    ...(version === 0 || kind === 'schema' ? [{ metaData }] : []),
    ...removed.map((path) => ({ remove: file(path) })),
    ...added.map((path) => ({ add: file(path) })),
  ];
}
