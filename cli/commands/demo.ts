import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import type { ChainDocument } from '../../chain/schema.js';
import { CliError, ExitCode } from '../exit.js';
import { interruption, untilInterrupted } from '../interruption.js';
import { print, printStderr } from '../render/output.js';

const JOB_MS = 1200;
const CHANGED = 'stewards.penalties';

export function demoCommand(): Command {
  return new Command('demo')
    .description('Run the Formula 1 example against an emulated Fabric, with no account or set-up')
    .option('--keep', 'keep the Temporal UI up afterwards, until Ctrl-C')
    .option('--json', "print the first run's report as JSON")
    .action(demo);
}

async function demo(flags: { keep?: boolean; json?: boolean }): Promise<void> {
  printStderr('Fabric is emulated here: no tenant is called. Temporal is real, and embedded.');
  const { itemOf } = await import('../../engine/plan/chain.js');
  const { loadChainFile } = await import('../../planning/chain-file.js');
  const { startEmulator } = await import('../../emulator/index.js');
  const { readSettings } = await import('../../worker/settings.js');
  const { explainFileError } = await import('../../worker/embedded/disk.js');
  const { withEmbedded } = await import('../temporal/embedded.js');
  const { tenantFor } = await import('../fabric/emulated-tenant.js');
  const { reportLines } = await import('../render/report-text.js');
  const { follow, followToEnd } = await import('../temporal/follow.js');
  const { uiLink } = await import('../temporal/connect.js');

  const examples = fileURLToPath(new URL('../../../examples/formula-1', import.meta.url));
  const { chain, document } = await loadChainFile(join(examples, 'formula-1.yaml'));
  const folder = await mkdtemp(join(tmpdir(), 'mlvchain-demo-')).catch((error: unknown) => {
    throw explainFileError(error, tmpdir());
  });
  const fabric = await startEmulator({ workspaces: tenantFor([chain]), jobMs: JOB_MS });
  for (const step of Object.values(chain.steps)) fabric.item(itemOf(step).item).addHistory([JOB_MS, JOB_MS, JOB_MS]);
  const body = { errorCode: 'RequestBlocked', message: 'Too many requests.' };
  fabric.fault({ on: 'startJob', item: 'lh_f1_silver', reply: { status: 429, headers: { 'Retry-After': 4 }, body } });

  // None of the user's own settings apply, so that the demo cannot reach a real tenant.
  const settings = readSettings({
    ...fabric.env,
    MLVCHAIN_CHAINS: examples,
    TEMPORAL_CLI_PATH: process.env.TEMPORAL_CLI_PATH,
  });
  try {
    await withEmbedded({ folder, settings }, async (temporal) => {
      const quick = { ...(document as ChainDocument), defaults: { poll: { min: '500ms' } } };
      const { run } = await temporal.chains.start(quick);
      printStderr(`Temporal UI: ${uiLink(temporal, run.workflowId)}`, '');
      await temporal.embedded?.startWorker('full');
      await followToEnd(temporal, run, flags.json);

      fabric.item('lh_f1_teams').table(CHANGED).commit();
      printStderr('', `The stewards add a row to ${CHANGED}. A second run refreshes only what lies below it.`, '');
      const second = await follow(temporal, (await temporal.chains.start(quick)).run);
      (flags.json ? printStderr : print)(...reportLines(second));
      if (second.status !== 'succeeded') process.exitCode = ExitCode.failed;
      const throttled = fabric.calls.filter(({ status }) => status === 429).length;
      const jobs = fabric.jobs.filter(({ byApi }) => byApi).length;
      printStderr(
        '',
        `The emulator took ${fabric.calls.length} calls, answered ${throttled} with 429, and ran ${jobs} jobs.`,
      );
      printStderr(
        flags.keep
          ? `The UI stays up at ${temporal.uiUrl} until Ctrl-C.`
          : 'To look around the UI, run the demo with --keep.',
      );
      if (flags.keep) await untilInterrupted();
    });
  } catch (error) {
    if (!interruption().aborted || !(error instanceof CliError)) throw error;
    throw new CliError('Interrupted. Nothing is left running.', ExitCode.unreachable);
  } finally {
    await fabric.close();
    await rm(folder, { recursive: true, force: true });
  }
}
