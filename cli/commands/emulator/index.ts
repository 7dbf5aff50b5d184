import { Command, InvalidArgumentError, Option } from 'commander';
import { withChainFlags } from '../../flags/chain-flags.js';
import { durationFlag } from '../../flags/duration-flag.js';
import type { ViewChoice } from './bad-data.js';
import type { EmulatorFlags } from './serve.js';

export function emulatorCommand(): Command {
  return withChainFlags(new Command('emulator'))
    .description('Serve a stand-in for Fabric that has every item your chains name')
    .argument('[chains...]', 'chain files, or folders of them (default: the examples)')
    .option('--port <port>', 'the port to listen on (default: any free one)', wholeNumber(0, 65_535))
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .addOption(
      new Option('--job-duration <duration>', 'how long each job runs').argParser(durationFlag).default(3000, '3s'),
    )
    .option('--retry-after <seconds>', 'Retry-After on each 202 (default: 1; Fabric sends 60)', wholeNumber(0, 86_400))
    .option('--requests-per-minute <count>', 'answer 429 past this many calls', wholeNumber(1, 1_000_000))
    .option('--fail <item[=code]>', "fail this item's first job; repeat it to fail the next too", addFailure)
    .option(
      '--drop-rows <lakehouse[/view]=rows>',
      "have this lakehouse's first refresh drop rows: a count, or a share such as 5% (repeatable)",
      addDroppedRows,
    )
    .option('--repeat-key <lakehouse[/view]>', "have this lakehouse's first refresh repeat a key (repeatable)", addView)
    .action(async (paths: string[], flags: EmulatorFlags) => {
      const { serveEmulator } = await import('./serve.js');
      await serveEmulator(paths, flags);
    });
}

function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

function viewChoice(text: string): ViewChoice {
  const [, lakehouse, view] = /^([^/=]+)(?:\/([^/=]+))?$/.exec(text) ?? [];
  if (!lakehouse) throw new InvalidArgumentError('Name it as LAKEHOUSE or LAKEHOUSE/SCHEMA.VIEW.');
  return { lakehouse, view };
}

function addView(text: string, earlier: ViewChoice[] = []): ViewChoice[] {
  return [...earlier, viewChoice(text)];
}

function addDroppedRows(text: string, earlier: EmulatorFlags['dropRows'] = []): EmulatorFlags['dropRows'] {
  const [, subject, count, percent] = /^(.+)=(?:(\d{1,15})|(\d+(?:\.\d+)?)%)$/.exec(text) ?? [];
  if (!subject || Number(percent) > 100) {
    throw new InvalidArgumentError('Write it as LAKEHOUSE=500, or with a share up to 100% as LAKEHOUSE=5%.');
  }
  return [...earlier, { ...viewChoice(subject), amount: Number(count ?? percent), isPercent: count === undefined }];
}

function addFailure(text: string, earlier: EmulatorFlags['fail'] = []): EmulatorFlags['fail'] {
  const [, item, errorCode = 'JobInstanceStatusFailed'] = /^([^=]+)(?:=(\S+))?$/.exec(text) ?? [];
  if (!item) throw new InvalidArgumentError('Write it as ITEM or ITEM=CODE.');
  return [...earlier, { item, errorCode }];
}
