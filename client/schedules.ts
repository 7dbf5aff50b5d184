import { randomUUID } from 'node:crypto';
import {
  type Client,
  isGrpcServiceError,
  type ScheduleDescription,
  ScheduleNotFoundError,
  type ScheduleOptions,
} from '@temporalio/client';
import { z } from 'zod';
import { nextStarts, type Schedule } from '../chain/schedule-times.js';
import type { Chain } from '../engine/plan/chain.js';
import { invalid } from '../engine/plan/invalid-chain.js';
import { chainWorkflowId, Memo, WorkflowType } from '../engine/wire-names.js';
import { cronIn, missesStarts, specOf } from '../planning/schedule-spec.js';
import { waitingStarts, withRecord } from '../planning/waiting-starts.js';
import { isSameName } from '../runs/which-run.js';

export interface ScheduledChain {
  chain: Pick<Chain, 'name' | 'schedule' | 'overlap' | 'targetLag' | 'dueBy' | 'usesRunTime' | 'inheritsTarget'> &
    Partial<Pick<Chain, 'steps'>>;
  target?: string;
}

export interface ScheduleChange {
  scheduleId: string;
  action: 'create' | 'update' | 'keep' | 'remove';
  /** The schedule in words, as it is and as it will be. */
  from?: string;
  to?: string;
  /** The next three starts of a schedule that is to stay, and its time zone. */
  nextStarts?: string[];
  timeZone?: string;
  paused: boolean;
  apply(): Promise<void>;
}

/** What a schedule id should hold. Without `schedule`, nothing. */
interface Claim {
  target?: string;
  schedule?: Schedule;
  options?: ScheduleOptions;
}

// Temporal's default of a year would replay every run that an outage had missed.
const CATCH_UP_MS = 3_600_000;

// Unless each run has a date of its own to load.
const DATED_CATCH_UP_MS = 365 * 86_400_000;
const CATCH_UP_WORDS: Record<number, string> = { [CATCH_UP_MS]: '', [DATED_CATCH_UP_MS]: ', makes up missed starts' };
const INVALID_ARGUMENT = 3;

const OVERLAP_WORDS: Record<string, string> = {
  BUFFER_ONE: 'starts that come while its run is open fold into one more run',
  BUFFER_ALL: 'starts that come while its run is open each get their own run, in order',
  ALLOW_ALL: "every start makes a run, which follows the chain's overlap",
};

export const ownerSchema = z.object({ taskQueue: z.string(), target: z.string().optional() });

export async function planSchedules(
  client: Client,
  taskQueue: string,
  chains: readonly ScheduledChain[],
  complete?: { target?: string },
): Promise<ScheduleChange[]> {
  const wanted = new Map<string, Claim>();
  for (const scheduled of chains) {
    const id = chainWorkflowId(scheduled.chain.name, scheduled.target);
    if (wanted.has(id)) throw invalid(`Two chains would have the schedule "${id}". Rename one.`);
    wanted.set(id, {
      target: scheduled.target,
      schedule: scheduled.chain.schedule,
      options: scheduleOf(id, taskQueue, scheduled),
    });
  }
  if (complete) {
    const plainIds = new Set(chains.map(({ chain }) => chainWorkflowId(chain.name)));
    for await (const { scheduleId, memo } of client.schedule.list()) {
      const owner = ownerSchema.safeParse(memo?.[Memo.scheduleOwner]).data;
      if (owner?.taskQueue !== taskQueue || wanted.has(scheduleId)) continue;
      if (isPruned(owner, complete, plainIds.has(scheduleId))) wanted.set(scheduleId, { target: owner.target });
    }
  }
  const changes = await Promise.all([...wanted].map(([id, claim]) => changeFor(client, taskQueue, id, claim)));
  return changes.filter((change) => change !== undefined);
}

/**
 * Whether a schedule or watch that no chain asks for goes when this target is pruned. One without a target serves every
 * target, so it also goes when its chain's file does.
 */
export function isPruned(owner: { target?: string }, pruned: { target?: string }, chainExists: boolean): boolean {
  return isSameName(owner.target, pruned.target) || (owner.target === undefined && !chainExists);
}

async function changeFor(
  client: Client,
  taskQueue: string,
  scheduleId: string,
  { target, schedule, options: wanted }: Claim,
): Promise<ScheduleChange | undefined> {
  const handle = client.schedule.getHandle(scheduleId);
  const current = await handle.describe().catch((error: unknown) => {
    if (!(error instanceof ScheduleNotFoundError)) throw error;
  });
  const now = Date.now();
  const to = wanted && inWords(wanted, `"${schedule?.cron}"`);
  const next = schedule && { nextStarts: nextStarts(schedule, now), timeZone: schedule.timeZone };
  if (wanted && !current) await checkSpec(client, wanted);
  if (!current) {
    return (
      wanted && {
        scheduleId,
        action: 'create',
        to,
        ...next,
        paused: false,
        apply: async () => void (await client.schedule.create(wanted)),
      }
    );
  }
  const owner = ownerSchema.safeParse(current.memo?.[Memo.scheduleOwner]).data;
  // One id under two targets is two chains, such as `sales-prod` and `sales` on `prod`.
  if (owner?.taskQueue !== taskQueue || owner.target !== target) {
    if (!wanted) return undefined;
    if (owner && owner.taskQueue !== taskQueue) {
      const fix = 'Rename the chain or, if it has moved from there, delete that schedule';
      throw invalid(`The schedule "${scheduleId}" belongs to the task queue "${owner.taskQueue}". ${fix}.`);
    }
    const cause =
      owner?.taskQueue === taskQueue
        ? 'belongs to another chain, whose name and target spell the same id'
        : 'was not made by mlvchain for this task queue';
    throw invalid(`The schedule "${scheduleId}" ${cause}. Delete it, or rename the chain.`);
  }
  const words = inWords(current, cronIn(current, wanted?.spec));
  const misses = schedule && words === to && missesStarts(current, schedule, now);
  const from = misses ? `${words}, but misses starts when the clocks change` : words;
  const facts = { scheduleId, from, to, ...next, paused: current.state.paused };
  if (!wanted) return { ...facts, action: 'remove', apply: () => handle.delete() };
  if (from === to) return { ...facts, action: 'keep', apply: async () => {} };
  await checkSpec(client, wanted);
  return { ...facts, action: 'update', apply: () => update(client, wanted) };
}

// The state is kept, so a paused schedule stays paused. Only the old spec can say which starts wait.
async function update(client: Client, { scheduleId, spec, action, policies }: ScheduleOptions): Promise<void> {
  const handle = client.schedule.getHandle(scheduleId);
  const { held, dropped, pausedAt } = await waitingStarts(client, await handle.describe());
  const record = { starts: [...dropped, ...held], pausedAt };
  await handle.update(({ state }) => withRecord({ spec, action, policies, state }, record));
}

// The server has its own list of time zones, and its own limits. It has no dry run, but it checks an update before it
// looks for the schedule, so one for an id that nothing has changes nothing.
async function checkSpec(client: Client, { scheduleId, spec }: ScheduleOptions): Promise<void> {
  await client.workflowService
    .updateSchedule({
      namespace: client.options.namespace,
      scheduleId: `mlvchain-check-${randomUUID()}`,
      requestId: randomUUID(),
      schedule: { spec: { cronString: spec.cronExpressions, timezoneName: spec.timezone } },
    })
    .catch((error: unknown) => {
      if (!isGrpcServiceError(error) || error.code !== INVALID_ARGUMENT) return;
      throw invalid(`Temporal refuses the schedule "${scheduleId}": ${error.details}. Correct the chain's schedule.`);
    });
}

function scheduleOf(id: string, taskQueue: string, { chain, target }: ScheduledChain): ScheduleOptions | undefined {
  if (!chain.schedule) return undefined;
  return {
    scheduleId: id,
    spec: specOf(chain.schedule, Date.now()),
    action: {
      type: 'startWorkflow',
      workflowType: WorkflowType.chain,
      workflowId: id,
      taskQueue,
      args: [target === undefined ? chain.name : { chain: chain.name, target }],
      memo: { [Memo.chain]: chain.name },
    },
    policies: policiesOf(chain),
    memo: { [Memo.scheduleOwner]: { taskQueue, target } },
  };
}

// The run applies `overlap` itself. Under `wait`, one buffered start does the work of any number of queued runs, unless
// they would differ by their time.
function policiesOf({ overlap, usesRunTime }: ScheduledChain['chain']): ScheduleOptions['policies'] {
  const buffer = usesRunTime ? 'BUFFER_ALL' : 'BUFFER_ONE';
  const catchupWindow = usesRunTime ? DATED_CATCH_UP_MS : CATCH_UP_MS;
  return { overlap: overlap === 'wait' ? buffer : 'ALLOW_ALL', catchupWindow };
}

/** Whether this is the schedule of a chain that uses the run's time. */
export function losesNoDate({ policies }: ScheduleDescription): boolean {
  return policies.catchupWindow === DATED_CATCH_UP_MS;
}

function inWords({ spec, action, policies }: ScheduleOptions | ScheduleDescription, cron: string): string {
  const input = JSON.stringify(action.args?.[0]);
  const catchUp = CATCH_UP_WORDS[Number(policies?.catchupWindow)] ?? ', catch-up window changed';
  return `${cron} in ${spec.timezone} starts ${input} on ${action.taskQueue} (${OVERLAP_WORDS[policies?.overlap ?? ''] ?? `Temporal's overlap policy is ${policies?.overlap}`}${catchUp})`;
}
