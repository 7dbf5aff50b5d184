// Which job on an item's record a step could reuse, and what a job adds to that record.

import type { JobOutcome } from '../engine/job/job-state.js';
import { capacityWasFull } from '../engine/job/permits.js';
import type { ResolvedStep } from '../engine/job/resolved-step.js';
import type { Evidence } from '../engine/job/reuse/rules.js';
import { covers, meet } from '../engine/plan/view-sets.js';
import type { ItemRecord, RecordedJob } from './record.js';

/** A step's work as the record knows it. `scope` and `sources` are short keys. */
export type Work = Pick<
  RecordedJob,
  | 'scope'
  | 'sources'
  | 'views'
  | 'refresh'
  | 'runId'
  | 'step'
  | 'gates'
  | 'hiddenViews'
  | 'inputs'
  | 'firstChanges'
  | 'definitionId'
> & {
  sourceKeys?: string[];
  /** It has no `freshFor`, for which only the latest job counts. */
  onlyBySources?: boolean;
};

export function refreshOf({ item, scope }: Pick<ResolvedStep, 'item' | 'scope'>): RecordedJob['refresh'] {
  // A definition can be edited, so what it covers is not certain enough to build on.
  if (item.kind !== 'lakehouse' || scope.definitionId || scope.wanted?.basedOn) return undefined;
  return { full: scope.wanted?.full ?? false, environmentId: scope.wanted?.environmentId };
}

export function lastJobFor(
  { jobs = [] }: ItemRecord,
  work: Work,
): Pick<Evidence, 'last' | 'laterFailure' | 'unrelated'> {
  const serving = jobs.filter((job) => job.result === 'completed' && serves(job, work));
  const [latest] = serving;
  if (!latest) return {};
  // A job that read no sources hides nothing: what has not changed since an earlier one has not changed since it.
  const withVersions = work.onlyBySources
    ? serving.find((job) => versionsFor(job, work) || (job.scope === work.scope && job.sources))
    : undefined;
  const chosen = withVersions ?? latest;
  const later = jobs.filter(({ at, result }) => at > chosen.at && result === 'failed');
  return {
    last: {
      job: chosen.job,
      startedAt: chosen.at,
      versions: chosen.versions,
      otherSources: !versionsFor(chosen, work),
    },
    laterFailure: later.some(({ views }) => meet(views, work.views)),
    unrelated: later.filter(({ views }) => !meet(views, work.views)).map(({ job }) => job.id),
  };
}

/** Undefined if there is nothing new to remember. */
export function recordedJob(
  record: ItemRecord | undefined,
  work: Work,
  outcome: JobOutcome,
  now: number,
): RecordedJob | undefined {
  const { job, startedAt, versions, reused, result } = outcome;
  if (reused) {
    const known = record?.jobs?.find((some) => some.job.id === job?.id);
    const moved = Object.entries(versions ?? {}).filter(
      ([key, cursor]) => cursor && cursor.version > (known?.versions?.[key]?.version ?? cursor.version),
    );
    if (!known || moved.length === 0) return undefined;
    return { ...known, versions: { ...known.versions, ...Object.fromEntries(moved) }, revisedAt: now };
  }
  if ((result === 'dropped' && !job?.overlapped) || capacityWasFull(job?.failure?.code)) return undefined;
  const { sourceKeys, onlyBySources, gates, ...facts } = work;
  const holding = gates?.filter(({ holds }) => holds) ?? [];
  const { id = `unknown-${startedAt ?? now}`, status = 'Unknown', overlapped } = job ?? {};
  return {
    ...facts,
    job: { id, status, startedAt: job?.startedAt, endedAt: job?.endedAt, overlapped },
    at: startedAt ?? now,
    result: result === 'completed' ? 'completed' : overlapped ? 'partial' : 'failed',
    versions,
    gates: holding.length > 0 ? holding : undefined,
  };
}

export function serves(job: RecordedJob, { scope, refresh, views }: Work): boolean {
  if (job.scope === scope) return true;
  if (!job.refresh || !refresh || job.refresh.environmentId !== refresh.environmentId) return false;
  return covers(job.views, views) && (job.refresh.full || !refresh.full);
}

// Another list for the same views says that they were edited. A job over more views has more sources.
function versionsFor(job: RecordedJob, { sources, sourceKeys, views }: Work): RecordedJob['versions'] {
  const { versions } = job;
  const isWider = !covers(views, job.views);
  if (!versions || !sourceKeys || (job.sources !== sources && !isWider)) return undefined;
  return sourceKeys.every((key) => key in versions) ? versions : undefined;
}
