// All that a decision on reuse rests on, bar the item's own job list.

import type { Client } from '@temporalio/client';
import type { ResolvedStep } from '../engine/job/resolved-step.js';
import type { ReuseDecision } from '../engine/job/reuse/decide.js';
import { decideReuse } from '../engine/job/reuse/decide.js';
import { jobsAfter, lastJobEnd } from '../engine/job/reuse/later-jobs.js';
import type { Evidence, JobEnd, JobsAbove, Source, Versions } from '../engine/job/reuse/rules.js';
import { laterEnd } from '../engine/job/reuse/rules.js';
import type { TableReading } from '../engine/plan/table-version.js';
import { FabricError } from '../fabric/fabric-error.js';
import type { FabricClient } from '../fabric/index.js';
import type { CallOptions } from '../fabric/service.js';
import { lastJobFor } from '../freshness/last-job.js';
import { readHolds } from '../runs/holds.js';
import { workOf } from '../runs/job-work.js';
import { readRecord } from '../runs/records.js';
import * as replay from '../runs/replay/job-results.js';
import { existingTables } from '../tenant/existing-tables.js';
import { listJobs } from '../tenant/job-list.js';
import { readSources } from '../tenant/table-versions.js';

export interface ReuseAccess {
  fabric: FabricClient;
  client: Client;
  taskQueue: string;
}

export type ReusingStep = Pick<ResolvedStep, 'item' | 'scope' | 'reuse' | 'views' | 'reads' | 'runId'>;

export async function readEvidence(access: ReuseAccess, step: ReusingStep, call: CallOptions = {}): Promise<Evidence> {
  const { item, reuse, reads = [], runId } = step;
  if (reuse?.since) return readOn(access.fabric, reuse.sources ?? [], reuse.since, call);
  const stored = await replay.withJobResults(access, item.itemId, await readRecord(access, item.itemId));
  const record = lastJobFor(stored, workOf(step));
  const { sources = [], off, above, unlisted } = reuse ?? {};
  const landed = [...(above?.tables ?? []), ...(unlisted?.tables ?? [])];
  const tables = [...new Map([...sources, ...landed].map((source) => [source.key, source])).values()];
  const read = await readSources(
    access.fabric,
    tables.map((source) => ({
      source,
      since: record.last?.versions?.[source.key] ?? undefined,
    })),
    call,
  );
  const readings = Object.fromEntries(read.map((reading, index) => [tables[index]?.key ?? '', reading]));
  const waits = read.flatMap((reading) =>
    'unknown' in reading && reading.transient ? [reading.retryAfterMs ?? 0] : [],
  );

  async function endOf({ latest, toList, tables = [] }: JobsAbove = { toList: [] }): Promise<JobEnd | undefined> {
    const changed = tables.find(({ key }) => hasChangedSince(record.last, key, readings[key]));
    if (changed) return { step: changed.step, newData: true };
    let end = latest;
    for (const { step, item: other } of off || !record.last ? [] : toList) {
      const list =
        waits.length > 0
          ? undefined
          : await listJobs(access.fabric, other, call).catch((error: unknown) => {
              if (!(error instanceof FabricError)) throw error;
              if (error.kind !== 'refused') waits.push(error.retryAfterMs ?? 0);
            });
      // A step above it may be on the same item.
      const endedAt = !list
        ? undefined
        : lastJobEnd(
            list.jobs.filter(({ id }) => id !== record.last?.job.id),
            other.kind,
          );
      if (endedAt !== null) end = laterEnd(end, { step, endedAt });
    }
    return end;
  }

  const missing = await missingViews(access.fabric, step, call).catch((error: unknown) => {
    if (!(error instanceof FabricError)) throw error;
    // Without sources a step needs no access to OneLake, so there only a clear answer counts.
    if (sources.length > 0 && error.kind !== 'refused') waits.push(error.retryAfterMs ?? 0);
    return sources.length > 0 ? error : [];
  });

  async function obstacle(): Promise<string | undefined> {
    if (missing instanceof FabricError) return `OneLake did not say whether its views exist (${missing.code})`;
    // One that the last job refreshed without OneLake showing it is only hidden from this identity.
    const hidden = stored.jobs?.find(({ job }) => job.id === record.last?.job.id)?.hiddenViews;
    const gone = missing.find((view) => !hidden?.includes(view));
    if (gone) return `the view ${gone} is no longer in OneLake`;
    return (await readHolds(access, { reads, runId })) && 'what it reads is held back';
  }

  return {
    ...record,
    readings,
    missingViews: Array.isArray(missing) ? missing : undefined,
    obstacle: off || !record.last ? undefined : await obstacle(),
    above: await endOf(above),
    unlisted: await endOf(unlisted),
    retryAfterMs: waits.length > 0 ? Math.max(...waits) : undefined,
  };
}

/** Newer versions for a job that has waited. Where a source cannot be read now, the older one is still true. */
async function readOn(fabric: FabricClient, sources: Source[], since: Versions, call: CallOptions): Promise<Evidence> {
  const read = await readSources(
    fabric,
    sources.map((source) => ({ source, since: since[source.key] ?? undefined })),
    call,
  );
  const readings = read.map((reading, index): [string, TableReading] => {
    const key = sources[index]?.key ?? '';
    const cursor = since[key];
    return [key, 'unknown' in reading && cursor ? { cursor, changed: true, now: Date.now() } : reading];
  });
  return { readings: Object.fromEntries(readings) };
}

function hasChangedSince(last: Evidence['last'], key: string, reading: TableReading | undefined): boolean {
  if (!last || !reading || 'unknown' in reading) return true;
  if (last.versions?.[key]) return reading.changed;
  // Another chain's job did not read this table, so times must do. OneLake gives them in whole seconds.
  return !((reading.newestAt ?? Number.NaN) + 1000 <= Date.parse(last.job.startedAt ?? ''));
}

async function missingViews(fabric: FabricClient, { item, views }: ReusingStep, call: CallOptions): Promise<string[]> {
  const existing = views && (await existingTables(fabric, item, views, call));
  return views?.filter((view) => !existing?.has(view)) ?? [];
}

/** What a step that started now would decide. */
export async function decideNow(
  access: ReuseAccess,
  step: ReusingStep,
  call: CallOptions = {},
): Promise<ReuseDecision> {
  const evidence = await readEvidence(access, step, call);
  const jobId = evidence.last?.job.id;
  const after =
    jobId === undefined
      ? undefined
      : jobsAfter(
          { after: jobId, unrelated: evidence.unrelated },
          (await listJobs(access.fabric, step.item, call)).jobs,
          step.item.kind,
        );
  return decideReuse(step.reuse ?? { maxAgeMs: 0 }, evidence, { after }, Date.now());
}
