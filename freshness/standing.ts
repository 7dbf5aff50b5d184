// How each node of a chain stands: whether it is behind, since when, and what holds it back.

import { nameInLakehouse } from '../engine/job/reuse/rules.js';
import type { Item } from '../engine/plan/item.js';
import { type Cause, causesOf, firstChangeOf, type Observations, type ViewSource } from './behind.js';
import { breachesOf, type ViewBreach } from './holds.js';
import { type Node, type NodePast, tablesOf } from './nodes.js';
import type { ItemRecord, RecordedJob } from './record.js';

/** All that one look has read. */
export interface Sight extends Pick<Observations, 'readingOf' | 'now'> {
  records: ReadonlyMap<string, ItemRecord>;
  pasts: ReadonlyMap<string, NodePast>;
  /** Undefined if OneLake did not answer. */
  exists(itemId: string, view: string): boolean | undefined;
  /** How far OneLake's clock is ahead of ours. */
  skewMs: number;
  /** When what cannot be read now was last read, if that is known. It goes by a source's key, or a lakehouse's id. */
  lastReadAt?(key: string): number | undefined;
}

export interface Standing extends NodePast {
  node: Node;
  /** Why it is behind its own sources, with times by our clock. */
  causes: Cause[];
  /** The time of the oldest source commit that its own sources have and it has not, or may not. */
  since?: number;
  /** When it must be refreshed, whatever its lag. */
  dueAt?: number;
  /** Those of the views that it writes. */
  breaches: ViewBreach[];
  /** A view in breach that it reads. */
  held?: { item: Item; breaches: ViewBreach[] };
}

// A reply's `Date` has whole seconds, so a smaller difference says nothing about OneLake's clock.
const SAME_CLOCK_MS = 5000;
// Two services give the time of a commit and the end of the job that wrote it.
const COMMIT_AFTER_END_MS = 60_000;

/** `nodes` come upstream first, and so do their standings. */
export function standingsOf(nodes: readonly Node[], sight: Sight): Map<string, Standing> {
  const { pasts, records, now } = sight;
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const viewPasts = new Map(
    nodes.map(({ name, item, view, work }) => [work ? name : `${item.itemId}/${view?.name}`, pasts.get(name)]),
  );
  const oldestCommit = commitTracer(byName, pasts);
  const skewMs = Math.abs(sight.skewMs) > SAME_CLOCK_MS ? sight.skewMs : 0;

  function standingOf(node: Node): Standing {
    const { name, item, view, work } = node;
    const past = pasts.get(name) ?? { jobs: [] };
    const held = node.reads
      .map((read) => ({ item: read.item, breaches: breachesOf(records.get(read.item.itemId) ?? {}, read.views) }))
      .find(({ breaches }) => breaches.length > 0);
    if (!view) return { node, ...past, causes: [], breaches: [], held };
    const seen: Observations = {
      ...sight,
      pastOf: (other) => (other === view.name ? past : (!work && viewPasts.get(`${item.itemId}/${other}`)) || {}),
      exists: () => {
        const answers = tablesOf(node, past).map((table) => sight.exists(item.itemId, table));
        return answers.includes(false) ? false : answers.includes(undefined) ? undefined : true;
      },
    };
    const { last, failed } = past;
    const causes = [...causesOf(view, seen), ...laterJobsAbove(node, past, byName, pasts)];
    const changedAt = firstChangeOf(causes);
    const timeOf = ({ kind, at, source }: Cause): number | undefined => {
      if (kind === 'failure') return failed?.at;
      if (kind === 'unreadable') return last && Math.max(last.at, sight.lastReadAt?.(source?.key ?? item.itemId) ?? 0);
      if (kind === 'commit' && at !== undefined) return oldestCommit(node, changedAt ?? at, last) - skewMs;
      if (kind === 'commit' && source?.isView && last)
        return oldestCommit(node, firstJobAfter(source, last), last) - skewMs;
      return kind === 'clock' || kind === 'commit' ? last?.at : undefined;
    };
    const firstJobAfter = (source: ViewSource, { at }: RecordedJob): number => {
      const job = viewPasts.get(`${item.itemId}/${nameInLakehouse(source)}`)?.jobs.findLast((some) => some.at > at);
      return job ? endOf(job) : now;
    };
    const times = causes.flatMap((cause) => timeOf(cause) ?? []);
    const isUnbuilt = causes.some(({ kind }) => kind === 'unbuilt' || kind === 'gone');
    return {
      node,
      ...past,
      causes: causes.map((cause) => (cause.at === undefined ? cause : { ...cause, at: cause.at - skewMs })),
      since: times.length > 0 ? Math.min(...times, now) : undefined,
      dueAt: isUnbuilt ? 0 : last && Number.isFinite(view.maxAgeMs) ? last.at + view.maxAgeMs + 1 : undefined,
      breaches:
        item.kind === 'lakehouse' ? breachesOf(records.get(item.itemId) ?? {}, work ? work.views : [view.name]) : [],
      held,
    };
  }
  return new Map(nodes.map((node) => [node.name, standingOf(node)]));
}

/** New data can clear a repeated key, so that view itself is still refreshed. It cannot bring dropped rows back. */
export function isBlocked({ held, breaches }: Standing): boolean {
  return held !== undefined || breaches.some(({ needsFull }) => needsFull);
}

/** A step is also behind a step above it of which its sources say nothing. */
function* laterJobsAbove(
  { above, work, view }: Node,
  { last }: NodePast,
  nodes: ReadonlyMap<string, Node>,
  pasts: ReadonlyMap<string, NodePast>,
): Generator<Cause> {
  if (!work || !last) return;
  const named = new Set(view?.sources.map(({ ref }) => ref?.itemId));
  // A step that starts no job only passes on what lies above it.
  const withJobs = (name: string): string[] =>
    pasts.has(name) ? [name] : (nodes.get(name)?.above.flatMap(withJobs) ?? []);
  for (const name of work.sourceKeys ? above : new Set(above.flatMap(withJobs))) {
    const { kind, itemId } = nodes.get(name)?.item ?? {};
    if (work.sourceKeys && (kind !== 'lakehouse' || named.has(itemId))) continue;
    const later = pasts.get(name)?.jobs.findLast((job) => job !== last && endOf(job) > startOf(last));
    if (later) yield { kind: 'commit', why: `"${name}" above it has a later job`, at: endOf(later) };
  }
}

/**
 * A node lacks what its sources have gained from `from` on. Where jobs above it wrote that, each says which commit was
 * the oldest that it took in, and so on up to the chain's sources. Times are Fabric's.
 */
export function commitTracer(
  nodes: ReadonlyMap<string, Node>,
  pasts: ReadonlyMap<string, NodePast>,
): (node: Node, from: number, last?: RecordedJob) => number {
  const known = new Map<string, number>();

  // `held` is the node's job before that time.
  function trace(node: Node, from: number, held?: RecordedJob): number {
    // A step without sources has no commit to go by, and lacks whatever has ended since that job.
    const earliest = node.work && !node.work.sourceKeys ? 0 : from - COMMIT_AFTER_END_MS;
    const after = held ? Math.max(earliest, endOf(held) + 1) : from;
    return Math.min(from, ...node.above.map((name) => throughJobs(name, after)));
  }

  function throughJobs(name: string, after: number): number {
    const [node, jobs] = [nodes.get(name), pasts.get(name)?.jobs];
    if (!node || !jobs) return Math.min(...(node?.above ?? []).map((other) => throughJobs(other, after)));
    const earlier = jobs.findIndex((job) => endOf(job) < after);
    const count = earlier < 0 ? jobs.length : earlier;
    const key = `${count} ${name}`;
    if (count > 0 && !known.has(key)) {
      const firstOf = (job: RecordedJob): number =>
        job.firstChanges?.[node.view?.name ?? ''] ?? job.firstChanges?.['*'] ?? startOf(job);
      known.set(key, trace(node, Math.min(...jobs.slice(0, count).map(firstOf)), jobs[count]));
    }
    return known.get(key) ?? Number.POSITIVE_INFINITY;
  }
  return trace;
}

export function startOf({ job, at }: RecordedJob): number {
  return Date.parse(job.startedAt ?? '') || at;
}

export function endOf(recorded: RecordedJob): number {
  return Date.parse(recorded.job.endedAt ?? '') || startOf(recorded);
}
