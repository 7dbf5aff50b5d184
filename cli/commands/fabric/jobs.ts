import { isActive, type Job } from '../../../engine/job/job.js';
import { isId } from '../../../engine/plan/names.js';
import { formatDuration, formatTime } from '../../../engine/text/duration.js';
import type { JobInstance } from '../../../fabric/index.js';
import { listJobs } from '../../../tenant/job-list.js';
import { CliError } from '../../exit.js';
import { retryThrottled } from '../../fabric/access.js';
import { print, printJson, printStderr } from '../../render/output.js';
import { added, change, createOnce } from './changes.js';
import { type Fields, type Flags, findDefinition, openLakehouse, printMany, printOne } from './lakehouse.js';

export async function run(wanted: string, flags: Flags & { definition?: string }): Promise<void> {
  const open = await openLakehouse(wanted, flags);
  const { fabric, lakehouse } = open;
  const definition = flags.definition === undefined ? undefined : await findDefinition(open, flags.definition);
  const refreshes = async (): Promise<Job[]> => (await listJobs(fabric, { ...lakehouse, kind: 'lakehouse' })).jobs;
  const before = await retryThrottled(refreshes);
  const active = before.find(isActive);
  if (active) {
    const age = active.ageMs ? ` after ${formatDuration(active.ageMs)}` : '';
    printStderr(`Refresh ${active.id} is still active${age}, so Fabric may drop this one as Deduped or Cancelled.`);
  }
  if (definition?.extendedLineageExecutionContext) {
    printStderr(`"${definition.displayName}" also refreshes upstream lakehouses.`);
  }
  const jobId = await createOnce({
    noun: 'job',
    create: async () => (await fabric.jobs.refreshViews(lakehouse, { definitionId: definition?.id })).jobId,
    findNew: async () =>
      added(before, await refreshes()).flatMap(({ id, invokeType }) => (invokeType === 'Manual' ? [id] : [])),
  });
  printStderr(`Started a refresh of "${lakehouse.name}". "mlvchain fabric jobs get" shows how it is going.`);
  if (flags.json) printJson({ id: jobId });
  else print(jobId);
}

export async function list(wanted: string, flags: Flags): Promise<void> {
  const { fabric, lakehouse } = await openLakehouse(wanted, flags);
  const { jobs } = await retryThrottled(() => fabric.jobs.list(lakehouse));
  // A job without a start time has not started, so it is the newest.
  const startOf = ({ startedAt }: JobInstance): number => (startedAt ? Date.parse(startedAt) : Number.MAX_VALUE);
  const newestFirst = jobs.toSorted((a, b) => startOf(b) - startOf(a));
  printMany(flags, newestFirst, {
    columns: ['Id', 'Type', 'Trigger', 'Status', 'Started', 'Took', 'Error'],
    fields,
    none: `Lakehouse "${lakehouse.name}" has no recent jobs.`,
  });
}

export async function get(wanted: string, jobId: string, flags: Flags): Promise<void> {
  checkJobId(jobId);
  const { fabric, lakehouse } = await openLakehouse(wanted, flags);
  const { job } = await retryThrottled(() => fabric.jobs.get(lakehouse, jobId));
  printOne(flags, job, fields(job));
}

export async function cancel(wanted: string, jobId: string, flags: Flags): Promise<void> {
  checkJobId(jobId);
  const { fabric, lakehouse } = await openLakehouse(wanted, flags);
  await change(() => fabric.jobs.cancel(lakehouse, jobId));
  const id = jobId.toLowerCase();
  if (flags.json) printJson({ id, cancelRequested: true });
  else print(`Asked Fabric to cancel job ${id}. "mlvchain fabric jobs get" shows when it has stopped.`);
}

function checkJobId(jobId: string): void {
  if (!isId(jobId)) throw new CliError(`"${jobId}" is not a job id. "mlvchain fabric jobs list" shows them.`);
}

function fields({ id, jobType, invokeType, status, startedAt, endedAt, failure }: JobInstance): Fields {
  return {
    Id: id,
    Type: jobType,
    Trigger: invokeType,
    Status: status,
    Started: startedAt && formatTime(Date.parse(startedAt)),
    Ended: endedAt && formatTime(Date.parse(endedAt)),
    Took: startedAt && endedAt && formatDuration(Date.parse(endedAt) - Date.parse(startedAt)),
    Error: failure?.code,
    Message: failure?.message,
    'Request id': failure?.requestId,
  };
}
