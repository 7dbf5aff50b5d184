// All that only stored histories need. Today's code calls it as `replay.…`, and a reader can take each question here to
// be answered with no. A new change gets a question of its own, which asks `patched`.

import { patched, workflowInfo } from '@temporalio/workflow';
import { formatOf } from '../../engine/format.js';
import type { RunPlan } from '../../engine/run/run-plan.js';
import { Patch } from '../../engine/wire-names.js';

export { upgradeGates, upgradeLine, upgradeRequest } from '../../engine/replay/queues.js';
export { upgradeJob, upgradeProgressKey } from '../../engine/replay/reasons.js';
export { upgradeWatch } from '../../engine/replay/watches.js';

/** Release 0.1 recorded no patch, so its workflows are known by what their input lacks. They go on as they began. */
export function isRunOf01({ facts }: { facts?: unknown }): boolean {
  return facts === undefined;
}

export function isStepOf01({ startedAt }: { startedAt?: string }): boolean {
  return startedAt === undefined;
}

export function isJobOf01({ version }: { version?: number }): boolean {
  return version === undefined;
}

export function retriesWorkerFaultsLikeOutages(): boolean {
  return !patched(Patch.workerFaults);
}

export function timesOutBehindSharedJob(): boolean {
  return !patched(Patch.sharedJobWait);
}

export function syncsWithoutPhases(): boolean {
  return !patched(Patch.stepPhases);
}

/** In 0.2.0 the rerun of a watch's run counted as one too. */
export function rerunsForWatch(plan: RunPlan | undefined): boolean {
  return plan !== undefined && 'byWatch' in plan;
}

/** A job workflow that began before there were records. It writes one all the same, if it ends after the upgrade. */
export function keepsNoRecord({ version = 1 }: { version?: number }): boolean {
  return version < 3 && !patched(Patch.record);
}

export function dropsEarlyReleases(): boolean {
  return !patched(Patch.earlyReleases);
}

/** A workflow that was started with a stamp has always had them, and needs no marker. */
export function callsWithoutStamp(): boolean {
  return formatOf(workflowInfo().memo) === 0 && !patched(Patch.stamps);
}

export function holdsInSilence(): boolean {
  return !patched(Patch.holdingInLine);
}

export function looksUpOnlyForReuse(): boolean {
  return !patched(Patch.record);
}

export function isStepOf02({ runId }: { runId?: string }): boolean {
  return runId === undefined;
}

export function upgradeLimits(found?: { limits?: Record<string, number>; permits?: number }): Record<string, number> {
  return found?.limits ?? (found?.permits === undefined ? {} : { '': found.permits });
}
