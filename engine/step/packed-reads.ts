// A run's history holds what each of its steps reads, so in a dense chain that is most of its size.
// For 900 steps that each read 100 lakehouses, this form takes 5 MiB in place of 17.

import type { Read } from '../job/resolved-step.js';
import { addTo } from '../plan/graph.js';

/** `refreshed` is left out where it is all of `views`. */
type PackedRead = [itemId: string, name: string, since: number | null, views?: string[], refreshed?: string[]];

export type PackedReads = [workspace: { workspaceId: string; workspace?: string }, reads: PackedRead[]][];

export function packReads(reads: readonly Read[]): PackedReads {
  const byWorkspace = new Map<string, Read[]>();
  for (const read of reads) addTo(byWorkspace, read.item.workspaceId, read);
  return [...byWorkspace].map(([workspaceId, some]) => [
    { workspaceId, workspace: some.find(({ item }) => item.workspace)?.item.workspace },
    some.map(({ item: { itemId, name }, views, refreshed }): PackedRead => {
      const since = refreshed?.since ?? null;
      if (refreshed && refreshed.views?.length !== views?.length) return [itemId, name, since, views, refreshed.views];
      return views ? [itemId, name, since, views] : [itemId, name, since];
    }),
  ]);
}

export function unpackReads(packed: PackedReads): Read[] {
  return packed.flatMap(([workspace, reads]) =>
    reads.map(([itemId, name, since, listed, refreshed]): Read => {
      // In a list, JSON turns what is absent into null.
      const views = listed ?? undefined;
      return {
        item: { kind: 'lakehouse', ...workspace, itemId, name },
        views,
        refreshed: since === null ? undefined : { since, views: refreshed ?? views },
      };
    }),
  );
}
