import { Command } from 'commander';

export function demoCommand(): Command {
  return new Command('demo')
    .description('Keep the retail example fresh against an emulated Fabric, with no account or set-up')
    .option('--keep', 'keep the status page and the Temporal UI up afterwards, until Ctrl-C')
    .option('--json', "print the first run's report as JSON")
    .action(async (flags: { keep?: boolean; json?: boolean }) => {
      const { demo } = await import('./play.js');
      await demo(flags);
    });
}
