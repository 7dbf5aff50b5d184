import { Command } from 'commander';
import { addValue } from '../../flags/view-flags.js';

export function initCommand(): Command {
  return new Command('init')
    .description("Write a first chain from Fabric's Git export, or with -w from the tenant")
    .usage('[options] [folder | file]')
    .argument('[file]', "the export's folder, or else the chain file to create (default: NAME.yaml)")
    .option(
      '-w, --workspace <workspace>',
      "a workspace's name, id or URL from the portal; with a folder, [PATH=]NAME (repeatable)",
      addValue,
    )
    .option('--name <name>', "the chain's name (default: that of the folder, the file or the first workspace)")
    .action(async (path: string | undefined, flags: { workspace?: string[]; name?: string }) => {
      await (await import('./init.js')).init(path, flags);
    });
}
