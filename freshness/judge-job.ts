// A job against all of its gates, and against the verdicts that its item's record already has.

import type { Item } from '../engine/plan/item.js';
import type { Gate, QualityJudgement } from '../engine/plan/quality.js';
import { covers, meet } from '../engine/plan/view-sets.js';
import type { QualityEvidence } from '../fabric/sql/evidence.js';
import { breachesOf, repairAdvice } from './holds.js';
import { type Finding, findingsOf, judgeArrival, judgementOf, judgeView, viewOfKey } from './judge-quality.js';
import { gatedViews, type ItemRecord, isUnjudged, mergeRecords } from './record.js';
import { isAccepted, type Verdict } from './verdicts.js';

export interface GatedJob {
  item: Item;
  jobId: string;
  /** The step's selected views. */
  views?: string[];
  gates: Gate[];
  /** If not, there is no telling which views it reached, so no row is waited for. */
  completed: boolean;
}

/** The time from which rows must be read, so that no refresh since the last verdict goes unjudged, whoever ran it. */
export function unjudgedSince(
  { jobs = [], verdicts = {} }: ItemRecord,
  { gates, views }: GatedJob,
): string | undefined {
  const guarded = gatedViews({ gates, views });
  const judged = Object.entries(verdicts).filter(([view]) => meet([view], guarded));
  const times = [
    ...judged.map(([, { judgedThrough }]) => judgedThrough),
    ...jobs.filter(isUnjudged).map(({ job }) => job.startedAt),
  ];
  return times.filter((time) => time !== undefined).sort()[0];
}

export function judgeJob(
  job: GatedJob,
  evidence: QualityEvidence,
  record: ItemRecord,
): { judgement: QualityJudgement; entry: ItemRecord } {
  const holding = job.gates.filter(({ holds }) => holds);
  const guarded = gatedViews({ gates: holding, views: job.views });
  const learned = mergeRecords([
    ...holding.flatMap((gate) => verdictsOf(gate, within(gate, evidence), record)),
    ...deletedViews(job, evidence, record),
  ]);
  const after = mergeRecords([record, learned]);
  const own = job.gates
    .flatMap((gate) => findingsOf(gate.quality, within(gate, evidence)))
    .filter(({ view = '', at }) => at === undefined || !isAccepted(after.verdicts?.[view], at));
  const findings = [...(job.completed ? judgeArrival(evidence, job.views ?? []) : []), ...own];

  const found = own.flatMap(({ view }) => view ?? []);
  const breaches = holding.length > 0 ? breachesOf(after, guarded && [...guarded, ...found]) : [];
  const earlier = breaches
    .filter(({ view, at }) => !own.some((finding) => finding.view === view && finding.at === at))
    .map(
      ({ message, at, needsFull }): Finding => ({
        verdict: 'breached',
        text: `${message} That was its refresh of ${at}${needsFull ? ', and the rows are still missing' : ''}.`,
      }),
    );
  const judgement = judgementOf([...findings, ...earlier], evidence);
  if (breaches.length > 0) {
    judgement.breachedAt = breaches
      .map(({ at }) => at)
      .sort()
      .at(-1);
    judgement.message = `${judgement.message} ${repairAdvice(job.item, breaches)}`;
  }

  const hasVerdict = holding.length > 0 && findings.every(({ verdict }) => verdict === 'breached');
  const startedAt = record.jobs?.find((some) => some.job.id === job.jobId)?.at ?? 0;
  const settled = (record.jobs ?? []).filter(
    (some) => hasVerdict && isUnjudged(some) && some.at <= startedAt && covers(guarded, gatedViews(some)),
  );
  return { judgement, entry: { verdicts: learned.verdicts, jobs: settled.map((some) => ({ ...some, judged: true })) } };
}

function within({ views }: Gate, evidence: QualityEvidence): QualityEvidence {
  return { ...evidence, views: evidence.views.filter(({ view }) => meet([view], views)) };
}

function verdictsOf({ quality }: Gate, evidence: QualityEvidence, { verdicts = {} }: ItemRecord): ItemRecord[] {
  const found: [string, Verdict][] = [];
  const limitsDrops = (quality.maxDroppedPercent ?? quality.maxDroppedRows) !== undefined;
  for (const seen of evidence.views.filter(({ view }) => limitsDrops && view.split('.').length === 2)) {
    const { view, sources, recent = [] } = seen;
    const unjudged = recent.filter(({ refreshedAt }) => refreshedAt > (verdicts[view]?.judgedThrough ?? ''));
    for (const row of new Set([...sources, ...unjudged])) {
      const at = row.refreshedAt;
      // Without the notes on how the row relates to this job, which will not be the reader's.
      const alone = { view, refresh: row, sources: row.policy === 'none' ? [] : [row] };
      const [finding] = alone.sources.length > 0 ? judgeView(quality, alone, { startedAt: at, endedAt: at }) : [];
      const dropped = finding?.verdict === 'breached' ? { at, message: finding.text } : undefined;
      const counts = row.policy === 'none' ? undefined : { at, processed: row.rowsProcessed, dropped: row.rowsDropped };
      found.push([
        view,
        { judgedThrough: at, counts, dropped, rebuiltAt: !finding && row.policy === 'full' ? at : undefined },
      ]);
    }
  }
  for (const [written, columns] of Object.entries(quality.unique ?? {})) {
    const [finding] = findingsOf({ unique: { [written]: columns } }, evidence);
    const { name, dataAt, checkedAt } = viewOfKey(written, evidence);
    if (!finding || finding.verdict === 'breached')
      found.push([name, { key: { checkedAt, breach: finding && { at: dataAt, message: finding.text } } }]);
  }
  return found.map(([view, verdict]) => ({ verdicts: { [view]: verdict } }));
}

// A view that no longer exists could never be repaired, and would hold back every reader of its lakehouse.
function deletedViews({ completed }: GatedJob, { tables, job }: QualityEvidence, record: ItemRecord): ItemRecord[] {
  const gone = completed && tables ? breachesOf(record, undefined).filter(({ view }) => !tables.includes(view)) : [];
  return gone.map(({ view }) => ({
    verdicts: { [view]: { rebuiltAt: job.endedAt, key: { checkedAt: job.endedAt } } },
  }));
}
