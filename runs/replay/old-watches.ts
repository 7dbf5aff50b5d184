// Today's code cannot replay a watch of 0.2.0, so each is replaced by a new one. Its history says how it stood.

import type { Client } from '@temporalio/client';
import { z } from 'zod';
import { upgradeWatch } from '../../engine/replay/watches.js';
import { Control, Memo, WorkflowType } from '../../engine/wire-names.js';
import { describeIfFound, openIds } from '../listed-run.js';
import { versionsSchema } from '../record-format.js';
import { argumentOf, decoded, type HistoryEvent, historyOf } from '../successive-runs.js';

const ACTIVITY = { chain: 'mlvchainReadWatchedChain', run: 'mlvchainReadWatchedRun' };

const chainSchema = z.object({ steps: z.record(z.string(), z.object({ fingerprint: z.string() })) });
const stepSchema = z.object({
  versions: versionsSchema.optional(),
  checkedAt: z.number(),
  changedAt: z.number().optional(),
});
const runEndSchema = z.object({
  status: z.string(),
  succeeded: z.record(z.string(), stepSchema.pick({ versions: true })),
});
const inputSchema = z.object({
  chain: z.string(),
  target: z.string().optional(),
  state: z
    .looseObject({
      chain: chainSchema.optional(),
      steps: z.record(z.string(), stepSchema),
      run: z.object({ workflowId: z.string(), runId: z.string(), startedAt: z.number() }).optional(),
      paused: z.boolean().optional(),
      pausedWithAll: z.boolean().optional(),
    })
    .optional(),
});

export type OldWatch = Required<Pick<z.output<typeof inputSchema>, 'chain' | 'state'>> & { target?: string };

/** Resolves with the ids of those that were replaced. */
export async function replaceOldWatches(client: Client, taskQueue: string): Promise<string[]> {
  const replaced: string[] = [];
  for (const workflowId of await openIds(client, taskQueue, WorkflowType.watch))
    if (await replaceIfOld(client, workflowId)) replaced.push(workflowId);
  return replaced;
}

export async function replaceIfOld(client: Client, workflowId: string): Promise<boolean> {
  const open = await describeIfFound(client, workflowId);
  const old = open?.status.name === 'RUNNING' ? await readOldWatch(client, workflowId, open.runId) : undefined;
  // Another worker may have been quicker.
  if (!open || !old || (await describeIfFound(client, workflowId))?.runId !== open.runId) return false;
  const { state, ...name } = old;
  await client.workflow.start(WorkflowType.watch, {
    workflowId,
    taskQueue: open.taskQueue,
    args: [{ ...name, state: upgradeWatch(state, open.runId) }],
    memo: { [Memo.scheduleOwner]: name },
    workflowIdConflictPolicy: 'TERMINATE_EXISTING',
  });
  return true;
}

/** Undefined for a watch of today's. */
export async function readOldWatch(client: Client, workflowId: string, runId: string): Promise<OldWatch | undefined> {
  return oldWatchIn(client, workflowId, (await historyOf(client, workflowId, runId)) ?? []);
}

export async function oldWatchIn(
  client: Client,
  workflowId: string,
  events: HistoryEvent[],
): Promise<OldWatch | undefined> {
  const scheduled = new Map(
    events.flatMap((event) =>
      event.activityTaskScheduledEventAttributes
        ? ([[`${event.eventId}`, event.activityTaskScheduledEventAttributes]] as const)
        : [],
    ),
  );
  const [first] = scheduled.values();
  if (first && first.activityType?.name !== ACTIVITY.chain) return undefined;
  const given = Object(await argumentOf(client, workflowId, events[0] ?? {}));
  // A worker of 0.2.0 took up a watch that had already been replaced, and failed on it. Its input still stands.
  if (first && given.state?.runs) return given;
  const input = inputSchema.safeParse(given).data;
  if (!input || !(first ?? input.state)) return undefined;
  const { state = { steps: {} }, ...name } = input;
  const read = (payloads: Parameters<typeof decoded>[2]): Promise<unknown> => decoded(client, workflowId, payloads);

  for (const event of events) {
    const control = controlIn(event);
    if (control) {
      const [paused, all] = [control.name === Control.pause, Object(await read(control.args)).all === true];
      const applies = paused !== Boolean(state.paused) && (paused || !all || state.pausedWithAll);
      if (applies) Object.assign(state, { paused, pausedWithAll: paused && all });
    }
    const child = event.childWorkflowExecutionStartedEventAttributes?.workflowExecution;
    if (child)
      state.run = {
        workflowId: child.workflowId ?? '',
        runId: child.runId ?? '',
        startedAt: Number(event.eventTime?.seconds) * 1000,
      };
    const done = event.activityTaskCompletedEventAttributes;
    const call = scheduled.get(`${done?.scheduledEventId}`);
    const activity = call?.activityType?.name;
    if (activity === ACTIVITY.chain)
      state.chain = chainSchema.safeParse(Object(await read(done?.result)).read).data ?? state.chain;
    const end = activity === ACTIVITY.run ? runEndSchema.safeParse(await read(done?.result)).data : undefined;
    if (!end || !state.run) continue;
    const { startedAt: checkedAt, ...run } = state.run;
    for (const [step, { versions = {} }] of Object.entries(end.succeeded)) state.steps[step] = { versions, checkedAt };
    Object.assign(state, { run: undefined, lastRun: { ...run, status: end.status } });
  }
  return { ...name, state };
}

function controlIn(event: HistoryEvent): { name: string; args: Parameters<typeof decoded>[2] } | undefined {
  const update = event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest?.input;
  const signal = event.workflowExecutionSignaledEventAttributes;
  const name = update?.name ?? signal?.signalName;
  return name === Control.pause || name === Control.resume ? { name, args: update?.args ?? signal?.input } : undefined;
}
