import { type Command, InvalidArgumentError } from 'commander';
import { CliError } from '../../../exit.js';
import { durationFlag } from '../../../flags/duration-flag.js';
import type { LiveFlags } from './index.js';

export type { LiveFlags };

const NEED_LIVE = ['workspace', 'yes', 'save', 'timeout'];

export function withLiveFlags(command: Command): Command {
  return command
    .option('--live <lakehouse>', "refresh this lakehouse, to try mlvchain's assumptions about Fabric; it asks first")
    .option('-w, --workspace <workspace>', "with --live: the workspace's name or id")
    .option('-y, --yes', 'with --live: do not ask')
    .option('--save <file>', 'with --live: write the exchanges for a bug report, without tokens, names or ids')
    .option('--timeout <duration>', 'with --live: how long the refresh may take (default: 1h)', duration);
}

/** Runs the live trial if the flags ask for it, and says whether they did. */
export async function runIfLive(files: readonly string[], flags: LiveFlags): Promise<boolean> {
  const given = Object.keys(flags);
  if (flags.live === undefined) {
    const stray = given.find((flag) => NEED_LIVE.includes(flag));
    if (stray) throw new CliError(`--${stray} has no effect without --live LAKEHOUSE. Add that, or remove it.`);
    return false;
  }
  const other = given.find((flag) => ![...NEED_LIVE, 'live', 'json'].includes(flag));
  const stray = files[0] ?? (other && `--${other}`);
  if (stray) throw new CliError(`--live tries one lakehouse, with no chain and no Temporal. Remove ${stray}.`);
  await (await import('./index.js')).doctorLive(flags.live, flags);
  return true;
}

function duration(text: string): number {
  const ms = durationFlag(text);
  if (ms > 0) return ms;
  throw new InvalidArgumentError('Give it a length and a unit, as in 90s or 1h30m.');
}
