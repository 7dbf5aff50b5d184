import { getExternalWorkflowHandle, setCurrentDetails, workflowInfo } from '@temporalio/workflow';
import { STAMP } from '../../engine/format.js';
import type { Item } from '../../engine/plan/item.js';
import type { Reason } from '../../engine/report/reasons.js';
import { reported } from '../../engine/report/reasons.js';
import type { StepProgress } from '../../engine/step/progress.js';
import { progressKey, statusFor } from '../../engine/step/progress.js';
import { label } from '../../engine/text/label.js';
import { code } from '../../engine/text/markdown.js';
import { cut, wellFormed } from '../../engine/text/text.js';
import * as replay from '../replay/index.js';
import { type StepSignal, stepSignal } from './messages.js';

const SIGNALS_FOR_THE_JOB = 5;

/** How a step reports to its run. It is plain data, handed on to the job and back. */
export interface Reporting {
  chain: { workflowId: string; runId: string };
  step: string;
  /** When the run started this try of the step, by which it knows the signals. */
  startedAt?: string;
  /** Progress signals left. Each adds to the chain's history, which 1,000 steps share. */
  budget: number;
  /** The `progressKey` of the last report. */
  last?: string;
  /** Attempts that have ended. */
  attempts: number;
}

/** Best effort, and only what has changed. */
export function reportProgress(
  reporting: Reporting,
  item: Item,
  given: Reason | undefined,
  job: Pick<StepProgress, 'jobId' | 'usualMs' | 'expectedEndAt'> = {},
): void {
  // A place in line changes often, and must leave signals for the job itself.
  const reason = given?.standing && reporting.budget <= SIGNALS_FOR_THE_JOB ? { code: given.code } : given;
  const key = progressKey(reason, job.jobId);
  if (key === replay.upgradeProgressKey(reporting.last)) return;
  reporting.last = key;
  const words = [statusFor(reason), reported(reason, item).reason, job.jobId && `job ${job.jobId}`];
  showDetails(reporting, words.filter(Boolean).join(': '));
  if (reporting.budget <= 0) return;
  reporting.budget -= 1;
  // The last signal stands until the step ends, so it must not say something that goes out of date.
  const shown: Reason | undefined =
    reporting.budget === 0 && statusFor(reason) === 'waiting' ? { code: 'progressLimit' } : reason;
  const attempts = reporting.attempts + (job.jobId ? 1 : 0);
  const progress = { ...job, status: statusFor(shown), ...reported(shown, item), attempts };
  void signalRun(reporting, { step: reporting.step, progress });
}

/** The page of a step or a job: how it stands, and the way to its run, where operators act. */
export function showDetails({ chain, step }: Reporting, text: string): void {
  const path = [workflowInfo().namespace, 'workflows', chain.workflowId].map(inPath).join('/');
  const run = `[${label(chain.workflowId)}](/namespaces/${path})`;
  setCurrentDetails(
    `${code(cut(text, 1000))}\n\nStep ${code(step)} of the run ${run}. Retry, skip or cancel it there.`,
  );
}

function inPath(part: string): string {
  return encodeURIComponent(wellFormed(part)).replaceAll('(', '%28').replaceAll(')', '%29');
}

export async function signalRun({ chain, startedAt }: Reporting, signal: StepSignal): Promise<void> {
  // A run that was reset has another run id.
  const run = getExternalWorkflowHandle(chain.workflowId, replay.isStepOf01({ startedAt }) ? chain.runId : undefined);
  // The chain may have been terminated, and its steps must still cancel their jobs.
  await Promise.allSettled([run.signal(stepSignal, { ...signal, startedAt }, STAMP)]);
}
