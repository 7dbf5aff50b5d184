import { basename, resolve } from 'node:path';
import { Command, Option } from 'commander';
import { counted } from '../../engine/text/text.js';
import { InputError } from '../../views/diagnostics.js';
import { unknownsOf } from '../../views/lineage/unknowns.js';
import { locationText } from '../../views/location.js';
import type { Project } from '../../views/project.js';
import { CliError } from '../exit.js';
import { type ChainFlags, variableOptions, withChainFlags } from '../flags/chain-flags.js';
import { withFormatFlag } from '../flags/format-flag.js';
import {
  addValue,
  noViewsMessage,
  unreadFiles,
  type ViewFlags,
  withProject,
  withViewFlags,
} from '../flags/view-flags.js';
import { mermaid } from '../render/mermaid.js';
import { print, printJson, printStderr } from '../render/output.js';
import { annotation, problemIn } from '../render/problems.js';

interface LineageFlags extends ViewFlags, ChainFlags {
  mermaid?: boolean;
  chain?: boolean;
  name?: string;
  unique?: boolean;
  sources?: boolean;
  check?: string;
  external?: string[];
  strict?: boolean;
}

/** The flags that have an effect only together with one of some others. */
const REQUIRED_FLAGS: Record<string, ('chain' | 'check')[]> = {
  name: ['chain'],
  unique: ['chain'],
  sources: ['chain'],
  external: ['check'],
  target: ['check'],
  format: ['check'],
  var: ['check', 'chain'],
};

export function lineageCommand(): Command {
  const command = withViewFlags(new Command('lineage'))
    .description("derive the lakehouses' order from the views' definitions, or check a chain against it")
    .option('--json', 'print one JSON document')
    .addOption(new Option('--mermaid', 'print a Mermaid flowchart').conflicts(['json', 'chain', 'check']))
    .addOption(new Option('--chain', 'print a chain file').conflicts(['json', 'check']))
    .option('--name <name>', "with --chain: the chain's name (default: that of the first path)")
    .option('--unique', "with --chain: gate each step on the keys of its views' refresh hints")
    .option(
      '--sources',
      "with --chain: list the tables that each step's views read, so that it is skipped while none changes",
    )
    .option('--check <chain>', 'fail if this chain file lacks a dependency that the views need')
    .option('--external <lakehouse>', 'with --check: something else refreshes this lakehouse (repeatable)', addValue)
    .option('--strict', 'fail if anything is unknown or could not be checked, or if no view is found');
  return withFormatFlag(withChainFlags(command)).action((paths: string[], flags: LineageFlags) => {
    for (const [flag, required] of Object.entries(REQUIRED_FLAGS)) {
      if (!(flag in flags) || required.some((other) => flags[other])) continue;
      throw new CliError(`--${flag} has no effect without --${required.join(' or --')}. Add that, or remove it.`);
    }
    return withProject(paths, flags, (project) => lineage(project, paths, flags));
  });
}

async function lineage(project: Project, paths: string[], flags: LineageFlags): Promise<boolean> {
  // A typed chain has no steps for models, so what is unknown about them bears only on the graph.
  const ofModels = flags.chain || flags.check !== undefined ? [] : project.models.flatMap(({ unknowns }) => unknowns);
  const unknowns = [...unknownsOf(project), ...ofModels].map(({ at, message }) => `${locationText(at)}: ${message}`);
  warn(unknowns, flags);
  if (project.views.length === 0) {
    const message = noViewsMessage(project, paths);
    if (flags.chain || flags.check !== undefined)
      throw new InputError(message ?? 'No view could be read, for the reasons above.');
    if (message) printStderr(message);
  }
  if (flags.check !== undefined) return check(project, flags.check, unknowns, flags);
  if (flags.chain) await printChain(project, paths, flags);
  else {
    const { lineageOf, lineageText } = await import('../../views/lineage/lineage.js');
    if (flags.json) printJson({ ...lineageOf(project), ...unreadFiles(project) });
    else for (const line of flags.mermaid ? mermaid(lineageOf(project).lakehouses) : lineageText(project)) print(line);
  }
  return !flags.strict || (unknowns.length === 0 && project.views.length > 0);
}

function warn(lines: string[], { format, strict }: LineageFlags): void {
  for (const line of lines) {
    if (format === 'github') print(annotation(strict ? 'error' : 'warning', problemIn(line)));
    else printStderr(line);
  }
}

async function printChain(project: Project, paths: string[], flags: LineageFlags): Promise<void> {
  const { generateChain } = await import('../../views/lineage/generate-chain.js');
  const { yaml, warnings } = generateChain(project, {
    name: flags.name ?? (basename(resolve(paths[0] ?? '.')).replace(/\.(sql|py|ipynb)$/i, '') || 'views'),
    workspace: flags.workspace?.findLast(({ path }) => path === undefined)?.value,
    vars: flags.var,
    unique: flags.unique,
    sources: flags.sources,
  });
  for (const line of yaml.trimEnd().split('\n')) print(line);
  printStderr(...warnings);
}

async function check(project: Project, file: string, unknowns: string[], flags: LineageFlags): Promise<boolean> {
  const { chainToSend } = await import('../../planning/chain-file.js');
  const { checkChain } = await import('../../views/lineage/check-chain.js');
  const { fillWorkspaceNames, workspacesIn } = await import('../../views/lineage/fill-workspaces.js');
  const options = variableOptions(flags);
  const { chain, target, document, includes = [] } = await chainToSend(file, options);
  const workspaces = [
    ...(flags.workspace ?? []).map(({ value }) => value),
    ...[document, ...includes].flatMap(workspacesIn),
  ];
  const workspaceNames = new Map([
    ...includes.flatMap((one) => [...fillWorkspaceNames(workspacesIn(one), one, { defaultTarget: target })]),
    ...fillWorkspaceNames(workspaces, document, options),
  ]);
  const result = checkChain(project, chain, { external: flags.external, workspaceNames });
  const { violations, confirmed } = result;
  const unchecked = [...project.fileErrors, ...unknowns, ...result.unchecked];
  const ok = violations.length + project.fileErrors.length === 0 && !(flags.strict && unchecked.length > 0);
  warn(result.unchecked, flags);
  if (flags.json) {
    const missing = violations.map(({ view, at, message, fix }) => ({ view: view.name ?? null, ...at, message, fix }));
    printJson({ chain: chain.name, ok, confirmed, missing, unjudged: unchecked, ...unreadFiles(project) });
    return ok;
  }
  const forGitHub = flags.format === 'github';
  for (const { view, at, message, fix } of violations) {
    if (forGitHub) print(annotation('error', { ...at, message: `${message} Fix: ${fix}` }, file));
    else
      print(`${locationText(at)}: ${message}`, `  The view is defined at ${locationText(view.at)}.`, `  Fix: ${fix}`);
  }
  const dependencies = (count: number): string => `${count} ${count === 1 ? 'dependency' : 'dependencies'}`;
  const found = violations.length > 0 ? `${dependencies(violations.length)} missing, ` : '';
  const caveat = unchecked.length > 0 ? ` ${counted(unchecked.length, 'thing')} could not be checked.` : '';
  print(`${forGitHub ? '' : `${file}: `}${found}${dependencies(confirmed)} between steps in the right order.${caveat}`);
  return ok;
}
