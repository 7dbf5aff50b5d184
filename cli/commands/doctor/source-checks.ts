import { watchedSteps } from '../../../chain/lags.js';
import { median } from '../../../engine/call/pacing.js';
import { pastDurationsMs } from '../../../engine/job/job.js';
import type { ResolvedStep } from '../../../engine/job/resolved-step.js';
import type { Chain } from '../../../engine/plan/chain.js';
import { graphOf } from '../../../engine/plan/graph.js';
import { addReuseRules } from '../../../engine/prepare/reuse-rules.js';
import { estimates, forecast } from '../../../engine/run/forecast.js';
import { durationMs, formatDuration } from '../../../engine/text/duration.js';
import { someOf } from '../../../engine/text/text.js';
import type { FabricClient } from '../../../fabric/fabric-client.js';
import { listJobs } from '../../../tenant/job-list.js';
import { readSources } from '../../../tenant/table-versions.js';
import { ExitCode } from '../../exit.js';
import { retryThrottled } from '../../fabric/access.js';
import { lookUpForReuse } from '../../fabric/reuse-preview.js';
import type { Check } from './check.js';

/** Reads every source, and each `table` step's table, as a run would. */
export async function checkSources(
  fabric: FabricClient,
  chain: Chain,
  steps: ReadonlyMap<string, ResolvedStep>,
): Promise<Check[]> {
  await addReuseRules(chain, steps.values(), lookUpForReuse(fabric));
  const findings: Check[] = [];
  for (const { name: subject, reuse, derived, table } of steps.values()) {
    const sources = table ? [{ ...table, key: table.name }] : ((derived ?? reuse)?.sources ?? []);
    if (sources.length === 0) continue;
    const readings = await readSources(
      fabric,
      sources.map((source) => ({ source })),
    );
    const problems = readings.flatMap((reading) => ('unknown' in reading ? [reading.unknown] : []));
    const effect = table ? 'The step would wait until its timeout.' : 'Until then the step refreshes on every run.';
    findings.push(
      ...problems.map((problem) => ({
        subject,
        result: 'failed' as const,
        exitCode: ExitCode.badInput,
        message: `${problem} ${effect}`,
      })),
    );
    if (problems.length === 0)
      findings.push({
        subject,
        result: 'ok',
        message: `OneLake gives the version of ${someOf(sources.map(({ name }) => name))}`,
      });
  }
  return [...findings, ...(await lagWarnings(fabric, chain, steps))];
}

async function lagWarnings(
  fabric: FabricClient,
  chain: Chain,
  steps: ReadonlyMap<string, ResolvedStep>,
): Promise<Check[]> {
  const usualMs = new Map<string, number>();
  const checks: Check[] = [];
  for (const [lag, watched] of watchedSteps(chain)) {
    for (const { name, item, table } of steps.values()) {
      if (table || !watched.has(name) || usualMs.has(name)) continue;
      const usual = median(pastDurationsMs((await retryThrottled(() => listJobs(fabric, item))).jobs));
      if (usual !== undefined) usualMs.set(name, usual);
    }
    const { remainingMs } = forecast(graphOf(chain.steps), estimates(watched, usualMs), chain.concurrency);
    const lagMs = durationMs(lag);
    if (usualMs.size === 0 || remainingMs * 2 <= lagMs) continue;
    const effect =
      remainingMs > lagMs ? 'it cannot be kept' : 'a commit that lands just after a run has started can be late';
    const message = `The watched steps usually take ${formatDuration(remainingMs)}, so with ${lag} ${effect}. Allow twice their time.`;
    checks.push({ subject: 'targetLag', result: 'warning', message });
  }
  return checks;
}
