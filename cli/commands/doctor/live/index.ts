import { existsSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { timingFor } from '../../../../engine/call/call-result.js';
import { isActive } from '../../../../engine/job/job.js';
import { formatDuration } from '../../../../engine/text/duration.js';
import { DEFAULT_REQUEST_TIMEOUT_MS } from '../../../../fabric/fabric-client.js';
import { connectWithTedious } from '../../../../fabric/sql/tedious.js';
import { listJobs } from '../../../../tenant/job-list.js';
import { readSettings } from '../../../../worker/settings.js';
import { CliError, ExitCode } from '../../../exit.js';
import { findLakehouse, openFabric, retryThrottled } from '../../../fabric/access.js';
import { interruption } from '../../../interruption.js';
import { print, printJson, printStderr } from '../../../render/output.js';
import { confirm } from '../../fabric/changes.js';
import { ASSUMPTIONS, type Finding } from './assumptions.js';
import { Recording } from './recording.js';
import { runTrial } from './trial.js';

export interface LiveFlags {
  live?: string;
  workspace?: string;
  yes?: boolean;
  save?: string;
  timeout?: number;
  json?: boolean;
}

const DEFAULT_TIMEOUT_MS = 3_600_000;

export async function doctorLive(wanted: string, flags: LiveFlags): Promise<void> {
  const { save, timeout: timeoutMs = DEFAULT_TIMEOUT_MS } = flags;
  if (save !== undefined && existsSync(save)) throw cannotSave(save, 'EEXIST');
  const recording = save === undefined ? undefined : new Recording();
  const fabric = openFabric({ onExchange: recording?.onExchange });
  const lakehouse = await findLakehouse(fabric, wanted, flags.workspace);
  await confirm(
    [
      `This tries mlvchain's assumptions on the lakehouse "${lakehouse.name}", and uses its Spark capacity. It will:`,
      '  start a refresh of all its views, and cancel it',
      `  start another, and follow it to its end, for at most ${formatDuration(timeoutMs)}`,
      '  start a third on top of that, which Fabric should drop',
      '  sync the SQL endpoint, log in to it, and read the refresh metrics',
      "  read some tables' Delta logs in OneLake",
      '  refresh one view in full, through a definition that it saves and then deletes',
      'It cancels any of these jobs that still runs when it ends, also on Ctrl-C.',
    ],
    flags,
  );
  const { jobs } = await retryThrottled(() => listJobs(fabric, { ...lakehouse, kind: 'lakehouse' }));
  const active = jobs.find(isActive);
  if (active) {
    throw new CliError(
      `Refresh ${active.id} is running on "${lakehouse.name}". Try again when it has ended.`,
      ExitCode.failed,
    );
  }

  // Opened before any job starts, so that a bad path wastes none.
  const file =
    save === undefined
      ? undefined
      : await open(save, 'wx').catch(({ code }: NodeJS.ErrnoException) => Promise.reject(cannotSave(save, code)));
  const { findings, error } = await runTrial({
    fabric,
    connect: recording?.watching(connectWithTedious) ?? connectWithTedious,
    lakehouse,
    timing: timingFor(readSettings().FABRIC_REQUEST_TIMEOUT ?? DEFAULT_REQUEST_TIMEOUT_MS),
    timeoutMs,
    signal: interruption(),
  });
  if (flags.json) printJson(findings.map(explained));
  else print(...findings.flatMap(linesOf), '', summaryOf(findings));
  if (findings.some(({ result }) => result === 'not held')) process.exitCode = ExitCode.failed;
  // A job that was left running matters more than a file that could not be written.
  if (error) printStderr(...error.message.split('\n'));
  if (error) process.exitCode = error.exitCode;
  if (save !== undefined && file && recording) await write(file, save, findings, recording);
}

function explained(finding: Finding): Finding & { assumption: string; consequence?: string } {
  const { claim, otherwise } = ASSUMPTIONS[finding.id];
  return { ...finding, assumption: claim, consequence: finding.result === 'not held' ? otherwise : undefined };
}

function linesOf(finding: Finding): string[] {
  const { result, id, assumption, measured, detail, consequence } = explained(finding);
  const more = [measured, ...(detail?.split('\n') ?? []), ...(consequence ? [`So: ${consequence}`] : [])];
  return [`${result.padEnd(10)}  ${id}: ${assumption}`, ...more.map((line) => `${' '.repeat(12)}${line}`)];
}

function summaryOf(findings: readonly Finding[]): string {
  const count = (wanted: Finding['result']): string =>
    `${findings.filter(({ result }) => result === wanted).length} ${wanted}`;
  return `${count('held')}, ${count('not held')}, ${count('not tested')}.`;
}

async function write(
  file: FileHandle,
  path: string,
  findings: readonly Finding[],
  recording: Recording,
): Promise<void> {
  const { version } = createRequire(import.meta.url)('mlvchain/package.json') as { version: string };
  const { exchanges, leftOut } = recording;
  const report = {
    mlvchain: version,
    node: process.version,
    findings: findings.map(({ detail, ...rest }) => rest),
    exchanges,
    leftOut,
  };
  try {
    await file.writeFile(`${JSON.stringify(report, null, 2)}\n`);
  } catch (error) {
    throw cannotSave(path, (error as NodeJS.ErrnoException).code);
  } finally {
    await file.close();
  }
  printStderr(
    `Saved ${path}, without tokens or messages, and with names and ids replaced. Read it before you share it.`,
  );
}

function cannotSave(path: string, code: string | undefined): CliError {
  if (code === 'EEXIST') return new CliError(`${path} exists. Give --save another file.`);
  return new CliError(`Cannot write ${path} (${code}). Check that its folder exists, can be written to and has room.`);
}
