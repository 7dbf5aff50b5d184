import type { Client } from '@temporalio/client';
import { z } from 'zod';
import { lagsOf } from '../chain/lags.js';
import { runName } from '../engine/report/report.js';
import { someOf } from '../engine/text/text.js';
import type { WatchReport } from '../engine/watch/watch-report.js';
import { Memo, Query, Signal, WorkflowType, watchWorkflowId } from '../engine/wire-names.js';
import { describeRun, openOn } from '../runs/listed-run.js';
import * as replay from '../runs/replay/old-watches.js';
import { isPruned, type ScheduleChange, type ScheduledChain } from './schedules.js';

export interface OpenWatch {
  workflowId: string;
  chain: string;
  target?: string;
}

const watchMemo = z.object({ chain: z.string(), target: z.string().optional() });

const watchReportSchema: z.ZodType<WatchReport> = z.looseObject({
  ...watchMemo.shape,
  status: z.enum(['unknown', 'current', 'behind', 'running', 'paused']),
  lagMs: z.number().optional(),
  steps: z.array(z.string()),
  problems: z.array(z.string()),
});

export async function openWatches(client: Client, taskQueue: string): Promise<OpenWatch[]> {
  const watches: OpenWatch[] = [];
  for await (const { workflowId, memo } of client.workflow.list({ query: openOn(taskQueue, WorkflowType.watch) })) {
    const name = watchMemo.safeParse(memo?.[Memo.scheduleOwner]).data;
    if (name && !watches.some((watch) => watch.workflowId === workflowId)) watches.push({ workflowId, ...name });
  }
  return watches;
}

/** It takes a worker. */
export async function watchStatus(client: Client, workflowId: string): Promise<WatchReport> {
  return watchReportSchema.parse(await client.workflow.getHandle(workflowId).query(Query.status));
}

/** What it would take for the watches to match these chains. A watch reads its chain itself, so one that is kept is only woken. */
export async function planWatches(
  client: Client,
  taskQueue: string,
  chains: readonly ScheduledChain[],
  complete?: { target?: string },
): Promise<ScheduleChange[]> {
  const wanted = new Map(
    chains.map(({ chain, target }) => [watchWorkflowId(taskQueue, chain.name, target), { chain, target }]),
  );
  const names = new Set(chains.map(({ chain }) => chain.name));
  const others = complete
    ? (await openWatches(client, taskQueue)).filter(
        (watch) => !wanted.has(watch.workflowId) && isPruned(watch, complete, names.has(watch.chain)),
      )
    : [];
  const changes: ScheduleChange[] = [];
  for (const scheduleId of [...wanted.keys(), ...others.map(({ workflowId }) => workflowId)]) {
    const { chain, target } = wanted.get(scheduleId) ?? {};
    const open = (await describeRun(client, scheduleId))?.open;
    const lags = chain ? lagsOf(chain) : [];
    const what = chain && runName({ chain: chain.name, target });
    const to =
      lags.length > 1
        ? `keeps the outputs of ${what} within ${someOf(lags, 5)} of their sources`
        : lags[0] && `keeps ${what} within ${lags[0]} of its sources`;
    if (chain && to) {
      const name = { chain: chain.name, target };
      const options = {
        workflowId: scheduleId,
        taskQueue,
        args: [name],
        memo: { [Memo.scheduleOwner]: name },
        signal: Signal.recheck,
      };
      const start = async (): Promise<void> => {
        if (open) await replay.replaceIfOld(client, scheduleId);
        await client.workflow.signalWithStart(WorkflowType.watch, options);
      };
      changes.push({
        scheduleId,
        action: open ? 'keep' : 'create',
        from: open ? to : undefined,
        to,
        paused: false,
        apply: start,
      });
    } else if (open) {
      // Unlike a cancel, this needs no worker. A run that the watch has started goes on.
      const remove = async (): Promise<void> =>
        void (await client.workflow.getHandle(scheduleId).terminate('Removed by mlvchain apply'));
      changes.push({ scheduleId, action: 'remove', from: 'a watch', paused: false, apply: remove });
    }
  }
  return changes;
}
