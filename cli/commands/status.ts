import { Command } from 'commander';
import { type ChainFlags, withRunArgument } from '../flags/chain-flags.js';
import { print, printJson } from '../render/output.js';

export function statusCommand(): Command {
  return withRunArgument(new Command('status'))
    .description('Show where a run stands')
    .option('-w, --watch', 'follow it to its end, and exit as "run" would')
    .option('--json', 'print the report as JSON')
    .action(async (given: string, flags: ChainFlags & { local?: boolean; watch?: boolean; json?: boolean }) => {
      const { ensureQueryWorker } = await import('../temporal/workers.js');
      const { withTemporal } = await import('../temporal/with-temporal.js');
      const { findRun, isKnownChain, NoRunError } = await import('../temporal/find-run.js');
      const { followToEnd, commandFor } = await import('../temporal/follow.js');
      const { reportLines } = await import('../render/report-text.js');
      const { backfillStatus, findBackfill } = await import('../temporal/follow-backfill.js');
      const { findWatch } = await import('../temporal/find-watch.js');
      const { watchLines } = await import('../../engine/watch/watch-report.js');
      const { watchWorkflowId } = await import('../../engine/wire-names.js');
      await withTemporal(flags, async (temporal) => {
        const backfill = await findBackfill(temporal, given);
        if (backfill) return backfillStatus(temporal, backfill, flags);
        const watch = flags.watch ? undefined : await findWatch(temporal, given, flags);
        if (watch && !flags.json) print(...watchLines(watch), ...(watch.openRun || watch.lastRun ? [''] : []));
        // A watch that has yet to start a run is all there is to show.
        if (watch && !watch.openRun && !watch.lastRun) return flags.json ? printJson({ watch }) : undefined;
        // It may have been named by its own id.
        const named =
          watch && given === watchWorkflowId(temporal.chains.taskQueue, watch.chain, watch.target) ? watch : undefined;
        const found = await findRun(temporal, named?.chain ?? given, {
          ...flags,
          target: named?.target ?? flags.target,
        }).catch(async (error: unknown) => {
          if (!(error instanceof NoRunError && !flags.watch && (watch || (await isKnownChain(temporal, given, flags)))))
            throw error;
        });
        if (!found && flags.json) return printJson({ watch });
        if (!found)
          return print(
            `Temporal has no run of ${given}: there has been none within the namespace's retention. "mlvchain freshness" says how its data stands.`,
          );
        const { run, open, hasResult } = found;
        if (open && flags.watch && temporal.embedded) await temporal.embedded.startWorker('full');
        else if (!hasResult) await ensureQueryWorker(temporal);
        if (flags.watch) return followToEnd(temporal, run, flags.json);
        const report = await temporal.within(() => run.status());
        if (flags.json) printJson({ ...report, watch });
        else print(...reportLines(report, commandFor(temporal, run)));
      });
    });
}
