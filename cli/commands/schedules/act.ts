import { listSchedules, type ScheduleState } from '../../../client/schedule-list.js';
import { pauseSchedule, resumeSchedule } from '../../../client/schedule-pause.js';
import { openWatches, watchStatus } from '../../../client/watches.js';
import { suggestion } from '../../../engine/plan/names.js';
import { isOpen, type RunStatus, runName } from '../../../engine/report/report.js';
import { someOf } from '../../../engine/text/text.js';
import { Signal } from '../../../engine/wire-names.js';
import { isSameName } from '../../../runs/which-run.js';
import { CliError } from '../../exit.js';
import { variableOptions } from '../../flags/chain-flags.js';
import { print } from '../../render/output.js';
import { resumedLines } from '../../render/resumed-text.js';
import type { Temporal } from '../../temporal/connect.js';
import { sendUpdate } from '../../temporal/pause-starter.js';
import { withTemporal } from '../../temporal/with-temporal.js';
import { ensureQueryWorker } from '../../temporal/workers.js';
import type { ScheduleAction, ScheduleFlags } from './flags.js';

const DONE: Record<ScheduleAction, string> = { trigger: 'Triggered', pause: 'Paused', resume: 'Resumed' };

/** A chain that has both a schedule and a watch has it done to both. */
export function actOnSchedule(action: ScheduleAction, name: string, flags: ScheduleFlags): Promise<void> {
  return withTemporal(flags, async (temporal) => {
    const { client, chains, within } = temporal;
    const schedules = (await within(() => listSchedules(client, chains.taskQueue))).map((one) => ({
      ...one,
      id: one.scheduleId,
    }));
    const watches = (await within(() => openWatches(client, chains.taskQueue))).map((one) => ({
      ...one,
      id: one.workflowId,
    }));
    const all = [...schedules, ...watches];
    const meant = forChain(all, name, flags);
    if (meant.length === 0)
      throw new CliError(`"${name}" has no schedule or watch. ${suggestion(name, [...new Set(all.map(runName))])}`);
    for (const one of meant) {
      const notes = await ('scheduleId' in one ? onSchedule(temporal, action, one) : onWatch(temporal, action, one.id));
      print(`${DONE[action]} ${one.id}`, ...notes);
    }
  });
}

async function onSchedule(
  { client, within }: Temporal,
  action: ScheduleAction,
  { scheduleId, lastRun }: ScheduleState,
): Promise<string[]> {
  const command = `mlvchain schedules ${action}`;
  if (action === 'resume') return resumedLines(await within(() => resumeSchedule(client, scheduleId, command)));
  if (action === 'pause') return within(() => pauseSchedule(client, scheduleId, command)).then(() => []);
  const handle = client.schedule.getHandle(scheduleId);
  const { overlap } = (await within(() => handle.describe())).policies;
  // Without the schedule's own policy, a trigger would ignore an open run.
  await within(() => handle.trigger(overlap));
  return overlap !== 'ALLOW_ALL' && lastRun && isOpen(lastRun) ? [waitsFor(lastRun)] : [];
}

async function onWatch(temporal: Temporal, action: ScheduleAction, workflowId: string): Promise<string[]> {
  const { client, within } = temporal;
  await ensureQueryWorker(temporal);
  const before = action === 'trigger' ? await within(() => watchStatus(client, workflowId)) : undefined;
  await sendUpdate(temporal, workflowId, action === 'trigger' ? Signal.runNow : action);
  return before?.openRun ? [waitsFor(before.openRun)] : [];
}

function waitsFor({ workflowId, status = 'running' }: { workflowId: string; status?: RunStatus }): string {
  return `  It waits for ${workflowId}, which is ${status}.`;
}

function forChain<One extends { id: string; chain: string; target?: string }>(
  all: One[],
  name: string,
  flags: ScheduleFlags,
): One[] {
  const { target, defaultTarget } = variableOptions(flags);
  const named = all.filter(({ id, chain }) => id === name || isSameName(chain, name));
  const on = (wanted: string | undefined): One[] => named.filter((one) => isSameName(one.target, wanted));
  if (target !== undefined) return on(target);
  const targets = [...new Set(named.map((one) => one.target))];
  if (targets.length <= 1) return named;
  if (on(defaultTarget).length > 0) return on(defaultTarget);
  throw new CliError(`"${name}" is scheduled for the targets ${someOf(targets.map(String))}. Give --target.`);
}
