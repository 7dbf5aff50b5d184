import { parseChainText } from '../../chain/chain-text.js';
import type { DraftStep } from './draft.js';
import { comment, value } from './yaml-text.js';

/** The file of a tenant's steps, which is checked as any chain is. */
export function chainText(name: string, steps: readonly DraftStep[], schema: string): string {
  const [workspace = '', other] = new Set(steps.map(({ lakehouse }) => lakehouse.workspace.written));
  const shared = other === undefined;
  const text = [
    `# yaml-language-server: $schema=${schema}`,
    '# Written by mlvchain init. No API says which view reads which, so check each guess,',
    '# or check the order against your notebooks with: mlvchain lineage PATH --check THIS-FILE',
    `name: ${value(name)}`,
    ...(shared ? [`workspace: ${value(workspace)}`] : []),
    'steps:',
    ...steps.flatMap((step) => stepLines(step, shared)).map((line) => `  ${line}`),
    '',
  ].join('\n');
  parseChainText(text);
  return text;
}

function stepLines(
  { name, lakehouse, leftOut, views, dependsOn, sources, notes }: DraftStep,
  shared: boolean,
): string[] {
  const lines = [
    `${value(name)}:`,
    ...(shared ? [] : [`  workspace: ${value(lakehouse.workspace.written)}`]),
    `  lakehouse: ${value(lakehouse.written)}`,
    ...(views ? ['  views:', ...views.map((view) => `    - ${value(view)}`)] : []),
    ...(dependsOn.length > 0 ? ['  dependsOn:'] : []),
    ...dependsOn.map(({ step, why }) => `    - ${value(step)} ${comment(`Guess: ${why}.`)}`),
  ];
  // A list that lacks a table would skip refreshes that are needed, so the user has to turn it on.
  const suggestion = sources && [
    "Guess: all that its views read, by OneLake's metadata. If so, put this in to skip it while none changes.",
    'sources:',
    ...sources.map((source) => `  - ${value(source)}`),
  ];
  return [
    ...[...new Set(notes)].map(comment),
    ...(leftOut ? lines.map(comment) : lines),
    ...(suggestion ?? []).map((line) => `  ${comment(line)}`),
  ];
}
