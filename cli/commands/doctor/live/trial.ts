import { formatDuration } from '../../../../engine/text/duration.js';
import { CliError, ExitCode } from '../../../exit.js';
import { FabricCallError } from '../../../fabric/access.js';
import { printStderr } from '../../../render/output.js';
import { ASSUMPTIONS, type AssumptionId, type Finding, finding, notTested } from './assumptions.js';
import type { Trial } from './context.js';
import { cancelFinding, commonFindings, endText, overlapFinding } from './job-findings.js';
import { chooseTables, deltaLogFinding, nameOf, readSamples, viewFindings } from './onelake-findings.js';
import { SelectionTrial } from './selection.js';
import { checkSql } from './sql-findings.js';
import { hasEnded, isCompleted, latest, TrialJobs } from './trial-jobs.js';

export interface TrialResult {
  /** One for each assumption, however far the trial got. */
  findings: Finding[];
  /** Why it ended early, or what it left behind. */
  error?: CliError;
}

/** Tries each assumption. Whatever happens, it cancels the jobs that it started and that still run. */
export async function runTrial(trial: Trial): Promise<TrialResult> {
  const jobs = new TrialJobs(trial.fabric, trial.lakehouse, trial.timing);
  const selection = new SelectionTrial(trial);
  const found: Finding[] = [];
  let error: CliError | undefined;
  try {
    await tryEverything(trial, jobs, selection, found);
  } catch (thrown) {
    if (!(thrown instanceof CliError)) throw thrown;
    error = thrown;
  } finally {
    const open = await jobs.stopAll();
    const { workspaceId, itemId } = trial.lakehouse;
    const place = `--workspace ${workspaceId} ${itemId}`;
    const lines = [
      ...open.map(
        ({ id }) => `Job ${id} may still be running. Stop it with: mlvchain fabric jobs cancel ${place} ${id}`,
      ),
      ...(jobs.inDoubt
        ? [`A job may have started that cannot be told from others. Look with: mlvchain fabric jobs list ${place}`]
        : []),
      ...(await selection.cleanUp(open.length === 0 && !jobs.inDoubt)),
    ];
    if (lines.length > 0) error = new CliError([error?.message ?? [], lines].flat().join('\n'), ExitCode.unreachable);
  }
  found.push(...commonFindings(jobs.started, trial.timing));
  const findings = (Object.keys(ASSUMPTIONS) as AssumptionId[]).map(
    (id) => found.find((one) => one.id === id) ?? notTested(id, 'The trial did not get that far.'),
  );
  return { findings, error };
}

async function tryEverything(
  trial: Trial,
  jobs: TrialJobs,
  selection: SelectionTrial,
  found: Finding[],
): Promise<void> {
  const { timing, timeoutMs, signal } = trial;
  const follow = async (done: () => boolean): Promise<void> => {
    if (await jobs.until(done, timeoutMs, signal)) return;
    throw new CliError(
      `The refresh had not ended after ${formatDuration(timeoutMs)}. Raise --timeout, or try a smaller lakehouse.`,
      ExitCode.failed,
    );
  };
  printStderr("Listing the lakehouse's tables in OneLake.");
  const tables = await chooseTables(trial);

  // The cancel comes first, so that the views are left as a whole refresh made them.
  printStderr('Starting a refresh, to cancel it.');
  const cancelled = await jobs.start(signal);
  await follow(() => cancelled.seen.length > 0);
  if (!hasEnded(cancelled)) await jobs.cancel(cancelled, signal);
  const stopped = await jobs.until(() => hasEnded(cancelled), timing.patienceMs, signal);
  await jobs.list(signal);
  found.push(cancelFinding(cancelled, jobs.listed, timing));
  if (!stopped) return;

  printStderr('Starting a refresh, and a second on top of it.');
  const first = await jobs.start(signal);
  await follow(() => first.seen.length > 0);
  const second = hasEnded(first)
    ? undefined
    : await jobs.start(signal).catch((error: unknown) => {
        if (!(error instanceof FabricCallError && error.cause.kind === 'refused')) throw error;
        found.push(
          finding('overlap', false, `The second start was refused as ${error.cause.code}.`, error.cause.message),
        );
        return undefined;
      });
  printStderr('Waiting for the refresh to end.');
  await follow(() => jobs.started.every(hasEnded));
  const samples = await readSamples(trial, tables);
  await follow(() => jobs.started.every((job) => jobs.hasListResult(job)));
  await jobs.list(signal);
  found.push(overlapFinding(first, second, jobs.listed), await deltaLogFinding(trial, samples));

  const completed = [first, second].find((job) => job && isCompleted(job));
  const { startedAt, endedAt } = (completed && latest(completed)) ?? {};
  const times = startedAt && endedAt ? { startedAt, endedAt } : undefined;
  printStderr('Syncing the SQL endpoint, and reading the metrics.');
  const sql = await checkSql(trial, times);
  found.push(...sql.findings, ...viewFindings(samples, times, sql.refreshes));

  if (completed) {
    const views = samples.filter((one) => one.view || sql.refreshes.some(({ view }) => view === nameOf(one)));
    found.push(await selection.run(views, jobs, follow));
  }

  const end = latest(first);
  if (completed || !end) return;
  const cause = end.failure ? `: ${end.failure.message}` : '.';
  throw new CliError(
    `The refresh ended ${endText(end)}${cause}\nTry a lakehouse whose views refresh, to test the rest.`,
    ExitCode.failed,
  );
}
