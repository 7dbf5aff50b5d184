import { Command } from 'commander';
import type { RunHandle } from '../../client/index.js';
import { CliError } from '../exit.js';
import { type ChainFlags, withChainFlags, withLocalFlag, withRunArgument } from '../flags/chain-flags.js';
import { print, printJson, printStderr } from '../render/output.js';

type ControlFlags = ChainFlags & { local?: boolean; json?: boolean };

const PAUSED = 'Paused. Steps that are running go on.';
const EDITS = 'To use an edited chain, cancel the run and rerun it.';

export function controlCommands(): Command[] {
  const command = (name: string, description: string): Command =>
    withRunArgument(new Command(name)).description(description).option('--json', "print the run's report as JSON");
  const step = ['<step>', "the step's name"] as const;
  return [
    pauseCommand('pause', 'Start no further step of a run, or open a maintenance window').option(
      '--wait',
      'with --all: return once no job is running',
    ),
    pauseCommand('resume', 'Let a paused run go on, or end the maintenance window'),
    command('retry', 'Run a failed or cancelled step of an open run again')
      .argument(...step)
      .action((given: string, name: string, flags: ControlFlags) =>
        control(
          given,
          flags,
          (run) => run.retryStep(name),
          `Retrying ${name}, with the chain as it was when the run began. ${EDITS}`,
        ),
      ),
    command('skip', 'Let an open run go on without a step')
      .argument(...step)
      .action((given: string, name: string, flags: ControlFlags) =>
        control(given, flags, (run) => run.skipStep(name), `Skipped ${name}.`),
      ),
    command('cancel', 'Cancel a run, or one of its steps, and the jobs in Fabric')
      .argument('[step]', 'only this step')
      .option('-d, --detach', 'do not wait for Fabric to confirm')
      .action((given: string, name: string | undefined, flags: ControlFlags) =>
        name === undefined
          ? cancel(given, flags)
          : control(given, flags, (run) => run.cancelStep(name), `Cancelling ${name}.`),
      ),
  ];
}

function pauseCommand(verb: 'pause' | 'resume', description: string): Command {
  return withLocalFlag(
    withChainFlags(new Command(verb).argument('[run]', "a workflow id, a chain's name or a chain file")),
  )
    .description(description)
    .option('--json', "print the run's report as JSON")
    .option(
      '--all',
      verb === 'pause'
        ? 'open a maintenance window, in which only a run that a person starts may start jobs'
        : 'end the maintenance window',
    )
    .action(async (given: string | undefined, flags: ControlFlags & { all?: boolean; wait?: boolean }) => {
      if (Boolean(flags.all) === (given !== undefined)) throw new CliError('Name one run, or give --all.');
      if (given === undefined) return (await import('./pause-all.js')).pauseOrResumeAll(verb === 'pause', flags);
      if (flags.wait) throw new CliError('--wait goes with --all.');
      return control(given, flags, (run) => run[verb](), verb === 'pause' ? PAUSED : 'Resumed.', verb);
    });
}

async function control(
  given: string,
  flags: ControlFlags,
  send: (run: RunHandle) => Promise<void>,
  done: string,
  verb?: 'pause' | 'resume',
): Promise<void> {
  const { WorkflowNotFoundError, WorkflowUpdateFailedError } = await import('@temporalio/client');
  const { ensureQueryWorker } = await import('../temporal/workers.js');
  const { withTemporal } = await import('../temporal/with-temporal.js');
  const { findRun } = await import('../temporal/find-run.js');
  const { commandFor } = await import('../temporal/follow.js');
  const { pauseOrResumeStarter } = await import('../temporal/pause-starter.js');
  await withTemporal(flags, async (temporal) => {
    if (verb && (await pauseOrResumeStarter(temporal, given, verb, flags.json))) return;
    const { run, open } = await findRun(temporal, given, flags);
    const ended = new CliError(
      `${run.workflowId} has ended. To redo what did not succeed: ${commandFor(temporal, run)('rerun')}`,
    );
    if (!open) throw ended;
    await ensureQueryWorker(temporal);
    await temporal
      .within(() => send(run))
      .catch((error: unknown) => {
        if (error instanceof WorkflowNotFoundError) throw ended;
        throw error instanceof WorkflowUpdateFailedError ? new CliError(error.cause?.message ?? error.message) : error;
      });
    const report = temporal.within(() => run.status());
    if (flags.json) printJson(await report);
    else print(done);
    // The request has been carried out, so a failed query is no failure of the command.
    if ((await report.catch(() => undefined))?.status === 'paused' && !verb)
      printStderr(`The run is paused, so no step starts until: ${commandFor(temporal, run)('resume')}`);
    if (temporal.embedded?.hasOtherWorker() === false) {
      printStderr(
        'No worker runs here, so nothing reaches Fabric until you re-attach with "mlvchain status --local --watch".',
      );
    }
  });
}

async function cancel(given: string, flags: ControlFlags & { detach?: boolean }): Promise<void> {
  const { WorkflowNotFoundError } = await import('@temporalio/client');
  const { ensureQueryWorker, requireOtherWorker } = await import('../temporal/workers.js');
  const { withTemporal } = await import('../temporal/with-temporal.js');
  const { findRun } = await import('../temporal/find-run.js');
  const { closing, commandFor, follow } = await import('../temporal/follow.js');
  const { reportLines } = await import('../render/report-text.js');
  const { cancelBackfill, findBackfill } = await import('../temporal/follow-backfill.js');
  await withTemporal(flags, async (temporal) => {
    const backfill = await findBackfill(temporal, given);
    if (backfill) return cancelBackfill(temporal, backfill, flags);
    const { run, open, hasResult } = await findRun(temporal, given, { ...flags, onlyIfAlone: true });
    if (flags.detach) requireOtherWorker(temporal);
    await temporal
      .within(async () => open && run.cancel())
      .catch((error: unknown) => {
        // It ended just now.
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      });
    printStderr(open ? `Cancelling ${run.workflowId}.` : `${run.workflowId} had already ended.`);
    if (flags.detach) return flags.json ? printJson({ workflowId: run.workflowId }) : undefined;
    if (open) await temporal.embedded?.startWorker('full');
    else if (!hasResult) await ensureQueryWorker(temporal);
    const report = await (open ? follow(temporal, run) : temporal.within(() => run.status()));
    await closing(temporal, run);
    if (flags.json) printJson(report);
    else print(...reportLines(report, commandFor(temporal, run)));
  });
}
