// Reads all that "mlvchain freshness" and the status page show.

import pMap from 'p-map';
import { formatTime, isoTime, WEEK_MS } from '../../engine/text/duration.js';
import { shellWord } from '../../engine/text/text.js';
import { alertsWorkflowId, jobQueueId, Query, recordId } from '../../engine/wire-names.js';
import type { CallOptions, FabricClient } from '../../fabric/index.js';
import { dataConcerns } from '../../freshness/overview/data-concerns.js';
import { jobTimeOf, type OwnedItem } from '../../freshness/overview/job-time.js';
import { type Concern, type Entry, type Overview, worstFirst } from '../../freshness/overview/overview.js';
import { acrossChains } from '../../freshness/overview/relations.js';
import { type ChainSight, entriesOf } from '../../freshness/overview/rows.js';
import { least } from '../../freshness/watch/outputs.js';
import { knownViews } from '../../planning/known-views.js';
import { NAMES_MS } from '../../planning/read-standings.js';
import { SharedCalls } from '../../planning/shared-calls.js';
import { readQueue } from '../../runs/queues.js';
import type { Records } from '../../runs/records.js';
import { UiLinks } from '../../runs/ui-links.js';
import { recentWorkers } from '../../runs/workers.js';
import { listSchedules } from '../schedule-list.js';
import { openWatches } from '../watches.js';
import { Asking } from './asking.js';
import { type ChainReading, readChain } from './read-chain.js';
import { listedRuns, runConcerns } from './run-concerns.js';
import { type ChainChoice, workerChains } from './worker-chains.js';

export interface FreshnessOptions extends ChainChoice {
  /** To look up names, and to read the sources in OneLake. */
  fabric: FabricClient;
  /** The address of Temporal's UI. Without it, most links are null. */
  uiUrl?: string;
  /** @internal The server is the embedded one, so commands need --local. */
  local?: boolean;
  /** @internal Whether a worker runs, where Temporal's word would count one that only answers queries. */
  workerRuns?: boolean;
  /** @internal */
  call?: CallOptions;
  /** @internal Answers to keep from one reading to the next. */
  calls?: SharedCalls;
}

const CHAINS_AT_ONCE = { concurrency: 4 };

export async function readOverview(records: Records, options: FreshnessOptions): Promise<Overview> {
  const { client, taskQueue } = records;
  const { fabric, call = {}, calls = new SharedCalls() } = options;
  const startedAt = Date.now();
  const links = new UiLinks(options.uiUrl, client.options.namespace);
  const asking = new Asking(
    records,
    links,
    options.workerRuns !== undefined || (await recentWorkers(records)).length > 0,
  );
  const [schedules, watches, listed, undelivered = [], queue] = await Promise.all([
    listSchedules(client, taskQueue).catch(() => undefined),
    openWatches(client, taskQueue).catch(() => undefined),
    listedRuns(asking),
    asking.query(() => client.workflow.getHandle(alertsWorkflowId(taskQueue)).query<string[]>(Query.undelivered)),
    asking.query(() => readQueue(records, jobQueueId(taskQueue)), true),
  ]);
  const known = knownViews(records, 'command');
  const { parsed, broken } = await workerChains(
    options,
    [...(schedules ?? []), ...(watches ?? [])],
    // With no worker the record may not answer, and the rest is still worth showing.
    (document, defined) => known(document, defined).catch(() => new Set()),
  );
  const doctor = `mlvchain doctor${typeof options.chains === 'string' ? ` ${shellWord(options.chains)}` : ''}`;
  const readings = await pMap(
    parsed,
    // Chains share what has been read since this reading began.
    (chain) =>
      readChain(
        asking,
        { ...records, fabric, call, sharing: { calls, since: startedAt, namesSince: startedAt - NAMES_MS } },
        chain,
        { doctor, local: options.local },
      ),
    CHAINS_AT_ONCE,
  );
  const sights = withNames(readings);
  const ofRuns = await pMap(
    sights,
    ({ reading, sight }) => runConcerns(asking, reading, sight, listed),
    CHAINS_AT_ONCE,
  );

  const queueLink = links.workflow({ workflowId: jobQueueId(taskQueue) });
  const attention: Concern[] = [
    ...((options.workerRuns ?? asking.hasWorker)
      ? []
      : [
          {
            reason: `No worker is running on the task queue ${taskQueue}, so nothing is refreshed.`,
            command: 'mlvchain worker',
            link: links.taskQueue(taskQueue),
          },
        ]),
    ...(queue?.window?.open
      ? [
          {
            reason: `A maintenance window has been open since ${formatTime(queue.window.since)}.`,
            command: 'mlvchain resume --all',
            link: queueLink,
          },
        ]
      : []),
    ...(schedules && watches
      ? []
      : [
          {
            reason: "Temporal's list does not answer, so a target that was applied may be missing here.",
            command: doctor,
            link: null,
          },
        ]),
    ...broken,
    ...dataConcerns(
      sights.map(({ sight }) => sight),
      (itemId) => links.workflow({ workflowId: recordId(taskQueue, itemId) }),
      doctor,
    ),
    ...ofRuns.flat(),
    ...(queue?.holders ?? [])
      .filter(({ abandonedAt }) => abandonedAt !== undefined)
      .map(({ name }) => ({
        reason: `The job of ${name} was not seen to end, and keeps its locks. Check in Fabric, and cancel it there.`,
        command: 'mlvchain queue',
        link: queueLink,
      })),
    ...readings.flatMap((reading) => reading.attention),
    ...undelivered.map((reason) => ({
      reason,
      command: 'mlvchain doctor --send-test-alert',
      link: links.workflow({ workflowId: alertsWorkflowId(taskQueue) }),
    })),
  ];
  return {
    checkedAt: isoTime(startedAt),
    entries: acrossChains(merged(sights.flatMap(({ sight }) => entriesOf(sight)))),
    attention: attention.map((one) =>
      options.local && !one.command.includes(' validate ') ? { ...one, command: `${one.command} --local` } : one,
    ),
    jobTime: jobTimeOf(ownedItems(readings), startedAt - WEEK_MS),
    incomplete: !schedules || !watches || readings.some(({ incomplete }) => incomplete),
  };
}

/** A view has its workspace in front only where two lakehouses share a name, and a step its target only if it has several. */
function withNames(readings: readonly ChainReading[]): { reading: ChainReading; sight: ChainSight }[] {
  const ids = new Map<string, Set<string>>();
  for (const { standing } of readings.flatMap(({ sight }) => (sight.problem ? [] : [...sight.needs.values()]))) {
    const { name, itemId, kind } = standing.node.item;
    if (kind === 'lakehouse') ids.set(name, (ids.get(name) ?? new Set<string>()).add(itemId));
  }
  return readings.map((reading) => {
    const { chain, sight } = reading;
    const title = readings.filter((other) => other.chain.name === chain.name).length > 1 ? sight.chain : chain.name;
    const nameOf: ChainSight['nameOf'] = ({ item, step }, view) =>
      view === undefined
        ? `${title}/${step}`
        : `${(ids.get(item.name)?.size ?? 0) > 1 ? `${item.workspace}.` : ''}${item.name}.${view}`;
    return { reading, sight: { ...sight, nameOf } };
  });
}

/** A view that several chains refresh is one row: the worst that any of them finds, with the tightest lag. */
function merged(entries: readonly Entry[]): Entry[] {
  const byName = new Map<string, Entry>();
  // A chain that names no sources for it knows nothing against one that does.
  const isBlind = ({ row }: Entry): number => Number(row.state === 'unknown' && row.lagSeconds === null);
  for (const entry of entries.toSorted((a, b) => isBlind(a) - isBlind(b) || worstFirst(a, b))) {
    const known = byName.get(entry.row.name) ?? entry;
    const [one, other] = [known.row, entry.row];
    const row = {
      ...one,
      targetLagSeconds: least([one.targetLagSeconds ?? undefined, other.targetLagSeconds ?? undefined]) ?? null,
      owner: one.owner ?? other.owner,
      nextRefreshAt: [one.nextRefreshAt, other.nextRefreshAt].filter(Boolean).sort()[0] ?? null,
    };
    byName.set(row.name, {
      ...known,
      row,
      chains: [...new Set([...known.chains, ...entry.chains])],
      above: [...new Set([...known.above, ...entry.above])],
    });
  }
  return [...byName.values()];
}

function ownedItems(readings: readonly ChainReading[]): OwnedItem[] {
  const items = new Map<string, OwnedItem & { owners: Map<string, string | undefined> }>();
  for (const { needs, records } of readings.map(({ sight }) => sight)) {
    for (const { node } of [...needs.values()].map(({ standing }) => standing).filter(({ node }) => node.view)) {
      const { itemId, name } = node.item;
      const item = items.get(itemId) ?? { name, record: records.get(itemId) ?? {}, owners: new Map() };
      items.set(itemId, item);
      for (const view of node.work ? (node.work.views ?? ['*']) : [node.view?.name ?? ''])
        item.owners.set(view, item.owners.get(view) ?? node.owner);
    }
  }
  return [...items.values()];
}
