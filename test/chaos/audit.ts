// Holds the emulator's record to the promises. Each function returns the breaches that it finds.
import { setTimeout as sleep } from 'node:timers/promises';
import { jobQueueId, Query, WorkflowType } from '../../engine/wire-names.js';

const FINAL = ['Completed', 'Failed', 'Cancelled', 'Deduped'];

export function staleSuccesses(fabric, runs, explain = (_evidence: string) => {}) {
  const jobOf = (step) => fabric.jobs.find(({ id }) => id === step.jobId);
  return runs.flatMap(({ id, chain, report }) =>
    Object.entries(report.steps).flatMap(([name, step]) => {
      if (step.status !== 'succeeded' || step.carriedFrom) return [];
      const { lakehouse, definition, dependsOn, views } = chain.steps[name];
      const [item, job] = [fabric.item(lakehouse), jobOf(step)];
      const scope = item.definitions.find(({ displayName }) => displayName === definition)?.id;
      const wanted = views ?? item.views.existing.map(({ fullName }) => fullName);
      const covers =
        job?.byApi &&
        job.status === 'Completed' &&
        job.itemId === item.id &&
        // A repair refreshes in full, by a copy of the definition.
        (!definition || job.definitionId === scope || job.full) &&
        wanted.every((view) => job.views.some(({ name, status }) => name === view && status === 'refreshed'));
      const upstream = dependsOn
        .map((above) => ({ ...report.steps[above], lakehouse: chain.steps[above].lakehouse }))
        .filter(({ reasonCode }) => reasonCode !== 'notSelected');
      const jobEnds = upstream.map((above) => (above.status === 'succeeded' ? jobOf(above)?.endedAt : Number.NaN));
      const readyAt = Math.max(
        Date.parse(report.startedAt),
        ...jobEnds,
        ...upstream.map(({ endedAt }) => Date.parse(endedAt)),
      );
      const ends = upstream.map(({ lakehouse }, index) => ({ lakehouse, at: jobEnds[index] }));
      const fresh =
        covers && (step.reused ? mayBeReused(fabric, chain.steps[name], job, ends, readyAt) : job.createdAt >= readyAt);
      if (fresh) return [];
      explain(
        `${id}/${name} ${JSON.stringify({ spec: chain.steps[name], step, readyAt, jobs: jobsAround(item, job) })}`,
      );
      return [`${id}/${name}`];
    }),
  );
}

/** The seed does not repeat the timing, so a breach must bring its evidence. */
function jobsAround({ jobs }, job) {
  const index = jobs.indexOf(job);
  return jobs.slice(Math.max(0, index - 2), index + 4);
}

function mayBeReused(fabric, { lakehouse, views, freshFor, sources }, job, endsAbove, readyAt) {
  const between = (time) => time > job.startedAt && time < readyAt;
  const spoiled = fabric
    .item(lakehouse)
    .jobs.some((later) => between(later.createdAt) && later.status !== 'Completed' && writes(later, views));
  if (spoiled || Number.isNaN(readyAt)) return false;
  const follows = ({ at }) => job.startedAt >= at;
  if (freshFor && job.createdAt >= readyAt - Number.parseInt(freshFor, 10) && endsAbove.every(follows)) return true;
  const read = [sources ?? []].flat().map((source) => sourceOf(fabric, source));
  return (
    read.length > 0 &&
    read.every(({ item, view }) => !item.table(view).commits.some(({ at }) => between(at))) &&
    endsAbove.every((end) => follows(end) || read.some(({ item }) => item.name === end.lakehouse))
  );
}

function sourceOf(fabric, source) {
  const [lakehouse, ...view] = source.split('.');
  return { item: fabric.item(lakehouse), view: view.join('.') };
}

function writes(job, views) {
  return job.views.some(({ name }) => views?.includes(name) ?? true);
}

/** Each job of ours with each view that it read. `reads` lists those by lakehouse. */
export function readings(fabric, reads: Record<string, string[]>) {
  return Object.entries(reads).flatMap(([lakehouse, sources]) =>
    fabric
      .item(lakehouse)
      .jobs.filter(({ byApi }) => byApi)
      .flatMap((job) => sources.map((source) => ({ job, source, ...sourceOf(fabric, source) }))),
  );
}

/** A job of ours that overlapped another of ours which wrote what it reads. */
export function mixedReads(fabric, reads) {
  const beganBeforeEnd = ({ createdAt }, { endedAt = Number.POSITIVE_INFINITY }) => createdAt < endedAt;
  return readings(fabric, reads).flatMap(({ job, source, item, view }) =>
    item.jobs
      .filter((other) => other.byApi && writes(other, [view]))
      .filter((other) => beganBeforeEnd(job, other) && beganBeforeEnd(other, job))
      .map(({ id }) => `${job.id} read ${source} during ${id}`),
  );
}

/** A job of ours that read a view with dropped rows or a repeated key. `accepts` say when each call began and ended. */
export function ungatedReads(fabric, reads, accepts) {
  return readings(fabric, reads).flatMap(({ job, source, item, view }) => {
    const refreshes = item.views.metrics.filter((row) => row.view.fullName === view && row.at < job.createdAt);
    const lastFull = refreshes.findLastIndex(({ policy }) => policy === 'full');
    const breaches = [
      ...refreshes.filter(({ plan }, index) => index >= lastFull && plan.dropped > 0),
      ...refreshes.slice(-1).filter(({ plan }) => plan.repeatKey),
    ];
    const isAccepted = ({ at }) =>
      accepts.some(({ name, from, to }) => [item.name, source].includes(name) && to > at && from < job.createdAt);
    return breaches.every(isAccepted) ? [] : [`${job.id} read ${source}`];
  });
}

/** Each watched output must in the end have seen the last commit. */
export function missedCommits(fabric) {
  const completed = (name) => fabric.item(name).jobs.filter(({ status }) => status === 'Completed');
  const { at } = fabric.item('raw').table('dbo.orders').commits.at(-1);
  const saw = completed('upper').find(({ startedAt }) => startedAt >= at);
  return ['lower', 'beside']
    .filter((name) => !completed(name).some(({ startedAt }) => startedAt >= saw?.endedAt))
    .map((name) => `${name} lacks the last commit to raw.dbo.orders`);
}

/** A start while as many of our jobs as the limit allows were running. */
export function overLimit(fabric, limit, leftToPeople = new Set()) {
  const ours = fabric.jobs.filter(({ byApi, id }) => byApi && !leftToPeople.has(id));
  const runningAt = (time, among) => among.filter(({ endedAt = Number.POSITIVE_INFINITY }) => endedAt > time).length;
  return ours.filter((job, index) => runningAt(job.createdAt, ours.slice(0, index)) >= limit).map(({ id }) => id);
}

/** A start while one of our jobs still ran on the item, or before we had asked after the last one. */
export function duplicateJobs(fabric, leftToPeople = new Set()) {
  const ours = fabric.jobs.filter(({ byApi }) => byApi);
  return ours.flatMap((job, index) => {
    const last = ours.slice(0, index).findLast(({ itemId }) => itemId === job.itemId);
    if (!last) return [];
    const followed = fabric
      .item(job.itemId)
      .calls.some((call) => call.operation === 'getJob' && call.jobId === last.id && call.at <= job.createdAt);
    return (followed || leftToPeople.has(last.id)) && last.endedAt <= job.createdAt ? [] : [job.id];
  });
}

/** A job of ours whose end we never saw, or a stranger's that we tried to cancel. */
export function orphans(fabric) {
  return fabric.jobs.flatMap((job) => {
    const calls = fabric.item(job.itemId).calls.filter(({ jobId }) => jobId === job.id);
    const fine = job.byApi
      ? calls.some(({ operation, responseBody }) => operation === 'getJob' && FINAL.includes(responseBody?.status))
      : calls.every(({ operation }) => operation !== 'cancelJob');
    return fine ? [] : [job.id];
  });
}

/** `owners` say when each job's workflow recorded a Retry-After. A reply that died with its worker binds nobody. */
export function earlyCalls(fabric, owners) {
  return owners.flatMap(({ itemId, closedAt, recordedAt }) => {
    // Other runs may list the item's jobs or definitions meanwhile, so only the calls about a job are surely the owner's.
    const calls = fabric.item(itemId).calls.filter(({ operation }) => /Jobs?$/.test(operation));
    return recordedAt.flatMap((time) => {
      const reply = calls.findLast(({ repliedAt, retryAfterSeconds }) => repliedAt <= time && retryAfterSeconds > 0);
      const until = Math.min(reply.repliedAt + reply.retryAfterSeconds * 1000, closedAt);
      const exempt = ({ operation }) => operation === 'listJobs' || (operation === 'cancelJob' && reply.status < 300);
      return calls
        .filter((call) => call.at > time && call.at < until && !exempt(call))
        .map(({ operation, at }) => `${operation} at ${at}`);
    });
  });
}

/** A run whose status hides a step that did not succeed, or a failure that does not say why. */
export function silentFailures(runs) {
  return runs.flatMap(({ id, report }) => {
    const steps = Object.values(report.steps);
    const hidden =
      report.status === 'succeeded' &&
      steps.some(({ status, reasonCode }) => status !== 'succeeded' && reasonCode !== 'notSelected');
    const isMute = ({ status, error, reason }) =>
      status === 'failed' ? !error?.message : status === 'blocked' && !reason;
    return hidden || steps.some(isMute) ? [id] : [];
  });
}

/** What still holds something `withinMs` after every run has closed. Only the records, the alerts and the job queue stay open. */
export async function locksLeftBehind(client, taskQueue, withinMs) {
  const queueId = jobQueueId(taskQueue);
  for (const deadline = Date.now() + withinMs; ; await sleep(300)) {
    const { holders, waiting, window } = await client.workflow.getHandle(queueId).query(Query.line);
    const left = [...holders, ...waiting].map(({ name }) => `the ticket of ${name}`);
    if (window?.open) left.push('the maintenance window');
    for await (const { workflowId, type } of client.workflow.list({ query: 'ExecutionStatus = "Running"' }))
      if (![WorkflowType.record, WorkflowType.alerts].includes(type) && workflowId !== queueId) left.push(workflowId);
    if (left.length === 0 || Date.now() >= deadline) return left;
  }
}
