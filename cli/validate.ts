import { Command } from 'commander';
import { counted } from '../chain/text.js';
import { type ChainFlags, variableOptions, withChainFlags } from './chain-options.js';
import { print, printJson } from './output.js';

export function validateCommand(): Command {
  return withChainFlags(new Command('validate'))
    .description('Check a chain file, without calling anything')
    .argument('<file>', 'a chain file')
    .option('--json', 'print the chain with its variables filled in and its defaults applied')
    .action(async (file: string, flags: ChainFlags & { json?: boolean }) => {
      const { loadChainFile } = await import('../chain-file/chain-file.js');
      const { chain, target } = await loadChainFile(file, variableOptions(flags));
      if (flags.json) printJson(chain);
      else
        print(
          `${chain.name}${target ? ` (${target})` : ''} is valid: ${counted(Object.keys(chain.steps).length, 'step')}.`,
        );
    });
}
