import type { ResolvedStep } from '../job/resolved-step.js';
import type { ReuseDecision } from '../job/reuse/decide.js';
import { describeReason } from '../report/reasons.js';
import { rulesAtStart } from '../run/reuse-rules.js';
import { markJobEnd } from '../run/run-events.js';
import type { RunPlan } from '../run/run-plan.js';
import type { RunState } from '../run/run-state.js';
import { stepOf } from '../run/run-state.js';
import { readsOf } from '../run/step-request.js';

/** What a run that started now would do with a step. */
export interface Preview {
  reuse: boolean;
  reason: string;
}

/** For `plan` and a dry run. The caller supplies `decide`, which reads Temporal, OneLake and Fabric. */
export async function previewReuse(
  run: RunState,
  steps: ReadonlyMap<string, ResolvedStep>,
  plan: Pick<RunPlan, 'force' | 'full'>,
  decide: (step: ResolvedStep) => Promise<ReuseDecision>,
): Promise<Map<string, Preview>> {
  const previews = new Map<string, Preview>();
  // For each step, one at or above it that would start a job.
  const running = new Map<string, string | undefined>();
  for (const name of run.order) {
    const step = steps.get(name);
    const above = (run.graph.get(name) ?? []).map((other) => running.get(other)).find(Boolean);
    running.set(name, step && !step.table && stepOf(run, name).report.status === 'pending' ? name : above);
    if (!step?.reuse || running.get(name) !== name) continue;
    const { reuse, why, itemEndedAt } = await decide({
      ...step,
      reads: readsOf(run, step),
      reuse: rulesAtStart(run, name, step.reuse, plan),
    });
    const detail = describeReason(why).replace(/^(refreshed: |reused )/, '');
    if (!reuse) previews.set(name, { reuse: false, reason: `would run: ${detail}` });
    else if (above)
      previews.set(name, {
        reuse: false,
        reason: step.reuse.sources
          ? `would run if "${above}" above it changes its sources`
          : `would run, since "${above}" above it would`,
      });
    else {
      previews.set(name, { reuse: true, reason: `would be reused: ${detail}` });
      running.set(name, undefined);
      markJobEnd(stepOf(run, name), reuse.job.endedAt, itemEndedAt);
    }
  }
  return previews;
}
