import { selectIn } from '../../../chain/derived/select-views.js';
import { formatTableName } from '../../../chain/table-name.js';
import { median } from '../../../engine/call/pacing.js';
import { pastDurationsMs } from '../../../engine/job/job.js';
import { type Chain, itemOf, KINDS, mayReuse } from '../../../engine/plan/chain.js';
import { graphOf } from '../../../engine/plan/graph.js';
import type { Preview } from '../../../engine/prepare/preview.js';
import { runName } from '../../../engine/report/report.js';
import { viewLines } from '../../../engine/report/view-lines.js';
import { estimates, forecast } from '../../../engine/run/forecast.js';
import { formatDuration, formatTime, isoTime } from '../../../engine/text/duration.js';
import { counted, someOf } from '../../../engine/text/text.js';
import { loadChainFile } from '../../../planning/chain-file.js';
import { CliError } from '../../exit.js';
import type { ChainFlags, SelectionFlags } from '../../flags/chain-flags.js';
import { variableOptions } from '../../flags/chain-flags.js';
import { drawGraph } from '../../render/graph-drawing.js';
import { mermaid } from '../../render/mermaid.js';
import { print, printJson, printStderr } from '../../render/output.js';
import { table } from '../../render/table.js';

export interface PlanFlags extends ChainFlags, SelectionFlags {
  mermaid?: boolean;
  offline?: boolean;
  local?: boolean;
  json?: boolean;
}

export async function showPlan(file: string, flags: PlanFlags): Promise<void> {
  const { chain: whole, target } = await loadChainFile(file, variableOptions(flags));
  const { chain, selected } = selectIn(whole, flags.select, flags.exclude);
  const graph = graphOf(chain.steps);
  if (flags.mermaid) {
    const node = (name: string): string => (selected.has(name) ? name : `${name} (left out)`);
    return print(
      ...mermaid(Object.fromEntries([...graph].map(([name, upstream]) => [node(name), upstream.map(node)]))),
    );
  }

  const { usualMs, warnings, previews } = flags.offline
    ? offline(chain, selected)
    : await askFabric(chain, selected, flags.local);
  const withJob = [...selected].filter(
    (name) => !previews?.get(name)?.reuse && !('table' in (chain.steps[name] ?? {})),
  );
  const { remainingMs, criticalPath } = forecast(graph, estimates(withJob, usualMs), chain.concurrency);
  const guessedSteps = withJob.filter((name) => !usualMs.has(name)).length;
  const expected =
    usualMs.size > 0 ? { durationMs: remainingMs, endsAt: isoTime(Date.now() + remainingMs), guessedSteps } : undefined;
  const drawing = drawGraph(graph);
  const steps = [...drawing.keys()].flatMap((name) => {
    const step = chain.steps[name];
    return step
      ? [
          {
            name,
            ...itemOf(step),
            views: 'derived' in step ? step.views : undefined,
            dependsOn: step.dependsOn,
            selected: selected.has(name),
            usualMs: usualMs.get(name),
            table: 'table' in step ? formatTableName(step.table) : undefined,
            preview: previews?.get(name),
          },
        ]
      : [];
  });
  if (flags.json) return printJson({ chain: chain.name, target, steps, criticalPath, expected, warnings });

  const rows = steps.map(({ name, kind, item, dependsOn, selected, usualMs, table: waitsFor, preview }) => [
    drawing.get(name) ?? '',
    name,
    waitsFor ? `table ${waitsFor}` : `${KINDS[kind].noun} ${item}`,
    !selected ? 'left out' : usualMs === undefined ? '' : formatDuration(usualMs),
    dependsOn.length > 0 ? `after ${someOf(dependsOn)}` : '',
    preview?.reason ?? '',
  ]);
  print(
    `${runName({ chain: chain.name, target })}: ${counted(selected.size, 'step')}, ${chain.concurrency} at once`,
    '',
    ...table(rows),
    '',
  );
  const views = viewLines(steps.map(({ name, preview }) => [name, preview?.views]));
  if (views.length > 0) print(...views, '');
  print(`Critical path${expected ? '' : ', by depth'}: ${criticalPath.join(' > ')}`);
  if (expected) {
    const guess = guessedSteps > 0 ? `, guessing at ${counted(guessedSteps, 'step')}` : '';
    print(
      `Started now, it should take ${formatDuration(remainingMs)} and end ${formatTime(Date.now() + remainingMs)}${guess}.`,
    );
  }
  printStderr(...warnings);
}

interface Findings {
  usualMs: Map<string, number>;
  warnings: string[];
  previews?: Map<string, Preview>;
}

function offline(chain: Chain, selected: ReadonlySet<string>): Findings {
  const unseen = Object.entries(chain.steps).filter(([name, step]) => selected.has(name) && 'definition' in step);
  const warning = (name: string): string =>
    `"${name}" uses a saved definition. If that has extended lineage on, it refreshes other lakehouses outside this order.`;
  return { usualMs: new Map(), warnings: unseen.map(([name]) => warning(name)) };
}

// The drawing is worth having without Fabric, so failing to reach it is only a warning.
async function askFabric(chain: Chain, selected: ReadonlySet<string>, local?: boolean): Promise<Findings> {
  const { listJobs } = await import('../../../tenant/job-list.js');
  const { FabricCallError, openFabric, retryThrottled } = await import('../../fabric/access.js');
  const { extendedLineageWarning, resolveChain } = await import('../../fabric/resolve-chain.js');
  const fabric = openFabric();
  try {
    const { steps, extendedLineage } = await resolveChain(fabric, chain, selected);
    const usualMs = new Map<string, number>();
    for (const [name, { item, table: waitsFor }] of steps) {
      if (waitsFor) continue;
      const usual = median(pastDurationsMs((await retryThrottled(() => listJobs(fabric, item))).jobs));
      if (usual !== undefined) usualMs.set(name, usual);
    }
    const noPast = usualMs.size === 0 ? ['No step has a completed run yet, so there is no expected finish.'] : [];
    const warnings = [...noPast, ...extendedLineage.map(extendedLineageWarning)];
    if (!mayReuse(chain)) return { usualMs, warnings };
    const { previewChain } = await import('../../fabric/reuse-preview.js');
    const previews = await previewChain(fabric, chain, steps, local).catch((error: unknown) => {
      if (!(error instanceof CliError)) throw error;
      warnings.push(`It is not known which steps would be reused. ${error.message}`);
      return undefined;
    });
    return { usualMs, warnings, previews };
  } catch (error) {
    if (!(error instanceof FabricCallError)) throw error;
    const { usualMs, warnings } = offline(chain, selected);
    return {
      usualMs,
      warnings: [
        `No past durations, since a call to Fabric failed (--offline skips it): ${error.message}`,
        ...warnings,
      ],
    };
  }
}
