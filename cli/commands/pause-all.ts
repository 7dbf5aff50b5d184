import { setTimeout as sleep } from 'node:timers/promises';
import { runningJobs, setWindow } from '../../client/maintenance.js';
import * as replay from '../../client/replay/pause-all.js';
import { someOf } from '../../engine/text/text.js';
import { jobQueueId } from '../../engine/wire-names.js';
import { CliError, ExitCode } from '../exit.js';
import { interruption } from '../interruption.js';
import { print, printJson, printStderr } from '../render/output.js';
import { resumedLines } from '../render/resumed-text.js';
import type { Temporal } from '../temporal/connect.js';
import { withTemporal } from '../temporal/with-temporal.js';
import { ensureQueryWorker } from '../temporal/workers.js';

const RECHECK_MS = 1000;
const ALL_MS = 5 * 60_000;

const OPENED = 'A maintenance window is open. Only a run that a person starts from now on may start jobs.';

export async function pauseOrResumeAll(
  paused: boolean,
  flags: { local?: boolean; wait?: boolean; json?: boolean },
): Promise<void> {
  await withTemporal(flags, async (temporal) => {
    const { client, chains, within } = temporal;
    const { taskQueue } = chains;
    if (flags.wait) await temporal.embedded?.startWorker('full');
    await ensureQueryWorker(temporal);
    const changed = await within(() => setWindow({ client, taskQueue }, paused), ALL_MS);
    const resumed = paused ? [] : await within(() => replay.resumeAll(client, taskQueue), ALL_MS).catch(unlisted);
    const ids = [...(changed ? [jobQueueId(taskQueue)] : []), ...resumed.map(({ id }) => id)];
    if (flags.json)
      printJson(
        paused ? { paused: ids } : { resumed: ids, starts: resumed.filter(({ madeUp, skipped }) => madeUp || skipped) },
      );
    else if (paused) print(changed ? OPENED : 'A maintenance window is open already.');
    else
      print(
        ids.length > 0 ? 'The maintenance window has ended.' : 'No maintenance window is open.',
        ...resumed.flatMap((one) => [`Resumed ${one.id}`, ...resumedLines(one)]),
      );
    if (flags.wait) await untilNoJobRuns(temporal);
  });
}

async function untilNoJobRuns({ client, chains, within }: Temporal): Promise<void> {
  for (let shown = ''; !interruption().aborted; await sleep(RECHECK_MS)) {
    const running = await within(() => runningJobs({ client, taskQueue: chains.taskQueue }));
    if (running.length === 0) return printStderr('No job is running.');
    const line = `Waiting for ${someOf(running, 5)}.`;
    if (line !== shown) printStderr(line);
    shown = line;
  }
  throw new CliError('Interrupted. The window stays open, and jobs may still be running.', ExitCode.unreachable);
}

// The window itself has ended, which takes no list.
function unlisted(): [] {
  printStderr('Temporal did not list its workflows. If release 0.2.0 opened the window, run this again.');
  return [];
}
