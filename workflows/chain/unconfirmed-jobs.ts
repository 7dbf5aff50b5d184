// The steps below one whose job was not seen to end must not start while that job may be writing.

import { backoffMs } from '../../engine/call/pacing.js';
import { showsNoJob } from '../../engine/job/job.js';
import type { ResolvedStep } from '../../engine/job/resolved-step.js';
import { markConfirmed, markOverdue } from '../../engine/run/run-events.js';
import { stepOf } from '../../engine/run/run-state.js';
import { callOnce } from '../shared/calls.js';
import { wait } from '../shared/cancellation.js';
import type { Prepared } from './preparation.js';
import type { Run } from './run.js';

// The run's history is finite, so the checks of all its steps slow down after this many.
const QUICK_CHECKS = 300;
const SLOW_PAUSE_MS = 10 * 60_000;

/** The function that it returns is told of each step that ends. */
export function unconfirmedWatcher(run: Run, { plan, steps }: Prepared): (name: string) => void {
  const { state } = run;
  const watched = new Set<string>();
  let checks = 0;

  async function watch(name: string, { item, policy }: ResolvedStep): Promise<void> {
    const step = stepOf(state, name);
    const { changedAt: endedAt, report } = step;
    // A retry waits for the job by itself.
    const over = (): boolean => step.report.endedAt !== report.endedAt || state.closed || run.cancelled();
    let notBefore = step.notBefore ?? 0;
    for (let round = 1; ; round++) {
      const usualMs = backoffMs(policy.pollMinMs, policy.pollMaxMs, round, 0);
      const pauseMs = Math.max(checks < QUICK_CHECKS ? usualMs : SLOW_PAUSE_MS * watched.size, notBefore - Date.now());
      if (!(await wait(pauseMs, `until the next check on the job of ${name}`, over))) return;
      checks += 1;
      const listing = await callOnce(
        `See whether the job of ${name} has ended`,
        { startToCloseTimeout: plan.timing.callMs },
        (a) => a.mlvchainListJobs(item, 'look'),
      );
      if (over()) return;
      const waitedMs = Date.now() - endedAt;
      notBefore = Date.now() + (listing.retryAfterMs ?? 0);
      if (listing.kind === 'ok' && showsNoJob(listing.value.jobs, report.jobId, waitedMs, plan.timing)) {
        markConfirmed(state, name, Date.now());
        run.changed = true;
        return;
      }
      if (waitedMs >= policy.waitTimeoutMs && !step.unconfirmed?.overdue) {
        markOverdue(state, name);
        run.changed = true;
      }
    }
  }

  return (name) => {
    const [step, resolved] = [stepOf(state, name), steps.get(name)];
    if (!step.unconfirmed || !resolved) return;
    watched.add(name);
    void watch(name, resolved).finally(() => watched.delete(name));
  };
}
