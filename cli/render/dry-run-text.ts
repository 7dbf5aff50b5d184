import { type RunReport, runName } from '../../engine/report/report.js';
import { viewLines } from '../../engine/report/view-lines.js';
import { counted } from '../../engine/text/text.js';
import { table } from './table.js';

/** Undefined unless it is a dry run that succeeded, on a worker that tells what the steps resolved to. */
export function dryRunLines(report: RunReport): string[] | undefined {
  const steps = Object.entries(report.steps);
  const resolved = steps.filter(([, step]) => step.resolvedTo !== undefined).length;
  if (!report.dryRun || report.status !== 'succeeded' || resolved === 0) return undefined;
  const leftOut = resolved < steps.length ? `, ${steps.length - resolved} left out` : '';
  const rows = steps.flatMap(([name, { resolvedTo, carriedFrom, preview, url }]) => {
    if (resolvedTo === undefined) return [[` ${name}`, 'left out']];
    if (carriedFrom) return [[` ${name}`, `would be carried over from ${carriedFrom.workflowId}`]];
    return [[` ${name}`, resolvedTo], ...[preview?.reason, url].flatMap((line) => (line ? [['', line]] : []))];
  });
  return [
    `${runName(report)}: succeeded (${counted(resolved, 'step')} resolved${leftOut})`,
    'This is a dry run. No job was started.',
    ...table(rows),
    ...viewLines(steps.map(([name, { preview }]) => [name, preview?.views])),
  ];
}
