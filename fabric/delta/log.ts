import { json } from 'node:stream/consumers';
import { z } from 'zod';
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

  /** Undefined if there is no log. A listing costs as much as 16 other calls, so a long log's checkpoint saves pages. */
  async newestVersion(): Promise<number | undefined> {
    let hint: number | undefined;
    const entries = await this.#oneLake.list(this.#item, `${this.path}/_delta_log`, {
      ...this.#options(),
      needsRest: async () => {
        hint = await this.#checkpoint();
        return hint === undefined;
      },
    });
    if (!entries) return undefined;
    if (hint !== undefined) return this.newestFrom(hint);
    const names = entries.map(({ name }) => name);
    if (names.includes('_staged_commits')) await this.#requireNoStagedCommit();
    const newest = highest(names, /^\d{20}\.json$/);
    if (newest >= 0 && newest >= highest(names, /^\d{20}\.checkpoint\./)) return newest;
    const message =
      'Its Delta log lacks its newest commit. Check that Spark can read the table, and write to it again.';
    throw new FabricError({ kind: 'refused', code: 'NoCommit', message, sent: true });
  }

  /** From a commit that is there. Versions have no gaps, so the steps can double, and then halve. */
  async newestFrom(known: number): Promise<number> {
    let [newest, step] = [known, 1];
    for (; await this.head(newest + step); step *= 2) newest += step;
    for (step /= 2; step >= 1; step /= 2) if (await this.head(newest + step)) newest += step;
    await this.#requireNoStagedCommit();
    return newest;
  }

  // `_last_checkpoint` may be missing, corrupt, or so old that its commit has been cleaned up.
  async #checkpoint(): Promise<number | undefined> {
    const file = `${this.path}/_delta_log/_last_checkpoint`;
    const version = (await this.#oneLake.read(this.#item, file, checkpointVersion, this.#options()))?.content;
    return version !== undefined && (await this.head(version)) ? version : undefined;
  }

  // Spark makes this folder for any table, so only what it holds tells.
  async #requireNoStagedCommit(): Promise<void> {
    const staged = await this.#oneLake.list(this.#item, `${this.path}/_delta_log/_staged_commits`, this.#options());
    if (staged?.some(({ name }) => /^\d{20}\..*json$/.test(name))) throw catalogManaged();
  }

  #fileOf(version: number): string {
    return `${this.path}/_delta_log/${String(version).padStart(20, '0')}.json`;
  }

  #options(): OneLakeCallOptions {
    return { ...this.#call, followUp: this.#calls++ > 0 };
  }
}

async function checkpointVersion(body: AsyncIterable<Uint8Array>): Promise<number | undefined> {
  const content = await json(body).catch(() => undefined);
  return z.object({ version: z.int().nonnegative() }).safeParse(content).data?.version;
}

function highest(names: readonly string[], pattern: RegExp): number {
  return names.reduce((most, name) => (pattern.test(name) ? Math.max(most, Number(name.slice(0, 20))) : most), -1);
}

function catalogManaged(): FabricError {
  const message =
    'A catalog manages its commits, so its Delta log may lack the newest. Use freshFor or a schedule for what reads it.';
  return new FabricError({ kind: 'refused', code: 'CatalogManaged', message, sent: true });
}
