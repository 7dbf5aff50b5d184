// What a watch follows of a derived step. It only says when to look: the run decides which views are behind.

import type { Versions } from '../engine/job/reuse/rules.js';
import type { WatchedStep } from '../engine/watch/watch-state.js';
import type { View } from './behind.js';
import type { RecordedJob } from './record.js';

/** The step's own views are left out, since its jobs change them. */
export function watchedViews(views: readonly View[]): Pick<WatchedStep, 'sources' | 'views' | 'alwaysBehind'> {
  const outside = views.flatMap(({ sources }) => sources.filter(({ isView }) => !isView));
  const sources = new Map(outside.map(({ item, isView, ...source }) => [source.key, source]));
  const places = new Map([...sources.keys()].map((key, place) => [key, place]));
  return {
    sources: [...sources.values()],
    views: Object.fromEntries(
      views.map((view) => [view.name, view.sources.flatMap(({ key }) => places.get(key) ?? [])]),
    ),
    alwaysBehind: views.some(({ alwaysBehind }) => alwaysBehind) || undefined,
  };
}

/** Views that share a source may have read it at different times. A commit that any of them lacks is a change. */
export function oldestVersionsSeen(jobs: readonly RecordedJob[], step: WatchedStep | undefined): Versions {
  const open = new Map(Object.entries(step?.views ?? {}));
  const oldest: Versions = {};
  for (const { views = [...open.keys()], versions } of jobs.filter(({ result }) => result === 'completed')) {
    for (const view of views) {
      for (const { key } of open.get(view)?.flatMap((place) => step?.sources[place] ?? []) ?? []) {
        const seen = versions?.[key] ?? null;
        const other = oldest[key];
        if (other === undefined || !seen || (other && seen.version < other.version)) oldest[key] = seen;
      }
      open.delete(view);
    }
  }
  return oldest;
}
