import { existsSync, statSync } from 'node:fs';
import { type Command, InvalidArgumentError } from 'commander';
import type { FileOptions } from '../../planning/chain-file.js';
import { CliError } from '../exit.js';

export interface ChainFlags {
  target?: string;
  var?: Record<string, string>;
  at?: string;
}

export interface SelectionFlags {
  select?: string[];
  exclude?: string[];
}

/** Adds --target and --var. */
export function withChainFlags(command: Command): Command {
  return command
    .option('-t, --target <name>', "take variables from this one of the chain's targets")
    .option('--var <name=value>', 'set a variable (repeatable)', addVariable);
}

export function withTimeFlag(command: Command): Command {
  return command
    .option('--at <time>', "the run's time: a date, today, yesterday, or such as 2026-11-26T02:00:00Z (default: now)")
    .hook('preAction', async () => {
      const { at } = command.opts<ChainFlags>();
      const time = at === undefined ? {} : (await import('../../chain/times.js')).readTime(at);
      if ('problem' in time) throw new CliError(`--at: ${time.problem}`);
    });
}

export function withSelectionFlags(command: Command): Command {
  const add = (selector: string, earlier: string[] = []): string[] => [...earlier, selector];
  return command
    .option('-s, --select <steps>', 'only these steps: gold, +gold (and upstream), silver+ (and downstream)', add)
    .option('--exclude <steps>', 'leave these steps out, in the same syntax', add);
}

export function variableOptions(flags: ChainFlags): FileOptions {
  const [defaultTarget, workerChains] = [process.env.MLVCHAIN_TARGET, process.env.MLVCHAIN_CHAINS].map(
    (text) => text?.trim() || undefined,
  );
  return { target: flags.target, vars: flags.var, at: flags.at, defaultTarget, workerChains };
}

function addVariable(assignment: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = assignment.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Write it as name=value.');
  return { ...earlier, [assignment.slice(0, at)]: assignment.slice(at + 1) };
}

export function withLocalFlag(command: Command): Command {
  return command.option('--local', 'use an embedded Temporal server, with its state in ./.mlvchain');
}

/** Adds the argument and the flags that name a run. */
export function withRunArgument(command: Command): Command {
  return withLocalFlag(withChainFlags(command.argument('<run>', "a workflow id, a chain's name or a chain file")));
}

/** Tells a chain file from the name of one of the worker's chains, and from `WORKFLOW-ID/RUN-ID`. */
export function isFileName(text: string): boolean {
  if (/\/[\da-f-]{36}$/.test(text)) return false;
  return /[\\/]|\.(ya?ml|json)$/i.test(text) || (existsSync(text) && statSync(text).isFile());
}
