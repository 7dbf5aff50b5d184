import { existsSync, statSync } from 'node:fs';
import { Command } from 'commander';
import type { ScheduleChange, ScheduledChain } from '../../client/index.js';
import { CliError } from '../exit.js';
import { variableOptions, withLocalFlag } from '../flags/chain-flags.js';
import { nextStartsText } from '../render/next-starts.js';
import { print, printJson, printStderr } from '../render/output.js';

interface ApplyFlags {
  target?: string;
  local?: boolean;
  prune?: boolean;
  dryRun?: boolean;
  json?: boolean;
}

export function applyCommand(): Command {
  return withLocalFlag(new Command('apply'))
    .description("Make Temporal's schedules and watches match the chains")
    .argument('[path]', 'a chain file or a folder of them (default: MLVCHAIN_CHAINS)')
    .option('-t, --target <name>', 'schedule this target of each chain that has targets')
    .option('--prune', 'remove the schedules and watches of chains that have none any more')
    .option('--dry-run', 'show the changes, and make none')
    .option('--json', 'print the changes as JSON')
    .action(apply);
}

async function apply(given: string | undefined, flags: ApplyFlags): Promise<void> {
  const path = given ?? process.env.MLVCHAIN_CHAINS;
  if (!path) throw new CliError('Name a chain file or a folder of them, or set MLVCHAIN_CHAINS.');
  const { loadChainFile } = await import('../../planning/chain-file.js');
  const { chainFilesIn } = await import('../../chain/chain-folder.js');
  const { withTemporal } = await import('../temporal/with-temporal.js');
  const isFolder = existsSync(path) && statSync(path).isDirectory();
  const options = variableOptions(flags);
  const target = options.target ?? options.defaultTarget;
  // One broken file stops it all, or --prune would take that chain for deleted.
  const chains: ScheduledChain[] = [];
  for (const file of isFolder ? await chainFilesIn(path) : [path])
    chains.push(
      await loadChainFile(file, isFolder ? { ...options, target: undefined, defaultTarget: target } : options),
    );
  if (isFolder && chains.length === 0 && !flags.prune) printStderr(`${path} holds no chain files.`);
  await warnIfWorkerLacks(chains, options.workerChains);

  await withTemporal(flags, async (temporal) => {
    const changes = await temporal.within(() =>
      temporal.chains.planSchedules(chains, isFolder ? { target } : undefined),
    );
    const due = changes.filter(({ action }) => action !== 'keep' && (action !== 'remove' || flags.prune));
    (flags.json ? printStderr : print)(...changes.flatMap((change) => changeLines(change, flags.prune)));
    // A watch that is kept looks at once, and so sees what has just been deployed.
    const kept = changes.filter(({ action }) => action === 'keep');
    if (!flags.dryRun) for (const change of [...due, ...kept]) await temporal.within(() => change.apply());
    if (flags.json) printJson(changes.map((change) => ({ ...change, applied: !flags.dryRun && due.includes(change) })));
    else print(due.length === 0 ? 'Nothing to change.' : flags.dryRun ? 'Dry run: nothing was changed.' : 'Applied.');
  });
}

// A schedule or a watch starts its chain by name. Only a folder on this machine can be checked.
async function warnIfWorkerLacks(chains: ScheduledChain[], folder: string | undefined): Promise<void> {
  if (!folder || !existsSync(folder)) return;
  const { findChain } = await import('../../chain/chain-folder.js');
  const { lagsOf } = await import('../../chain/lags.js');
  for (const { chain, target } of chains.filter(({ chain }) => chain.schedule || lagsOf(chain).length > 0)) {
    await findChain(folder, chain.name, { target }).catch(() =>
      printStderr(
        `Warning: ${folder} (MLVCHAIN_CHAINS) has no readable chain called "${chain.name}", so its runs would fail. Copy the file there.`,
      ),
    );
  }
}

function changeLines(change: ScheduleChange, prune: boolean | undefined): string[] {
  const { action, scheduleId, from, to, paused, nextStarts, timeZone } = change;
  if (action === 'remove' && !prune) return [`stale   ${scheduleId}: no chain asks for it. --prune removes it.`];
  const head = `${action.padEnd(7)} ${scheduleId}${paused && action !== 'remove' ? ' (stays paused)' : ''}`;
  const lines = action === 'update' ? [head, `  from ${from}`, `  to   ${to}`] : [head, `  ${to ?? from}`];
  return nextStarts ? [...lines, `  ${nextStartsText(nextStarts, timeZone)}`] : lines;
}
