import { FabricError } from '../fabric-error.js';
import type { OneLake, OneLakeCallOptions, OneLakeFile } from '../onelake.js';
import type { ItemRef } from '../routes.js';
import type { CallOptions } from '../service.js';
import { type CommitContent, readCommit } from './commit.js';
import type { Landing, LandingSearch } from './landing.js';

export interface Commit extends Pick<CommitContent, 'effect'>, Pick<OneLakeFile, 'etag' | 'repliedAt'> {
  version: number;
  at?: number;
}

/** One table's `_delta_log`, for one reading. Only its first call can be held back by the budget. */
export class DeltaLog {
  /** The table's folder. */
  readonly path: string;
  readonly #oneLake: OneLake;
  readonly #item: ItemRef;
  readonly #call: CallOptions;
  #calls = 0;

  constructor(oneLake: OneLake, item: ItemRef, path: string, call: CallOptions) {
    this.path = path;
    this.#oneLake = oneLake;
    this.#item = item;
    this.#call = call;
  }

  head(version: number): Promise<OneLakeFile | undefined> {
    return this.#oneLake.head(this.#item, this.#fileOf(version), this.#options());
  }

  async commit(version: number): Promise<Commit | undefined> {
    const file = await this.#oneLake.read(this.#item, this.#fileOf(version), readCommit, this.#options());
    if (!file) return undefined;
    const { etag, repliedAt, modifiedAt, content } = file;
    if (content.catalogManaged) throw catalogManaged();
    return { version, etag, repliedAt, effect: content.effect, at: content.timestamp ?? modifiedAt };
  }

  async landing(version: number, search: LandingSearch): Promise<Landing | undefined> {
    const file = await this.#oneLake.read(
      this.#item,
      this.#fileOf(version),
      (body) => search.read(body),
      this.#options(),
    );
    return file && { ...file.content, timestamp: file.content.timestamp ?? file.modifiedAt };
  }

  /** Undefined if there is no log. This lists it, which costs as much as 16 other calls. */
  async newestVersion(): Promise<number | undefined> {
    const entries = await this.#oneLake.list(this.#item, `${this.path}/_delta_log`, this.#options());
    if (!entries) return undefined;
    const names = entries.map(({ name }) => name);
    // Spark makes this folder for any table, so only what it holds tells.
    if (names.includes('_staged_commits')) {
      const staged = await this.#oneLake.list(this.#item, `${this.path}/_delta_log/_staged_commits`, this.#options());
      if (staged?.some(({ name }) => /^\d{20}\..*json$/.test(name))) throw catalogManaged();
    }
    const newest = highest(names, /^\d{20}\.json$/);
    if (newest >= 0 && newest >= highest(names, /^\d{20}\.checkpoint\./)) return newest;
    const message =
      'Its Delta log lacks its newest commit. Check that Spark can read the table, and write to it again.';
    throw new FabricError({ kind: 'refused', code: 'NoCommit', message, sent: true });
  }

  #fileOf(version: number): string {
    return `${this.path}/_delta_log/${String(version).padStart(20, '0')}.json`;
  }

  #options(): OneLakeCallOptions {
    return { ...this.#call, followUp: this.#calls++ > 0 };
  }
}

function highest(names: readonly string[], pattern: RegExp): number {
  return names.reduce((most, name) => (pattern.test(name) ? Math.max(most, Number(name.slice(0, 20))) : most), -1);
}

function catalogManaged(): FabricError {
  const message =
    'A catalog manages its commits, so its Delta log may lack the newest. Use freshFor or a schedule for what reads it.';
  return new FabricError({ kind: 'refused', code: 'CatalogManaged', message, sent: true });
}
