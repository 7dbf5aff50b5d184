import { Command } from 'commander';
import { type ChainFlags, withChainFlags, withLocalFlag } from '../../flags/chain-flags.js';
import { print, printJson } from '../../render/output.js';
import type { Check } from './check.js';
import { type LiveFlags, runIfLive, withLiveFlags } from './live/flags.js';

type DoctorFlags = ChainFlags & LiveFlags & { local?: boolean; sendTestAlert?: boolean };

export function doctorCommand(): Command {
  return withLiveFlags(withLocalFlag(withChainFlags(new Command('doctor'))))
    .description("Check Temporal, the worker, the token and a chain's items. Only --live changes anything")
    .argument('[file]', 'a chain file, or a folder of them')
    .argument('[more...]', 'more files or folders')
    .option('--send-test-alert', 'also send an alert to the webhook, Teams and Slack, where they are set')
    .option('--json', 'print the checks as JSON')
    .action(async (file: string | undefined, more: string[], flags: DoctorFlags) => {
      const paths = file === undefined ? [] : [file, ...more];
      if (await runIfLive(paths, flags)) return;
      const { loadChains } = await import('./chains.js');
      const { checkFabric, checkTemporal } = await import('./checks.js');
      const { chains, failures } = await loadChains(paths, flags);
      const { checkOwners, sendTestAlerts } = await import('./alerts.js');
      const alerts = flags.sendTestAlert ? sendTestAlerts() : [];
      const checks = (
        await Promise.all([checkTemporal(flags.local), checkFabric(chains), failures, checkOwners(chains), alerts])
      ).flat();
      if (flags.json) printJson(checks.map(({ exitCode, ...check }) => check));
      else print(...checks.map(lineOf));
      process.exitCode = Math.max(0, ...checks.map(({ exitCode = 0 }) => exitCode));
    });
}

function lineOf({ result, file, subject, message }: Check): string {
  // A problem in a file begins with its place.
  const about = file === undefined ? [subject] : message.startsWith(`${file}:`) ? [] : [file, subject];
  return `${result.padEnd(7)} ${[...about, message].join(': ')}`;
}
