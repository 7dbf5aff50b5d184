import { Command } from 'commander';
import type { RunInput } from '../../chain/run-input.js';
import type { RunSearch } from '../../runs/find-runs.js';
import { CliError } from '../exit.js';
import { isFileName, variableOptions, withLocalFlag } from '../flags/chain-flags.js';
import type { StartFlags } from '../flags/start-flags.js';
import { withStartFlags } from '../flags/start-flags.js';
import { printStderr } from '../render/output.js';
import type { Temporal } from '../temporal/connect.js';

interface RerunFlags extends StartFlags {
  target?: string;
}

export function rerunCommand(): Command {
  const command = withLocalFlag(new Command('rerun'))
    .description("Repeat a closed run's whole request, and redo what did not succeed")
    .argument('<run>', "a workflow id; or a chain's name or file, for its latest run that started a step")
    .option('-t, --target <name>', "look among the chain's runs for this target");
  return withStartFlags(command).action(async (given: string, flags: RerunFlags) => {
    if (given.trim() === '') throw new CliError('The name of the run is empty. "mlvchain runs" lists them.');
    const { startAndFollow } = await import('../temporal/start-run.js');
    await startAndFollow(flags, (temporal) => rerunInput(temporal, given, flags));
  });
}

async function rerunInput(temporal: Temporal, given: string, flags: RerunFlags): Promise<RunInput> {
  const { findRuns } = await import('../../runs/find-runs.js');
  const { SEARCH_MS } = await import('../temporal/find-run.js');
  const { client, chains, within } = temporal;
  const { target, defaultTarget } = variableOptions(flags);
  const search = { taskQueue: chains.taskQueue, target, defaultTarget };
  const { runs } = await within(() => findRuns(client, given, search), SEARCH_MS);
  if (runs.length === 0 && isFileName(given)) return withEditedFile(temporal, given, flags, search);
  const label = runs.find((run) => run.label?.startedStep)?.label;
  if (label?.inlineChain)
    printStderr('The chain is used as that run had it. To use an edited file, give the file instead.');
  const byDefault = runs.some((run) => run.label?.target === defaultTarget) ? defaultTarget : undefined;
  return { rerunFrom: given, target: target ?? byDefault, dryRun: flags.dryRun, priority: flags.priority };
}

async function withEditedFile(
  temporal: Temporal,
  file: string,
  flags: RerunFlags,
  search: RunSearch,
): Promise<RunInput> {
  const { readChainFile, loadChainFile, chainToSend } = await import('../../planning/chain-file.js');
  const { nameOf } = await import('../../chain/chain-folder.js');
  const { requestToRepeat } = await import('../../runs/rerun.js');
  const { SEARCH_MS } = await import('../temporal/find-run.js');
  const options = variableOptions(flags);
  const name = nameOf((await readChainFile(file)).document, options) ?? (await loadChainFile(file, options)).chain.name;
  // The earlier run's request is read through a worker.
  await temporal.embedded?.startWorker(flags.detach ? 'queriesOnly' : 'full');
  const { request } = await temporal.within(() => requestToRepeat(temporal.client, name, search), SEARCH_MS);
  const { document, includes } = await chainToSend(file, { ...options, target: request.target, vars: request.vars });
  return {
    ...request,
    chain: document,
    includes,
    dryRun: flags.dryRun,
    priority: flags.priority ?? request.priority,
  };
}
