import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { readOneFile } from '../../../chain/read-file.js';
import { watchStatus } from '../../../client/watches.js';
import { type Emulator, startEmulator } from '../../../emulator/index.js';
import type { Chain } from '../../../engine/plan/chain.js';
import type { RunReport } from '../../../engine/report/report.js';
import { type WatchReport, watchLines } from '../../../engine/watch/watch-report.js';
import { watchWorkflowId } from '../../../engine/wire-names.js';
import { FabricClient } from '../../../fabric/index.js';
import { loadChainFile } from '../../../planning/chain-file.js';
import { explainFileError } from '../../../worker/embedded/disk.js';
import { fabricOptions, readSettings } from '../../../worker/settings.js';
import { openStatusServer } from '../../../worker/status-server.js';
import { startUnattended } from '../../../worker/unattended.js';
import { CliError, ExitCode } from '../../exit.js';
import { tenantFor } from '../../fabric/emulated-tenant.js';
import { interruption, untilInterrupted } from '../../interruption.js';
import { print, printJson, printStderr } from '../../render/output.js';
import { reportLines } from '../../render/report-text.js';
import { type Temporal, uiLink } from '../../temporal/connect.js';
import { withEmbedded } from '../../temporal/embedded.js';
import { follow } from '../../temporal/follow.js';

const EXAMPLE = fileURLToPath(new URL('../../../../examples/retail', import.meta.url));
const JOB_MS = 1200;
const [FOR_SALES, FOR_FINANCE] = ['erp.stores', 'erp.payments'];
const MINUTES_AGO = 25;

export async function demo(flags: { keep?: boolean; json?: boolean }): Promise<void> {
  printStderr('Fabric is emulated here: no tenant is called. Temporal is real, and embedded.');
  const folder = await mkdtemp(join(tmpdir(), 'mlvchain-demo-')).catch((error: unknown) => {
    throw explainFileError(error, tmpdir());
  });
  let fabric: Emulator | undefined;
  try {
    const chains = join(folder, 'chains');
    const { chain } = await loadChainFile(await quickCopy(chains));
    const emulator = await startEmulator({ workspaces: tenantFor([chain]), jobMs: JOB_MS });
    fabric = emulator;
    // None of the user's own settings apply, so that the demo cannot reach a real tenant.
    const { TEMPORAL_CLI_PATH } = process.env;
    const settings = readSettings({ ...emulator.env, MLVCHAIN_CHAINS: chains, TEMPORAL_CLI_PATH });
    await withEmbedded({ folder, settings }, (temporal) => play(temporal, emulator, chain, flags));
  } catch (error) {
    if (!interruption().aborted || !(error instanceof CliError)) throw error;
    throw new CliError('Interrupted. Nothing is left running.', ExitCode.unreachable);
  } finally {
    await fabric?.close();
    await rm(folder, { recursive: true, force: true });
  }
}

/** The example's chain, with polls that suit jobs of a second. */
async function quickCopy(folder: string): Promise<string> {
  const { document } = await readOneFile(join(EXAMPLE, 'retail.yaml'));
  const written = z.looseObject({ lineage: z.array(z.looseObject({ path: z.string() })) }).parse(document);
  const lineage = written.lineage.map((one) => ({ ...one, path: join(EXAMPLE, one.path) }));
  await mkdir(folder);
  const file = join(folder, 'retail.json');
  await writeFile(file, JSON.stringify({ ...written, lineage, defaults: { poll: { min: '500ms' } } }));
  return file;
}

async function play(
  temporal: Temporal,
  fabric: Emulator,
  chain: Chain,
  flags: { keep?: boolean; json?: boolean },
): Promise<void> {
  const { chains } = temporal;
  const show = flags.json ? printStderr : print;
  const body = { errorCode: 'RequestBlocked', message: 'Too many requests.' };
  fabric.fault({ on: 'startJob', item: 'lh_silver', reply: { status: 429, headers: { 'Retry-After': 4 }, body } });
  const { run } = await chains.start(chain.name);
  printStderr(
    `Temporal UI: ${uiLink(temporal, run.workflowId)}`,
    '',
    'The steps follow from the Git export. A first run builds every view.',
    '',
  );
  await temporal.embedded?.startWorker('full');
  const first = await follow(temporal, run);
  if (flags.json) printJson(first);
  else print(...stepLines(first));

  for (const table of [FOR_SALES, FOR_FINANCE])
    fabric
      .item('lh_landing')
      .table(table)
      .commit({ at: Date.now() - MINUTES_AGO * 60_000 });
  printStderr(
    '',
    `Sales has a target lag of 30 minutes, and finance one of 24 hours. ${FOR_SALES} and ${FOR_FINANCE} each get a commit,`,
    `dated ${MINUTES_AGO} minutes back to spare you the wait. The watch refreshes only what is due.`,
    '',
  );
  for (const change of await chains.planSchedules([{ chain }])) await change.apply();
  const started = await watchUntil(temporal, chain, ({ openRun, lastRun }) => openRun ?? lastRun);
  const second = await follow(temporal, chains.getRun(started.workflowId, started.runId));
  show(...stepLines(second), '');
  show(...watchLines(await watchUntil(temporal, chain, (report) => report.lastRun && report)));
  if (first.status !== 'succeeded' || second.status !== 'succeeded') process.exitCode = ExitCode.failed;

  const throttled = fabric.calls.filter(({ status }) => status === 429).length;
  const jobs = fabric.jobs.filter(({ byApi }) => byApi).length;
  printStderr(
    '',
    `The emulator took ${fabric.calls.length} calls, answered ${throttled} with 429, and ran ${jobs} jobs.`,
  );
  if (flags.keep) await keepPageUp(temporal);
  else printStderr('To see the status page and the Temporal UI, run the demo with --keep.');
}

async function keepPageUp({ settings, client, uiUrl }: Temporal): Promise<void> {
  const page = await openStatusServer(settings.MLVCHAIN_STATUS_HOST, [0]);
  const fabric = new FabricClient(fabricOptions(settings));
  const stop = startUnattended({ settings, client, fabric, uiUrl, page, isRunning: () => true });
  printStderr(`The status page is at ${page.url}, and the Temporal UI at ${uiUrl}, until Ctrl-C.`);
  await untilInterrupted();
  stop();
}

/** A report without its views, and without the steps that were left out. */
function stepLines(report: RunReport): string[] {
  const ran = Object.entries(report.steps).filter(([, { reasonCode }]) => reasonCode !== 'notSelected');
  return reportLines({ ...report, steps: Object.fromEntries(ran.map(([name, { views, ...step }]) => [name, step])) });
}

async function watchUntil<Found>(
  { client, chains, within }: Temporal,
  { name }: Chain,
  find: (report: WatchReport) => Found | undefined,
): Promise<Found> {
  while (!interruption().aborted) {
    const report = await within(() => watchStatus(client, watchWorkflowId(chains.taskQueue, name)));
    const found = find(report);
    if (found) return found;
    if (report.problems.length > 0) throw new CliError(report.problems.join(' '), ExitCode.failed);
    await sleep(200);
  }
  throw new CliError('Interrupted.', ExitCode.unreachable);
}
