import type { Activities } from '../../activities/index.js';
import type { ReuseDecision } from '../../engine/job/reuse/decide.js';
import { previewReuse } from '../../engine/prepare/preview.js';
import { viewsWithinBudget } from '../../engine/report/size-budget.js';
import { stepOf } from '../../engine/run/run-state.js';
import { NOTHING_SO_FAR } from '../../engine/step/views-phase.js';
import { cutToBytes } from '../../engine/text/text.js';
import { activities } from '../shared/calls.js';
import type { Prepared } from './preparation.js';
import type { Run } from './run.js';

/** Notes on each step that has `freshFor` or `sources` whether it would run now. */
export async function previewDryRun(run: Run, { plan, steps }: Prepared): Promise<void> {
  const options = { startToCloseTimeout: plan.timing.callMs * 3, retry: { maximumAttempts: 1 } };
  const unknown: ReuseDecision = { why: { code: 'notReusable', detail: 'its last job could not be read' } };
  const about = ({ name }: { name: string }): Activities => activities(`See whether ${name} would run`, options);
  const previews = await previewReuse(run.state, steps, plan, {
    decide: async (step) =>
      run.cancelled()
        ? unknown
        : about(step)
            .mlvchainPreviewReuse(step)
            .catch(() => unknown),
    choose: async (step, changing) =>
      run.cancelled()
        ? undefined
        : about(step)
            .mlvchainChooseViews(step, { ...NOTHING_SO_FAR, changing }, true)
            .catch(() => undefined),
  });
  for (const [name, { reuse, reason, views }] of previews)
    stepOf(run.state, name).report.preview = {
      reuse,
      reason: cutToBytes(reason, 300),
      views: viewsWithinBudget(views, run.state.viewCount),
    };
}
