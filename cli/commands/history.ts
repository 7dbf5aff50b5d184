import { Command } from 'commander';
import { CliError } from '../exit.js';
import { type ChainFlags, isFileName, variableOptions, withChainFlags, withLocalFlag } from '../flags/chain-flags.js';
import { readSince, SINCE_HELP, scheduledZone } from '../flags/since-flag.js';
import { print, printJson } from '../render/output.js';

const READ_MS = 300_000;

export function historyCommand(): Command {
  return withLocalFlag(withChainFlags(new Command('history')))
    .description("Show how fresh each step's data is, how long it takes, and how often the chain failed or was late")
    .argument('<chain>', "a chain's name or file")
    .option('--since <time>', SINCE_HELP, '30d')
    .option('--json', 'print the history as JSON')
    .action(async (given: string, flags: ChainFlags & { local?: boolean; since: string; json?: boolean }) => {
      const sinceIn = await readSince(flags.since);
      const options = variableOptions(flags);
      const { loadChainFile } = await import('../../planning/chain-file.js');
      const { withTemporal } = await import('../temporal/with-temporal.js');
      const { historyLines } = await import('../render/history-text.js');
      const chain = isFileName(given) ? (await loadChainFile(given, options)).chain : undefined;
      const name = chain?.name ?? given;
      const { workersChain } = await import('../../planning/chain-file.js');
      const written = chain ?? (await workersChain(given, options));
      const history = await withTemporal(flags, async (temporal) => {
        const { chains, within, embedded } = temporal;
        const since = await sinceIn(async () =>
          chain ? chain.schedule?.timeZone : scheduledZone(temporal, name, options.target ?? options.defaultTarget),
        );
        const beforeQueries = async (): Promise<void> => embedded?.startWorker('queriesOnly');
        return within(() => chains.history(name, { ...options, since, beforeQueries, written }), READ_MS);
      });
      if (history.runs + history.skipped === 0) {
        const fix = `"mlvchain runs${flags.local ? ' --local' : ''}" lists those that Temporal still has`;
        throw new CliError(`"${name}" has no runs since ${history.since}. ${fix}.`);
      }
      if (flags.json) printJson(history);
      else print(...historyLines(history, Date.now()));
    });
}
