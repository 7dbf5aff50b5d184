// Which chain a listed run belongs to, and which runs speak for a chain.

import { sameNames } from '../engine/plan/names.js';
import { isOpen } from '../engine/report/report.js';
import { chainWorkflowId, manualWorkflowId, SCHEDULED_SUFFIX } from '../engine/wire-names.js';
import type { ListedRun } from './listed-run.js';

/** The target of a run of this chain: null if its record does not say. Undefined for any other run. */
export function targetIfOf(
  run: ListedRun,
  chain: string,
  knownTargets: string[],
): { target?: string | null } | undefined {
  const { label, memoChain } = run;
  if (label) {
    if (!isSameName(label.chain, chain)) return undefined;
    return { target: label.target ?? (label.refused ? null : undefined) };
  }
  if (memoChain !== undefined && !isSameName(memoChain, chain)) return undefined;
  const id = run.workflowId.replace(SCHEDULED_SUFFIX, '');
  const plainId = chainWorkflowId(memoChain ?? chain);
  // Such a run may have left its target to the worker.
  if (id === plainId || id === manualWorkflowId(chain)) return { target: null };
  // The id of `sales` on `prod` is also that of `sales-prod`, so without the memo only a known target counts.
  const target = id.startsWith(`${plainId}-`) ? id.slice(plainId.length + 1).replace(/-manual$/, '') : undefined;
  if (target === undefined || /(^|-)dry-run$/.test(target)) return undefined;
  return memoChain !== undefined || knownTargets.some((known) => isSameName(known, target)) ? { target } : undefined;
}

/** For a list, which had better show one run too many of those that do not say whose they are. */
export function mayBeOf(run: ListedRun, chain: string): boolean {
  const unmarked = !run.label && run.memoChain === undefined;
  return (
    targetIfOf(run, chain, []) !== undefined ||
    (unmarked && run.workflowId.startsWith(`${chainWorkflowId(chain)}-`)) ||
    isSameName(run.memoChain, chain)
  );
}

/** Why a run does not show the state of its chain's data, if it does not. */
export function whyNotState(run: ListedRun): string | undefined {
  if (run.label?.dryRun) return 'was a dry run';
  if (run.status === 'skipped') return 'was skipped';
  if (isIdleRerun(run)) return 'was a rerun that started no step';
  if (run.label?.backfill) return 'was a backfill';
  return run.label?.partial ? 'ran only part of the chain' : undefined;
}

/** An open run that has started no step, and still may. */
export function hasYetToBegin({ open, label, status }: ListedRun): boolean {
  return open && !label?.startedStep && isOpen({ status });
}

/** A rerun that was refused, or had nothing to redo. */
export function isIdleRerun({ label, open }: ListedRun): boolean {
  return !open && label?.rerun === true && !label.startedStep;
}

export function latestFirst(runs: Iterable<ListedRun>): ListedRun[] {
  return [...runs].sort((a, b) => Number(b.startedAt) - Number(a.startedAt));
}

export function isSameName(one: string | undefined, other: string | undefined): boolean {
  return one === other || (one !== undefined && other !== undefined && sameNames(one, [other]).length > 0);
}
