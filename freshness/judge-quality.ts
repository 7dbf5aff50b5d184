import type { QualityGate, QualityJudgement, ViewRefresh } from '../engine/plan/quality.js';
import { counted, cut, someOf } from '../engine/text/text.js';
import type { KeyEvidence, QualityEvidence, ViewEvidence } from '../fabric/sql/evidence.js';

interface Finding {
  verdict: Exclude<QualityJudgement['verdict'], 'passed'>;
  text: string;
}

const METRICS = 'dbo.sys_dq_metrics';
const MAX_REPORTED_VIEWS = 25;
const MAX_FINDINGS = 3;
// A breach is certain whatever else is missing, and a late row may yet be one, so waiting comes before giving up.
const GRAVEST_FIRST = ['breached', 'notSynced', 'unreadable'] as const;

/** Passes only on proof: whatever the gate asks about and the evidence does not show counts against it. */
export function judgeQuality(input: {
  gate: QualityGate;
  evidence: QualityEvidence;
  /** The step's selected views, as `schema.view`. */
  views?: readonly string[];
}): QualityJudgement {
  const { gate, evidence, views = [] } = input;
  const findings = [
    ...judgeSync(evidence, views),
    ...evidence.views.flatMap((view) => judgeView(gate, view, evidence.job)),
    ...Object.entries(gate.unique ?? {}).flatMap(([view, columns]) => judgeKey(view, columns, evidence.keys)),
  ];
  const refreshes = evidence.views
    .map(({ refresh }) => refresh)
    .sort((a, b) => (b.rowsDropped ?? 0) - (a.rowsDropped ?? 0))
    .slice(0, MAX_REPORTED_VIEWS);
  const verdict = GRAVEST_FIRST.find((kind) => findings.some((finding) => finding.verdict === kind));
  if (!verdict) return { verdict: 'passed', refreshes };
  const texts = findings.filter((finding) => finding.verdict === verdict).map(({ text }) => cut(text, 500));
  const rest = texts.length > MAX_FINDINGS ? [`And ${texts.length - MAX_FINDINGS} more.`] : [];
  return { verdict, message: [...texts.slice(0, MAX_FINDINGS), ...rest].join(' '), refreshes };
}

/** "7,825" */
export function grouped(count: number): string {
  return count.toLocaleString('en-US', { maximumFractionDigits: 20 });
}

/** Never above 100, even if Fabric leaves dropped rows out of those processed. */
export function droppedPercent(processed: number, dropped: number): number {
  return dropped === 0 ? 0 : (dropped * 100) / Math.max(processed, dropped);
}

/** Three digits, or as many as it takes not to look within `limit`. */
export function percentText(percent: number, limit = 0): string {
  const rounded = [3, 6, 9].map((digits) => Number(percent.toPrecision(digits))).find((near) => near > limit);
  return `${rounded ?? percent}%`;
}

/** "valid_droptime: 7,825, valid_fare: 12" */
export function violationsText({ violations }: ViewRefresh): string {
  return Object.entries(violations)
    .filter(([, rows]) => rows > 0)
    .map(([constraint, rows]) => `${constraint}: ${grouped(rows)}`)
    .join(', ');
}

function judgeSync({ views, awaited, job }: QualityEvidence, selected: readonly string[]): Finding[] {
  const written = new Set(views.flatMap(({ view }) => [view, view.replace(/^[^.]*\./, '')]));
  const unwritten = selected.map((view) => view.toLowerCase()).filter((view) => !written.has(view));
  const missing = [...new Set([...awaited, ...unwritten])];
  if (missing.length === 0 && views.some(({ view }) => view.split('.').length <= 2)) return [];
  const which = missing.length > 0 ? someOf(missing) : 'any view of this lakehouse';
  const text =
    `${METRICS} shows no row from this job (${job.startedAt} to ${job.endedAt}) for ${which}. ` +
    'The SQL endpoint may still be behind the lakehouse.';
  return [{ verdict: 'notSynced', text }];
}

function judgeView(gate: QualityGate, evidence: ViewEvidence, job: QualityEvidence['job']): Finding[] {
  if (gate.maxDroppedPercent === undefined && gate.maxDroppedRows === undefined) return [];
  const { view, refresh, sources, undated } = evidence;
  const unknown = (why: string): Finding => ({
    verdict: 'unreadable',
    text: `${METRICS} ${why}, so what ${view} dropped is unknown. A full refresh writes new counts.`,
  });
  const findings = sources.flatMap((source): Finding[] => {
    const { rowsProcessed: processed, rowsDropped: dropped, refreshedAt } = source;
    if (processed === null || dropped === null) return [unknown(`has no usable counts for ${refreshedAt}`)];
    const percent = droppedPercent(processed, dropped);
    const { maxDroppedPercent = Number.POSITIVE_INFINITY, maxDroppedRows = Number.POSITIVE_INFINITY } = gate;
    const limits = [
      ...(percent > maxDroppedPercent ? [`maxDroppedPercent ${maxDroppedPercent}`] : []),
      ...(dropped > maxDroppedRows ? [`maxDroppedRows ${maxDroppedRows}`] : []),
    ];
    if (limits.length === 0) return [];
    const share = percentText(percent, percent > maxDroppedPercent ? maxDroppedPercent : 0);
    const constraints = violationsText(source);
    const sentences = [
      `${view} dropped ${grouped(dropped)} of ${grouped(processed)} rows (${share}), over ${limits.join(' and ')}.`,
      constraints && `Violations: ${constraints}.`,
      refreshedAt < job.startedAt && `That was its refresh of ${refreshedAt}; this job processed no rows for it.`,
      refreshedAt > refresh.refreshedAt && `That was a later refresh, at ${refreshedAt}.`,
    ];
    return [{ verdict: 'breached', text: sentences.filter(Boolean).join(' ') }];
  });
  if (undated) findings.push(unknown('has a row without a usable time'));
  if (sources.length === 0) findings.push(unknown('shows no refresh that processed rows'));
  return findings;
}

function judgeKey(view: string, columns: readonly string[], keys: readonly KeyEvidence[]): Finding[] {
  const subject = `The key (${columns.join(', ')}) of ${view}`;
  const key = keys.find((key) => key.view === view && JSON.stringify(key.columns) === JSON.stringify(columns));
  if (!key) return [{ verdict: 'unreadable', text: `${subject} was not checked.` }];
  if ('problem' in key) return [{ verdict: 'unreadable', text: `${subject} cannot be checked. ${key.problem}` }];
  const { duplicateKeys, duplicateRows, nullRows } = key;
  const faults = [
    ...(duplicateKeys > 0 ? [`${counted(duplicateKeys, 'duplicate value')} in ${counted(duplicateRows, 'row')}`] : []),
    ...(nullRows > 0 ? [`a null in ${counted(nullRows, 'row')}`] : []),
  ];
  return faults.length === 0 ? [] : [{ verdict: 'breached', text: `${subject} has ${faults.join(' and ')}.` }];
}
