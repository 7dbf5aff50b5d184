import { Command } from 'commander';
import type { BackfillInput } from '../../chain/backfill-input.js';
import { isFileName } from '../flags/chain-flags.js';
import { type RequestFlags, requestFor, withRequestFlags } from '../flags/request-flags.js';
import { print, printJson } from '../render/output.js';

interface BackfillFlags extends RequestFlags, Pick<BackfillInput, 'from' | 'to' | 'stopOnFailure'> {}

export function backfillCommand(): Command {
  const command = new Command('backfill')
    .description("Run a chain for each of its schedule's times in a range of days, oldest first")
    .requiredOption('--from <date>', "the first day or time, such as 2026-11-01, in the schedule's time zone")
    .requiredOption('--to <date>', 'the last day or time, such as yesterday')
    .option('--stop-on-failure', 'start no further run once one has failed');
  return withRequestFlags(command, {
    dryRun: 'list the runs, and start none',
    priority: 'higher goes first where runs or jobs wait (default: 100 below ordinary runs)',
    id: 'a workflow id. A new one also redoes the days that an earlier backfill got done',
  }).action(backfill);
}

async function backfill(chain: string, flags: BackfillFlags): Promise<void> {
  const { parseBackfillInput } = await import('../../chain/backfill-input.js');
  const { from, to, stopOnFailure } = flags;
  const file = isFileName(chain) ? chain : undefined;
  const input: BackfillInput = { ...(await requestFor(chain, flags)), from, to, stopOnFailure, file };
  parseBackfillInput(input);
  const { announce, withWorker } = await import('../temporal/start-run.js');
  const { followBackfill } = await import('../temporal/follow-backfill.js');
  await withWorker(flags, async (temporal) => {
    const { backfill, attached } = await temporal.within(() => temporal.chains.backfill(input, { id: flags.id }));
    const { workflowId } = backfill;
    await announce(temporal, workflowId, attached);
    if (flags.detach) {
      await (await import('../temporal/detach.js')).untilBackfillIsPlanned(temporal, backfill);
      return flags.json ? printJson({ workflowId, attached }) : print(workflowId);
    }
    await temporal.embedded?.startWorker('full');
    await followBackfill(temporal, backfill, flags.json);
  });
}
