// What has a freshness of its own: each view of a derived chain, and each step that is written by hand.

import type { Read } from '../engine/job/resolved-step.js';
import type { Item } from '../engine/plan/item.js';
import { pastsOf, type View, type ViewPast } from './behind.js';
import { lastJobFor, serves, type Work } from './last-job.js';
import type { ItemRecord, RecordedJob } from './record.js';

export interface Node {
  /** As `select` takes it: a step's name, or `lakehouse.schema.view`. */
  name: string;
  step: string;
  item: Item;
  /** The nodes directly above it. */
  above: string[];
  /** What has one is an output. */
  lagMs?: number;
  optional?: boolean;
  /** A step counts as one view. One that starts no job has none. */
  view?: View;
  /** Only a step has it. With `anyScope`, its parameters change with the run's time. */
  work?: Work & { anyScope?: boolean };
  /** What a breach would keep it from reading. */
  reads: Read[];
}

export interface NodePast extends ViewPast {
  /** The completed jobs that covered it, the latest first. */
  jobs: RecordedJob[];
}

/** What the records say of each node that has jobs. */
export function nodePasts(nodes: readonly Node[], records: ReadonlyMap<string, ItemRecord>): Map<string, NodePast> {
  const pasts = new Map<string, NodePast>();
  const viewsByItem = new Map<string, Node[]>();
  for (const node of nodes) {
    const { name, item, view, work } = node;
    if (work) pasts.set(name, stepPast(records.get(item.itemId) ?? {}, work));
    else if (view) viewsByItem.set(item.itemId, [...(viewsByItem.get(item.itemId) ?? []), node]);
  }
  for (const [itemId, own] of viewsByItem) {
    const record = records.get(itemId) ?? {};
    const ofViews = pastsOf(
      record,
      own.flatMap(({ view }) => view ?? []),
    );
    const jobs = new Map([...ofViews.keys()].map((view): [string, RecordedJob[]] => [view, []]));
    for (const job of record.jobs ?? [])
      if (job.result === 'completed') for (const view of job.views ?? jobs.keys()) jobs.get(view)?.push(job);
    for (const { name, view: { name: view = '' } = {} } of own)
      pasts.set(name, { ...ofViews.get(view), jobs: jobs.get(view) ?? [] });
  }
  return pasts;
}

function stepPast(record: ItemRecord, { anyScope, ...written }: NonNullable<Node['work']>): NodePast {
  const completed = (record.jobs ?? []).filter(({ result }) => result === 'completed');
  const work = { ...written, scope: (anyScope && completed[0]?.scope) || written.scope, onlyBySources: true };
  const { last: chosen, laterFailure } = lastJobFor(record, work);
  const jobs = completed.filter((job) => anyScope || serves(job, work));
  const last = work.sourceKeys ? jobs.find(({ job }) => job.id === chosen?.job.id) : jobs[0];
  const failed = laterFailure ? record.jobs?.find(({ result }) => result === 'failed') : undefined;
  return {
    jobs,
    last,
    failed: failed && failed.at > (jobs[0]?.at ?? 0) ? failed : undefined,
    inputs: work.sourceKeys && chosen?.otherSources ? 'other sources' : undefined,
  };
}
