import { Command } from 'commander';
import { type ChainFlags, withRunArgument } from './chain-options.js';
import { print, printJson } from './output.js';

export function statusCommand(): Command {
  return withRunArgument(new Command('status'))
    .description('Show where a run stands')
    .option('-w, --watch', 'follow it to its end, and exit as "run" would')
    .option('--json', 'print the report as JSON')
    .action(async (given: string, flags: ChainFlags & { local?: boolean; watch?: boolean; json?: boolean }) => {
      const { withTemporal } = await import('./temporal.js');
      const { findRun } = await import('./find-run.js');
      const { conclude, follow, steering } = await import('./follow.js');
      const { reportLines } = await import('./report-text.js');
      await withTemporal(flags, flags.watch ? 'works' : 'answers', async (temporal) => {
        const { run } = await findRun(temporal, given, flags);
        if (flags.watch) return conclude(await follow(temporal, run), flags.json);
        const report = await temporal.within(() => run.status());
        if (flags.json) printJson(report);
        else print(...reportLines(report, steering(temporal, run)));
      });
    });
}
