import type { ResolvedStep } from '../job/resolved-step.js';
import type { ReuseDecision } from '../job/reuse/decide.js';
import { describeReason } from '../report/reasons.js';
import type { ViewReport } from '../report/report.js';
import { viewTally } from '../report/view-lines.js';
import { rulesAtStart } from '../run/reuse-rules.js';
import { markJobEnd } from '../run/run-events.js';
import type { RunPlan } from '../run/run-plan.js';
import type { RunState } from '../run/run-state.js';
import { stepOf } from '../run/run-state.js';
import { derivedAtStart, readsOf } from '../run/step-request.js';
import type { ViewChoice } from '../step/views-phase.js';

/** What a run that started now would do with a step. */
export interface Preview {
  reuse: boolean;
  reason: string;
  views?: Record<string, ViewReport>;
}

/** The caller reads Temporal, OneLake and Fabric. `changing` has the keys of the views that would be refreshed above. */
export interface Readers {
  decide(step: ResolvedStep): Promise<ReuseDecision>;
  choose(step: ResolvedStep, changing: string[]): Promise<Pick<ViewChoice, 'settled' | 'behind'> | undefined>;
}

/** For `plan` and a dry run. */
export async function previewReuse(
  run: RunState,
  steps: ReadonlyMap<string, ResolvedStep>,
  plan: Pick<RunPlan, 'force' | 'full'>,
  { decide, choose }: Readers,
): Promise<Map<string, Preview>> {
  const previews = new Map<string, Preview>();
  // For each step, one at or above it that would start a job.
  const running = new Map<string, string | undefined>();
  const changing = new Set<string>();
  for (const name of run.order) {
    const step = steps.get(name);
    const isChanging = (other: string): boolean => {
      const views = previews.get(other)?.views;
      return !views || (stepOf(run, name).needs?.[other]?.some((view) => views[view]?.status === 'behind') ?? true);
    };
    const above = (run.graph.get(name) ?? [])
      .filter(isChanging)
      .map((other) => running.get(other))
      .find(Boolean);
    running.set(name, step && !step.table && stepOf(run, name).report.status === 'pending' ? name : above);
    for (const { item, views = [] } of step?.writes ?? [])
      for (const table of views) changing.add(`${item.itemId}/${table}`);
    if (step?.derived && running.get(name) === name) {
      const derived = derivedAtStart(run, name, step.derived, Boolean(plan.force || plan.full));
      const choice = await choose(
        { ...step, derived },
        derived.sources.map(({ key }) => key).filter((key) => changing.has(key)),
      );
      const preview = choice ? previewOf(choice) : { reuse: false, reason: 'would run: its views could not be read' };
      previews.set(name, preview);
      for (const view of Object.keys(choice?.behind ?? derived.views)) changing.add(`${step.item.itemId}/${view}`);
      if (preview.reuse) running.set(name, undefined);
    }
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

function previewOf({ settled, behind }: Pick<ViewChoice, 'settled' | 'behind'>): Preview {
  const late = Object.entries(behind).map(([view, reason]): [string, ViewReport] => [
    view,
    { status: 'behind', reason },
  ]);
  const views = { ...settled, ...Object.fromEntries(late) };
  return {
    reuse: late.length === 0,
    reason: `${late.length > 0 ? 'would run' : 'would start no job'}: ${viewTally(views)}`,
    views,
  };
}
