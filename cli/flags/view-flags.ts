import { existsSync } from 'node:fs';
import { type Command, InvalidArgumentError } from 'commander';
import { InvalidChainError } from '../../engine/plan/invalid-chain.js';
import { counted } from '../../engine/text/text.js';
import { InputError } from '../../views/diagnostics.js';
import type { ForPath } from '../../views/lakehouses.js';
import { withoutVariables } from '../../views/names.js';
import type { Project } from '../../views/project.js';
import { CliError, ExitCode } from '../exit.js';
import { print, printJson } from '../render/output.js';
import { annotation, chainProblems, type FileProblem, problemIn } from '../render/problems.js';
import type { FormatFlags } from './format-flag.js';

export interface ViewFlags extends FormatFlags {
  lakehouse?: ForPath[];
  workspace?: ForPath[];
  id?: Record<string, string>;
  exclude?: string[];
}

/** Adds the paths, and the options that say how to read them. */
export function withViewFlags(command: Command): Command {
  return command
    .argument('<path...>', 'folders, or .sql, .py and .ipynb files')
    .option('--lakehouse <[path=]name>', 'the default lakehouse of files that name none (repeatable)', addLakehouse)
    .option(
      '--workspace <[path=]name>',
      'the workspace that the files belong to; it may hold ${variables} (repeatable)',
      addWorkspace,
    )
    .option('--id <id=name>', 'the name of a lakehouse that a shortcut or a step gives by id (repeatable)', addId)
    .option('--exclude <glob>', 'leave out files, such as "archive/**" (repeatable)', addValue);
}

export function addValue(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/**
 * Reads the views and hands them to `use`, which says whether they passed. Files that could not be read do not stop
 * it, but they end the command as bad input, since its answer may be incomplete.
 */
export async function withProject(
  paths: string[],
  flags: ViewFlags,
  use: (project: Project) => Promise<boolean>,
): Promise<void> {
  const { readProject } = await import('../../views/project.js');
  const { lakehouse: lakehouses, workspace: workspaces, id: ids, exclude } = flags;
  const problems: string[] = [];
  let badChain: InvalidChainError | undefined;
  let hasResult = false;
  try {
    const project = await readProject(paths, { lakehouses, workspaces, ids, exclude });
    problems.push(...project.fileErrors);
    const found = project.views.length + project.unknowns.length > 0;
    if (found || problems.length === 0) {
      if (!(await use(project))) process.exitCode = ExitCode.failed;
      hasResult = true;
    }
  } catch (error) {
    if (error instanceof InvalidChainError) badChain = error;
    else if (error instanceof InputError) problems.push(error.message);
    else throw error;
  }
  if (problems.length === 0 && !badChain) return;
  const located = [...problems.map(problemIn), ...(badChain ? chainProblems(badChain) : [])];
  if (flags.format === 'github') {
    print(...located.map((problem) => annotation('error', problem)));
    process.exitCode = ExitCode.badInput;
    return;
  }
  if (flags.json && !hasResult) printJson({ ok: false, problems: located });
  throw new CliError([...problems, ...(badChain ? [badChain.message] : [])].join('\n'));
}

/** For a JSON result: the files that could not be read, if there are any. */
export function unreadFiles({ fileErrors }: Project): { problems?: FileProblem[] } {
  return fileErrors.length > 0 ? { problems: fileErrors.map(problemIn) } : {};
}

/** Says that there are no views. Undefined if that is already explained, as it is for dbt models. */
export function noViewsMessage({ scripts, unknowns }: Project, paths: readonly string[]): string | undefined {
  if (unknowns.length > 0) return undefined;
  const where = paths.join(', ');
  return scripts.length === 0
    ? `No materialized lake view was found, since no .sql, .py or .ipynb file was read in ${where}. Check the paths and --exclude.`
    : `No materialized lake view was found in ${counted(scripts.length, 'file')} of ${where}. ` +
        'A definition starts with CREATE MATERIALIZED LAKE VIEW or @fmlv.materialized_lake_view.';
}

function addLakehouse(text: string, earlier: ForPath[] = []): ForPath[] {
  const choice = parseForPath(text);
  if (choice.value.includes('${')) {
    throw new InvalidArgumentError(
      "Write the lakehouse's name out, as the SQL does. Only --workspace takes variables.",
    );
  }
  return [...earlier, choice];
}

export function addWorkspace(text: string, earlier: ForPath[] = []): ForPath[] {
  const choice = parseForPath(text);
  if (/\$[{(A-Za-z_]|\{/.test(withoutVariables(choice.value))) {
    throw new InvalidArgumentError('Write a variable as ${name}, and put the argument in single quotes.');
  }
  return [...earlier, choice];
}

function parseForPath(text: string): ForPath {
  const at = text.lastIndexOf('=');
  const [path, value] = [at < 0 ? undefined : text.slice(0, at), text.slice(at + 1).trim()];
  if (value === '') throw new InvalidArgumentError('Write it as NAME or PATH=NAME.');
  if (path !== undefined && !existsSync(path)) {
    throw new InvalidArgumentError(`There is no file or folder "${path}". Give it from the current folder.`);
  }
  return { path, value };
}

function addId(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf('=');
  if (at < 1 || at === text.length - 1) throw new InvalidArgumentError('Write it as ID=NAME.');
  return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
}
