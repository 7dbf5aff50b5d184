import type { ReuseDecision } from '../../engine/job/reuse/decide.js';
import { previewReuse } from '../../engine/prepare/preview.js';
import { stepOf } from '../../engine/run/run-state.js';
import { cutToBytes } from '../../engine/text/text.js';
import { activities } from '../shared/calls.js';
import type { Prepared } from './preparation.js';
import type { Run } from './run.js';

/** Notes on each step that has `freshFor` or `sources` whether it would run now. */
export async function previewDryRun(run: Run, { plan, steps }: Prepared): Promise<void> {
  const options = { startToCloseTimeout: plan.timing.callMs * 3, retry: { maximumAttempts: 1 } };
  const unknown: ReuseDecision = { why: { code: 'notReusable', detail: 'its last job could not be read' } };
  const previews = await previewReuse(run.state, steps, plan, async (step) =>
    run.cancelled()
      ? unknown
      : activities(`See whether ${step.name} would run`, options)
          .mlvchainPreviewReuse(step)
          .catch(() => unknown),
  );
  for (const [name, { reuse, reason }] of previews)
    stepOf(run.state, name).report.preview = { reuse, reason: cutToBytes(reason, 300) };
}
