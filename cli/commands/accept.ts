import { Command } from 'commander';
import { withLocalFlag } from '../flags/chain-flags.js';
import { print, printJson } from '../render/output.js';

export function acceptCommand(): Command {
  return withLocalFlag(new Command('accept'))
    .description('Let jobs read a view whose quality gate failed')
    .argument('<view>', 'LAKEHOUSE.SCHEMA.VIEW, or a lakehouse for all of its views')
    .option('--json', 'print the views as JSON')
    .action(async (name: string, flags: { local?: boolean; json?: boolean }) => {
      const { withTemporal } = await import('../temporal/with-temporal.js');
      const accepted = await withTemporal(flags, ({ chains, within }) => within(() => chains.accept(name)));
      if (flags.json) printJson({ accepted });
      else print(...accepted.map((view) => `Accepted ${view}.`), 'Retry or rerun the steps that it blocked.');
    });
}
