import { activityInfo, getClient } from '@temporalio/activity';
import { ApplicationFailure, type Client, TerminatedFailure, WorkflowFailedError } from '@temporalio/client';
import { z } from 'zod';
import type { JobSnapshot } from '../engine/job/job-state.js';
import type { RunKey } from '../engine/report/run-label.js';
import { Memo, Query, Signal } from '../engine/wire-names.js';
import { describeIfFound, unlessNotFound } from '../runs/listed-run.js';
import { childrenOf, isOwned, isSame } from '../runs/parents.js';
import { runBeforeReset } from '../runs/successive-runs.js';

export interface OwnershipRequest {
  hasOwner: boolean;
  /** Set on the first check after a reset: the run that the workflow last knew itself to be. */
  resetFrom?: string;
  /** Also check that its children are still there. */
  children: boolean;
  strays: RunKey[];
}

export interface OwnershipCheck {
  runId: string;
  owned: boolean;
  /** The run that the reset terminated. */
  predecessor?: string;
  /** The predecessor's children that this run does not wait for, and that are still open. */
  strays: RunKey[];
  /** The workflow ids of strays that have ended with a job that was not seen to. */
  unconfirmed: string[];
  /** The first run ids of children that it waits for, and that are no longer open. */
  missingChildren: string[];
}

export interface OwnershipActivities {
  mlvchainCheckOwnership(request: OwnershipRequest): Promise<OwnershipCheck>;
  mlvchainReadJobState(workflowId: string, runId?: string): Promise<JobSnapshot>;
}

const jobEnd = z.object({ outcome: z.object({ unconfirmed: z.literal(true) }) });
const unconfirmedEnd = z.union([jobEnd, jobEnd.shape.outcome]);

export function ownershipActivities(): OwnershipActivities {
  return {
    async mlvchainCheckOwnership({ hasOwner, resetFrom, children, strays }) {
      const client = getClient();
      const { workflowId = '', runId } = activityInfo().workflowExecution ?? {};
      const self = await client.workflow.getHandle(workflowId, runId).describe();
      const before = resetFrom === undefined ? undefined : await runBeforeReset(client, self, resetFrom);
      const predecessor = before?.endedByReset ? before.run : undefined;
      const kept = childrenOf(self);
      const leftBehind = childrenOf(predecessor).filter((child) => !kept.some(({ runId }) => runId === child.runId));
      if (resetFrom !== undefined) {
        const hasOurParent = hasOwner || self.memo?.[Memo.backfill] !== undefined;
        const parents = hasOurParent ? [self.parentExecution, predecessor?.parentExecution] : [];
        await askToRecheck(client, [...parents, ...kept, ...leftBehind]);
      }
      const { open, closed } = await sortByOpen(client, [...strays, ...leftBehind]);
      const unconfirmed = await Promise.all(closed.map((stray) => endedUnconfirmed(client, stray)));
      return {
        runId: self.runId,
        owned: !hasOwner || (await isOwned(client, self)),
        predecessor: predecessor?.runId,
        strays: open,
        unconfirmed: closed.filter((_, index) => unconfirmed[index]).map((stray) => stray.workflowId),
        missingChildren: children ? (await sortByOpen(client, kept)).closed.map((child) => child.runId) : [],
      };
    },

    mlvchainReadJobState: (workflowId, runId) =>
      getClient().workflow.getHandle(workflowId, runId).query(Query.jobState),
  };
}

async function sortByOpen(client: Client, children: RunKey[]): Promise<{ open: RunKey[]; closed: RunKey[] }> {
  const sorted: { open: RunKey[]; closed: RunKey[] } = { open: [], closed: [] };
  for (const child of children) {
    const current = await describeIfFound(client, child.workflowId);
    sorted[current && !current.closeTime && isSame(current, child) ? 'open' : 'closed'].push(child);
  }
  return sorted;
}

async function askToRecheck(client: Client, workflows: ({ workflowId?: string | null } | undefined)[]): Promise<void> {
  for (const workflowId of new Set(workflows.map((workflow) => workflow?.workflowId))) {
    if (workflowId) await client.workflow.getHandle(workflowId).signal(Signal.recheck).catch(unlessNotFound);
  }
}

async function endedUnconfirmed(client: Client, { workflowId, runId }: RunKey): Promise<boolean> {
  const error = await client.workflow
    .getHandle(workflowId, runId)
    .result()
    .catch((thrown: unknown) => thrown);
  if (!(error instanceof WorkflowFailedError)) return false;
  const { cause } = error;
  if (cause instanceof ApplicationFailure) return unconfirmedEnd.safeParse(cause.details?.[0]).success;
  return cause instanceof TerminatedFailure;
}
