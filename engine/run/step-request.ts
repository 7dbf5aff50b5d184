// What a step reads and writes when it starts, and so what its job asks of the queue.

import type { Read, ResolvedStep } from '../job/resolved-step.js';
import { intersection, union, viewName } from '../plan/view-sets.js';
import type { Request } from '../queue/line.js';
import { locksOn } from '../queue/locks.js';
import type { RunState } from './run-state.js';
import { stepOf } from './run-state.js';
import { readySteps } from './scheduling.js';

/** Its sources, and the views of the steps directly above it in each lakehouse where it names no source. */
export function readsOf(run: RunState, { name, item: own, views: written, reads: sources = [] }: ResolvedStep): Read[] {
  const named = new Set(sources.map(({ item }) => item.itemId));
  const outputs = [
    ...(run.graph.get(name) ?? []).map((above) => stepOf(run, above).output ?? {}),
    ...(stepOf(run, name).leftOutAbove ?? []),
  ];
  const above = outputs.flatMap(({ item, views, table }): Read[] => {
    if (table?.ref && item) return [{ item, views: [viewName(`${table.ref.schema}.${table.ref.table}`)] }];
    return item?.kind === 'lakehouse' && !named.has(item.itemId) ? [{ item, views }] : [];
  });
  // A step must be able to repair a view of its own that it also lists as a source.
  const isOwn = ({ item, views }: Read): boolean =>
    item.itemId === own.itemId && Boolean(written?.includes(`${views}`));
  const byItem = new Map<string, Read>();
  for (const { item, views } of [...sources.filter((source) => !isOwn(source)), ...above]) {
    const known = byItem.get(item.itemId);
    byItem.set(item.itemId, { item, views: known ? union([known.views, views]) : views });
  }
  return [...byItem.values()].map((read) => {
    const done = run.refreshed.get(read.item.itemId);
    return { ...read, refreshed: done && { ...done, views: intersection(done.views, read.views) } };
  });
}

export function locksOf({ item, views, alsoWrites = [], reads = [] }: ResolvedStep): Pick<Request, 'reads' | 'writes'> {
  return {
    reads: locksOn(reads.map((read) => ({ itemId: read.item.itemId, views: read.views }))),
    writes: locksOn([...alsoWrites.map((itemId) => ({ itemId })), { itemId: item.itemId, views }]),
  };
}

/** Whether the run will want a permit of the same pool as soon as this step has ended. */
export function goesOnInPool(run: RunState, name: string, pools: ReadonlyMap<string, Request['pool']>): boolean {
  const wants = (other: string): boolean =>
    stepOf(run, other).report.status === 'pending' && pools.get(other)?.id === pools.get(name)?.id;
  return (
    pools.has(name) &&
    ((run.downstream.get(name) ?? []).some(wants) || readySteps(run).some((step) => wants(step.name)))
  );
}
