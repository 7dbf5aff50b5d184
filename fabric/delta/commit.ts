// Whether one commit of a Delta log changed its table. Its actions decide: `commitInfo` is optional, and its `operation` only a label.
import { actionsOf } from './actions.js';

export interface CommitContent {
  /**
   * - `data`: rows were added or removed, or the file is too large to tell.
   * - `other`: the schema or properties changed, or an action that we do not know leaves the effect open.
   * - `none`: files were only rearranged or cleaned up.
   * - `unfinished`: the file is empty or cut short. Some writers create it first and fill it later.
   */
  effect: 'data' | 'other' | 'none' | 'unfinished';
  /** Only in a table that has in-commit timestamps on. */
  timestamp?: number;
  /** From here on, a catalog may hold commits that the log lacks. */
  catalogManaged?: boolean;
}

/** A commit has a line for each file, so it has no bound of its own. */
export const COMMIT_LIMIT_BYTES = 8 * 2 ** 20;

const KNOWN_ACTIONS = new Set(['add', 'remove', 'commitInfo', 'protocol', 'txn', 'domainMetadata']);

/** Stops at the first action that changes data. */
export async function readCommit(chunks: AsyncIterable<Uint8Array>): Promise<CommitContent> {
  const content: CommitContent = { effect: 'unfinished' };
  for await (const parsed of actionsOf(chunks, COMMIT_LIMIT_BYTES)) {
    if (parsed === 'tooLarge') return { ...content, effect: 'data' };
    if (parsed === 'unfinished') return { ...content, effect: 'unfinished' };
    content.timestamp ??= parsed.commitInfo?.inCommitTimestamp;
    if (parsed.protocol?.writerFeatures?.some((name) => /^catalog(Managed|Owned)/.test(name))) {
      content.catalogManaged = true;
    }
    // A `cdc` action says `dataChange: false`, yet is written only for rows that changed.
    if (parsed.cdc || [parsed.add, parsed.remove].some((file) => file && file.dataChange !== false)) {
      return { ...content, effect: 'data' };
    }
    const changesMore = Object.entries(parsed).some(([name, value]) => value != null && !KNOWN_ACTIONS.has(name));
    if (changesMore) content.effect = 'other';
    else if (content.effect === 'unfinished') content.effect = 'none';
  }
  return content;
}
