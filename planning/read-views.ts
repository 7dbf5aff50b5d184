// Reads what it takes to tell which of a derived step's views are behind: the records, and the sources in OneLake.

import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { usesOf } from '../engine/job/resolved-step.js';
import { nameInLakehouse } from '../engine/job/reuse/rules.js';
import type { TableCursor, TableReading } from '../engine/plan/table-version.js';
import type { ViewChoice } from '../engine/step/views-phase.js';
import { type CallOptions, type FabricClient, FabricError } from '../fabric/index.js';
import {
  needsReading,
  type Observations,
  pastsOf,
  type View,
  type ViewSource,
  whyBehindAnyway,
} from '../freshness/behind.js';
import { chooseViews, type DerivedStep, readOf, type StepProgressSoFar } from '../freshness/choose-views.js';
import { shortKey } from '../runs/job-work.js';
import { TEMPORAL_CALLS } from '../runs/listed-run.js';
import { readRecord } from '../runs/records.js';
import { existingTables } from '../tenant/existing-tables.js';
import { readSources } from '../tenant/table-versions.js';
import type { ReuseAccess } from './evidence.js';

type Wanted = { source: ViewSource; since?: TableCursor };

const READS_AT_ONCE = 16;

export function viewsOf({ item, derived }: DerivedStep): View[] {
  const { views = {}, maxAgeMs = 0 } = derived ?? {};
  const all = (derived?.sources ?? []).map((source) => ({
    ...source,
    isView: source.item?.itemId === item.itemId && Object.hasOwn(views, nameInLakehouse(source)),
  }));
  return Object.entries(views).map(([name, { reads, hash, alwaysBehind }]) => {
    const sources = reads.flatMap((index) => all[index] ?? []);
    const inputs = shortKey([hash, sources.map(({ key }) => key).sort()]).slice(0, 10);
    return { name, itemId: item.itemId, sources, inputs, alwaysBehind, maxAgeMs };
  });
}

/** With `preview`, it reads no more than it takes to say how each view stands. */
export async function readViews(
  access: ReuseAccess,
  step: DerivedStep,
  soFar: StepProgressSoFar,
  call: CallOptions,
  preview = false,
): Promise<ViewChoice> {
  const { item, derived } = step;
  const views = viewsOf(step);
  const skipped = new Set([...soFar.settled, ...soFar.refreshed.map(([view]) => view)]);
  const open = views.filter(({ name }) => !skipped.has(name));
  const itemIds = new Set([
    item.itemId,
    ...open.flatMap(({ sources }) => sources.flatMap((source) => source.item?.itemId ?? [])),
  ]);
  const records = new Map(
    await pMap(itemIds, async (id) => [id, await readRecord(access, id)] as const, TEMPORAL_CALLS),
  );
  const pasts = pastsOf(records.get(item.itemId) ?? {}, views);
  const pastOf = (view: string) => pasts.get(view) ?? {};
  const wantedFor = ({ name, sources }: View): Wanted[] =>
    sources.map((source) => ({ source, since: pastOf(name).last?.versions?.[source.key] ?? undefined }));

  const now = Date.now();
  const inDoubt = derived?.force ? [] : open.filter((view) => !whyBehindAnyway(view, pastOf(view.name), now));
  const readings = new Readings(access.fabric, call);
  await readings.read(
    inDoubt.flatMap((view) =>
      wantedFor(view).filter(({ source }) => needsReading(view, source, pastOf(view.name).last)),
    ),
  );
  const existing = await viewsInOneLake(access.fabric, step, inDoubt, call).catch((error: unknown) => {
    if (!(error instanceof FabricError)) throw error;
    readings.retryAfterMs = Math.max(readings.retryAfterMs ?? 0, error.retryAfterMs ?? 0);
    return null;
  });
  const seen: Observations = {
    pastOf,
    readingOf: (source, since) => readings.of({ source, since }),
    exists: (view) => (existing === null ? undefined : (existing?.has(view) ?? true)),
    now,
  };
  const { next, ...choice } = chooseViews(step, views, soFar, records, seen);
  if (!next || preview) return { ...choice, retryAfterMs: readings.retryAfterMs };

  // Any reading of a source gives its newest version, which the job will have seen at least.
  const names = next.views.map(({ name }) => name);
  const inJob = new Set(names);
  const isOutside = ({ source }: Wanted): boolean => !(source.isView && inJob.has(nameInLakehouse(source)));
  const wanted = new Map<string, Wanted>();
  for (const one of next.views.flatMap(wantedFor).filter(isOutside))
    if (!wanted.has(one.source.key) || readings.of(one)) wanted.set(one.source.key, one);
  await readings.read([...wanted.values()]);
  const others = [...wanted.values()].map(({ source }) => source);
  return {
    ...choice,
    retryAfterMs: readings.retryAfterMs,
    next: {
      views: names,
      full: next.full,
      inputs: Object.fromEntries(next.views.map(({ name, inputs }) => [name, inputs])),
      reads: usesOf(others).map((use) => readOf(use.item, use.views, derived)),
      readings: Object.fromEntries([...wanted].map(([key, one]) => [key, brief(readings.of(one))])),
    },
  };
}

class Readings {
  /** Set if one failed with a transient error. */
  retryAfterMs?: number;
  readonly #fabric: FabricClient;
  readonly #call: CallOptions;
  readonly #readings = new Map<string, TableReading>();

  constructor(fabric: FabricClient, call: CallOptions) {
    this.#fabric = fabric;
    this.#call = call;
  }

  of(wanted: Wanted): TableReading | undefined {
    return this.#readings.get(idOf(wanted));
  }

  async read(wanted: Wanted[]): Promise<void> {
    const distinct = new Map(wanted.filter((one) => !this.of(one)).map((one) => [idOf(one), one]));
    await pMap(distinct, async ([id, one]) => void this.#readings.set(id, await this.#readOne(one)), {
      concurrency: READS_AT_ONCE,
    });
  }

  // Our own limit is a reason to wait, never to refresh.
  async #readOne(wanted: Wanted): Promise<TableReading> {
    for (;;) {
      const [reading = { unknown: 'It was not read.', transient: true }] = await readSources(
        this.#fabric,
        [wanted],
        this.#call,
      );
      if (!('unknown' in reading) || !reading.transient) return reading;
      if (reading.paced) await sleep(reading.retryAfterMs, undefined, { signal: this.#call.signal });
      else {
        this.retryAfterMs = Math.max(this.retryAfterMs ?? 0, reading.retryAfterMs ?? 0);
        return reading;
      }
    }
  }
}

function idOf({ source, since }: Wanted): string {
  return `${source.key}@${since?.version}/${since?.etag}`;
}

// Only the version goes into the job's history.
function brief(reading: TableReading | undefined): TableReading {
  return reading && 'cursor' in reading
    ? { cursor: reading.cursor, changed: true, now: reading.now }
    : { unknown: '', transient: false };
}

async function viewsInOneLake(
  fabric: FabricClient,
  step: DerivedStep,
  views: View[],
  call: CallOptions,
): Promise<Set<string> | undefined> {
  if (views.length === 0) return undefined;
  try {
    return await existingTables(
      fabric,
      step.item,
      views.map(({ name }) => name),
      call,
    );
  } catch (error) {
    if (!(error instanceof FabricError)) throw error;
    // A lakehouse that this identity may not list can still have sources that it may read.
    if (error.kind === 'refused') return undefined;
    if (error.kind !== 'paced') throw error;
    await sleep(error.retryAfterMs, undefined, { signal: call.signal });
    return viewsInOneLake(fabric, step, views, call);
  }
}
