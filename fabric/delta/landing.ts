// Which commit last brought rows that the table still holds. The log is read backwards, so a file's last word comes first.
import { z } from 'zod';
import { parseJson } from '../fields.js';
import { type Action, actionsOf } from './actions.js';

// An overwrite may list every file that it removes before the first that it adds.
const LIMIT_BYTES = 64 * 2 ** 20;

// By their actions alone, a delete that rewrites files and a restore look like an overwrite. Only the label tells.
const BRINGS_NOTHING = ['DELETE', 'TRUNCATE', 'RESTORE'];
// As Spark and delta-rs name them.
const MERGED_ROWS = [
  ['numTargetRowsInserted', 'numTargetRowsUpdated'],
  ['num_target_rows_inserted', 'num_target_rows_updated'],
];
const stats = z.object({ numRecords: z.number() });

export interface Landing {
  /** `none`: no commit before this one can be shown to have rows left. */
  verdict: 'landed' | 'earlier' | 'none';
  timestamp?: number;
}

/** One search through one table's log. */
export class LandingSearch {
  /** By path, whether the table still holds rows of a file, in it or in a file that it was rewritten to. */
  readonly #held = new Map<string | undefined, boolean>();
  #passedRestore = false;

  /** Takes the commits from the newest down. */
  async read(chunks: AsyncIterable<Uint8Array>): Promise<Landing> {
    const added: NonNullable<Action['add']>[] = [];
    const removed = new Set<string | undefined>();
    let info: Action['commitInfo'];
    let whole = true;
    let seenNewFile = false;
    for await (const action of actionsOf(chunks, LIMIT_BYTES)) {
      if (typeof action === 'string') {
        whole = false;
        break;
      }
      const { add, remove, commitInfo } = action;
      info ??= commitInfo;
      if (remove) removed.add(remove.path);
      if (add && hasRows(add) && this.#held.get(add.path) !== false) {
        added.push(add);
        seenNewFile ||= add.dataChange !== false && !add.deletionVector;
      }
      if (seenNewFile && info && mayBringRows(info)) break;
    }

    // A file that only gains a deletion vector is removed and added under the same path.
    const written = added.filter(({ path, deletionVector }) => !(deletionVector && removed.has(path)));
    if (mayBringRows(info) && written.some(({ dataChange }) => dataChange !== false)) {
      return { verdict: 'landed', timestamp: info?.inCommitTimestamp };
    }
    if (!whole || (info?.operation === 'TRUNCATE' && !this.#passedRestore)) return { verdict: 'none' };
    const restores = info?.operation === 'RESTORE';
    this.#passedRestore ||= restores;
    for (const { path } of added) this.#held.set(path, true);
    for (const path of removed) if (!this.#held.has(path)) this.#held.set(path, !restores && written.length > 0);
    return { verdict: 'earlier' };
  }
}

/** Statistics are optional, and a file without them is taken to have rows. */
function hasRows({ stats: text = '', deletionVector }: NonNullable<Action['add']>): boolean {
  const records = stats.safeParse(parseJson(text)).data?.numRecords;
  return records === undefined || records > (deletionVector?.cardinality ?? 0);
}

function mayBringRows({ operation = '', operationMetrics = {} }: Action['commitInfo'] = {}): boolean {
  const onlyDeletes = MERGED_ROWS.some((names) => names.every((name) => String(operationMetrics[name]) === '0'));
  return !BRINGS_NOTHING.includes(operation) && !onlyDeletes;
}
