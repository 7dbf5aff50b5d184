// Whatever is lost, unreadable or unknown means refresh: skipping a refresh that was needed is the worst mistake.

import * as replay from '../../replay/sources.js';
import type { Reason } from '../../report/reasons.js';
import { formatDuration, formatTime } from '../../text/duration.js';
import type { JobList } from '../job.js';
import type { Evidence, JobEnd, JobRecord, ReuseRules, Source, Versions } from './rules.js';
import { WHY_OFF } from './rules.js';

export interface ReuseDecision {
  reuse?: JobRecord;
  why: Reason;
  /** With a reuse: when the item's last job ended, which may be someone else's. */
  itemEndedAt?: string;
}

/** `list` is the item's job list, read after the evidence and with no job active. */
export function decideReuse(
  rules: ReuseRules,
  evidence: Evidence,
  list: Pick<JobList, 'after'>,
  now: number,
): ReuseDecision {
  const { last, laterFailure } = evidence;
  if (rules.off) return refresh(WHY_OFF[rules.off]);
  if (!last) return refresh('no earlier job is known');
  if (evidence.obstacle) return refresh(evidence.obstacle);
  if (!list.after?.listed) return refresh(`Fabric does not list the last job, ${last.job.id}`);
  if (list.after.inTheWay)
    return refresh(`job ${list.after.inTheWay} came after the last one, and may have changed the data`);
  if (laterFailure) return refresh('a later job on the item did not complete');

  const bySources = rules.sources && bySourceVersions(rules, rules.sources, evidence, last, now);
  const byAge = rules.freshForMs === undefined ? undefined : byFreshFor(rules.freshForMs, evidence, last, now);
  const reusing = [bySources, byAge].find((decision) => decision?.reuse);
  if (reusing) return { ...reusing, itemEndedAt: list.after.lastEndedAt };
  return bySources ?? byAge ?? refresh('freshFor does not apply to this run');
}

/** What a job that starts now will have seen, at least. */
export function versionsRead({ readings }: Evidence): Versions {
  return Object.fromEntries(
    Object.entries(readings).map(([key, reading]) => [key, 'cursor' in reading ? reading.cursor : null]),
  );
}

/** For the record: the time of the oldest commit that a job which starts now takes in. */
export function firstChangeIn({ readings }: Evidence): Record<string, number> | undefined {
  const times = Object.values(readings).flatMap((reading) => ('cursor' in reading && reading.firstChangeAt) || []);
  return times.length > 0 ? { '*': Math.min(...times) } : undefined;
}

function byFreshFor(freshForMs: number, { above }: Evidence, last: JobRecord, now: number): ReuseDecision {
  const ageMs = now - last.startedAt;
  if (ageMs > freshForMs) return refresh(`the last job started ${formatDuration(ageMs)} ago`);
  if (above && !beganAfter(last, above)) return refresh(newerAbove(above));
  return {
    reuse: last,
    why: { code: 'stillFresh', detail: `reused the job of ${formatTime(last.startedAt)}, which is within freshFor` },
  };
}

function bySourceVersions(
  rules: ReuseRules,
  sources: Source[],
  evidence: Evidence,
  last: JobRecord,
  now: number,
): ReuseDecision {
  const { versions } = last;
  if (!versions || (last.otherSources ?? replay.hasOtherSources(versions, sources))) {
    return refresh('the last job did not have this list of sources');
  }
  for (const { name, key } of sources) {
    const reading = evidence.readings[key];
    if (!reading || 'unknown' in reading) return refresh(reading?.unknown ?? `${name} was not read`);
    if (!versions[key]) return refresh(`${name} could not be read before the last job`);
    if (reading.changed) return { why: { code: 'sourceChanged', detail: `refreshed: ${name} changed` } };
  }
  if (now - last.startedAt > rules.maxAgeMs)
    return refresh(`the last job is older than the maxAge of ${formatDuration(rules.maxAgeMs)}`);
  const { unlisted } = evidence;
  if (unlisted && !beganAfter(last, unlisted))
    return refresh(`${newerAbove(unlisted)}${unlisted.newData ? '' : ', and no source lies in its lakehouse'}`);
  // The versions may have moved on over commits that changed nothing.
  const reuse = { ...last, versions: versionsRead(evidence) };
  return { reuse, why: { code: 'unchanged', detail: `unchanged since ${formatTime(last.startedAt)}` } };
}

function beganAfter({ job }: JobRecord, { endedAt }: JobEnd): boolean {
  return Date.parse(job.startedAt ?? '') > Date.parse(endedAt ?? '');
}

function newerAbove({ step, endedAt, newData }: JobEnd): string {
  if (newData) return `the table of "${step}" above it has changed since the last job`;
  return endedAt ? `"${step}" above it has a later job` : `it is not known when "${step}" above it last ran`;
}

function refresh(cause: string): ReuseDecision {
  return { why: { code: 'notReusable', detail: `refreshed: ${cause}` } };
}
