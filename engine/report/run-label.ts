import { shellWord } from '../text/text.js';
import { SCHEDULED_SUFFIX } from '../wire-names.js';
import type { RunReport, RunStatus } from './report.js';

export interface RunKey {
  workflowId: string;
  runId: string;
}

/** What a run says it is, in its memo. Runs are found and listed by this, however they were started. */
export interface RunLabel {
  chain: string;
  target?: string;
  at: string;
  status: RunStatus;
  dryRun?: boolean;
  /** `select` or `exclude` left steps out. */
  partial?: boolean;
  /** The input held the chain itself, so a rerun does not see a file's edits. */
  inlineChain?: boolean;
  /** The input was refused, so `chain` and `target` are only what it asked for. */
  refused?: boolean;
  /** Temporal fired twice for one time of day, and this is the second start. No list of runs shows it. */
  repeatedStart?: boolean;
  rerun?: boolean;
  rerunOf?: RunKey;
  startedStep?: boolean;
  dueAt?: string;
  /** It fills in the past, so it is never late, and does not show how fresh the chain is. */
  backfill?: boolean;
  /** The last that it told people: of a problem, or that the chain has recovered. */
  alert?: 'sent' | 'recovered';
}

/** For Temporal's list, where `succeeded` is only for a run that has brought the whole chain up to date. */
export function kindOfSuccess({ reasonCode, steps }: RunReport, { partial }: Pick<RunLabel, 'partial'>): string {
  if (reasonCode === 'dryRun' || reasonCode === 'nothingToRedo') return reasonCode;
  if (Object.values(steps).some((step) => step.reasonCode === 'operatorSkipped')) return 'stepSkipped';
  return partial ? 'partial' : 'succeeded';
}

/** Names one run for good, in commands and in `rerunFrom`. Only a scheduled run has an id to itself. */
export function runReference({ workflowId, runId }: RunKey): string {
  return SCHEDULED_SUFFIX.test(workflowId) ? workflowId : `${workflowId}/${runId}`;
}

export function rerunCommand(reference: string): string {
  return `mlvchain rerun ${shellWord(reference)}`;
}
