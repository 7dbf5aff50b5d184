// The first release kept a reason as text, which its open runs still pass on in a child's input and result.

import type { JobState } from '../job/job-state.js';
import type { Reason, ReasonCode } from '../report/reasons.js';
import { progressKey } from '../step/progress.js';
import { durationMs } from '../text/duration.js';

const PATTERNS: [RegExp, ReasonCode][] = [
  [/^Fabric asked to wait (?<wait>.+)/, 'retryAfter'],
  [/^throttled: (Fabric asked to wait (?<wait>.+))?/, 'throttled'],
  [/^the worker's calls/, 'rateLimited'],
  [/^Fabric cannot be asked \((?<errorCode>.*)\)/s, 'callFailed'],
  [/^a job of Fabric's own/, 'scheduledJob'],
  [/^someone else's/, 'otherJob'],
  [/^another step's job is/, 'otherStep'],
  [/^another step's job failed/, 'sharedJobFailed'],
  [/^the job list/, 'jobListOutdated'],
  [/^the start had no clear reply \((?<errorCode>.*)\)/s, 'startUnanswered'],
  [/^no job came/, 'startCreatedNoJob'],
  [/^in Fabric's queue/, 'fabricQueue'],
  [/^the job was cancelled/, 'checkingCancel'],
  [/^cancelling/, 'cancellingJob'],
  [/^Fabric dropped/, 'jobDropped'],
  [/^attempt (?<failed>\d+) of (?<of>\d+) failed \((?<errorCode>.*)\)/s, 'attemptFailed'],
];

function reasonIn(text: string): Reason | undefined {
  for (const [pattern, code] of PATTERNS) {
    const match = pattern.exec(text);
    if (!match) continue;
    const { wait, errorCode, failed, of } = match.groups ?? {};
    const attempt: Reason['attempt'] = failed ? [Number(failed), Number(of)] : undefined;
    return { code, waitMs: wait ? durationMs(wait) : undefined, errorCode, attempt };
  }
  return undefined;
}

export function upgradeJob({ reason, ...job }: JobState & { reason?: string }): JobState {
  return reason === undefined ? job : { ...job, waitingFor: reasonIn(reason) };
}

export function upgradeProgressKey(key = '[]'): string {
  const [, text, jobId]: [unknown, unknown, string | undefined] = JSON.parse(key);
  return typeof text === 'string' ? progressKey(reasonIn(text), jobId) : key;
}
