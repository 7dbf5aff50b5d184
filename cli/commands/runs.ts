import { Command } from 'commander';
import type { RunFilter, RunSummary } from '../../client/index.js';
import { RUN_STATUSES } from '../../engine/report/report.js';
import { timeTaken } from '../../engine/report/run-view.js';
import { formatTime } from '../../engine/text/duration.js';
import { CliError } from '../exit.js';
import { variableOptions, withLocalFlag } from '../flags/chain-flags.js';
import { readSince, SINCE_HELP, scheduledZone } from '../flags/since-flag.js';
import { print, printJson, printStderr } from '../render/output.js';
import { table } from '../render/table.js';

interface RunsFlags {
  local?: boolean;
  limit: string;
  since?: string;
  status?: string;
  target?: string;
  json?: boolean;
}

const STATUSES = [...RUN_STATUSES, 'dry-run'] as const;
const HEADINGS = ['RUN', 'STATUS', 'TRIGGER', 'STARTED', 'TOOK', 'CHAIN', 'TARGET', 'FOR'];

export function runsCommand(): Command {
  return withLocalFlag(new Command('runs'))
    .description("List the task queue's latest runs")
    .argument('[chain]', "only this chain's runs, however they were started")
    .option('-n, --limit <count>', 'how many', '20')
    .option('--since <time>', SINCE_HELP)
    .option('--status <statuses>', 'only runs with one of these, such as failed,holding')
    .option('-t, --target <name>', 'only runs for this target')
    .option('--json', 'print them as JSON')
    .action(async (chain: string | undefined, flags: RunsFlags) => {
      if (!/^[1-9]\d*$/.test(flags.limit)) throw new CliError('--limit takes a whole number, 1 or more.');
      const limit = Number(flags.limit);
      const sinceIn = flags.since === undefined ? undefined : await readSince(flags.since);
      const filter = { limit, chain, target: flags.target, statuses: readStatuses(flags.status) };
      const { withTemporal } = await import('../temporal/with-temporal.js');
      const { SEARCH_MS } = await import('../temporal/find-run.js');
      const runs = await withTemporal(flags, async (temporal) => {
        const { target, defaultTarget } = variableOptions(flags);
        const since = await sinceIn?.(() => scheduledZone(temporal, chain, target ?? defaultTarget));
        return temporal.within(() => temporal.chains.listRuns({ ...filter, since }), SEARCH_MS);
      });
      if (flags.json) return printJson(runs);
      const filtered = Boolean(flags.since ?? flags.status ?? flags.target);
      if (runs.length === 0) return printStderr(filtered ? 'No run matches.' : 'There are no runs.');
      print(...table([HEADINGS, ...runs.map(rowOf)]));
      if (filtered && runs.length === limit) printStderr(`There may be more than these ${limit}: raise --limit.`);
    });
}

function readStatuses(written: string | undefined): RunFilter['statuses'] {
  return written?.split(',').map((word) => {
    const status = STATUSES.find((known) => known === word.trim().toLowerCase().replace(' ', '-'));
    if (!status) throw new CliError(`"${word}" is no status. --status takes ${STATUSES.join(', ')}.`);
    return status;
  });
}

function rowOf(run: RunSummary): string[] {
  const { status, dryRun, nothingToRedo, chain = '-', target = '-', at } = run;
  return [
    // Even a scheduled run can share its id, with one from Temporal's own backfill.
    `${run.workflowId}/${run.runId}`,
    dryRun ? 'dry run' : nothingToRedo ? 'nothing to redo' : status,
    run.trigger,
    formatTime(Date.parse(run.startedAt)),
    timeTaken(run, Date.now()),
    chain,
    target,
    at ? formatTime(Date.parse(at)) : '-',
  ];
}
