import { z } from 'zod';
import { type Failure, readFailure } from './failure.js';
import { id, optional, timestamp } from './fields.js';
import { type ItemRef, itemRoute, route } from './routes.js';
import type { CallOptions, Service } from './service.js';

export interface JobInstance {
  /** In lower case. */
  id: string;
  jobType?: string;
  /** `Manual` or `Scheduled`, among others. */
  invokeType?: string;
  /** `NotStarted`, `InProgress`, `Completed`, `Failed`, `Cancelled` or `Deduped`. Fabric may add more. */
  status: string;
  /** ISO 8601 in UTC, by Fabric's clock. */
  startedAt?: string;
  endedAt?: string;
  failure?: Failure;
}

export interface StartedJob {
  jobId: string;
  /** How long to wait before the first poll. */
  retryAfterMs?: number;
}

export interface PolledJob {
  job: JobInstance;
  retryAfterMs?: number;
}

export interface JobList {
  /** In no particular order. */
  jobs: JobInstance[];
  /** When the first page was sent, by Fabric's clock, in milliseconds since 1970. */
  listedAt?: number;
}

export type JobParameters = Record<string, string | number | boolean>;

const jobFields = z.object({
  jobType: optional(z.string()),
  invokeType: optional(z.string()),
  status: z.string(),
  startTimeUtc: optional(timestamp),
  endTimeUtc: optional(timestamp),
  failureReason: z.unknown().optional(),
});

// A listed job whose status cannot be read may well be running, so it stays in the list.
const listedJob = jobFields.extend({ id, status: z.string().catch('Unknown') }).transform((job) => toJob(job.id, job));

function toJob(id: string, fields: z.output<typeof jobFields>): JobInstance {
  const { jobType, invokeType, status, startTimeUtc: startedAt, endTimeUtc: endedAt } = fields;
  return { id, jobType, invokeType, status, startedAt, endedAt, failure: readFailure(fields.failureReason) };
}

/** Jobs of lakehouses, notebooks and pipelines. No start is idempotent: after an `unavailable` error, list first. */
export class Jobs {
  readonly #fabric: Service;

  constructor(fabric: Service) {
    this.#fabric = fabric;
  }

  /** Refreshes what an execution definition selects, or else every view of the lakehouse. */
  async refreshViews(
    ref: ItemRef,
    { definitionId }: { definitionId?: string } = {},
    options?: CallOptions,
  ): Promise<StartedJob> {
    const body = definitionId === undefined ? undefined : { executionData: { mlvExecutionDefinitionId: definitionId } };
    return this.#start(`${itemRoute(ref, 'lakehouses')}/jobs/refreshMaterializedLakeViews/instances`, body, options);
  }

  async runNotebook(
    ref: ItemRef,
    { parameters }: { parameters?: JobParameters } = {},
    options?: CallOptions,
  ): Promise<StartedJob> {
    return this.#start(`${itemRoute(ref, 'notebooks')}/jobs/execute/instances?beta=false`, typed(parameters), options);
  }

  async runPipeline(
    ref: ItemRef,
    { parameters = {} }: { parameters?: JobParameters } = {},
    options?: CallOptions,
  ): Promise<StartedJob> {
    if (Object.keys(parameters).length === 0) {
      return this.#start(`${itemRoute(ref, 'dataPipelines')}/jobs/execute/instances`, undefined, options);
    }
    // The pipeline's own route declares no body. Parameters are known to arrive under its older job type, as a map.
    return this.#start(`${itemRoute(ref)}/jobs/Pipeline/instances`, { executionData: { parameters } }, options);
  }

  async get(ref: ItemRef, jobId: string, options?: CallOptions): Promise<PolledJob> {
    const path = itemRoute(ref) + route`/jobs/instances/${jobId}`;
    const reply = await this.#fabric.send({ method: 'GET', path }, options);
    return { job: toJob(jobId.toLowerCase(), reply.read(jobFields)), retryAfterMs: reply.retryAfterMs };
  }

  /** The item's active jobs and its latest finished ones, of every job type. */
  async list(ref: ItemRef, options?: CallOptions): Promise<JobList> {
    const { entries, listedAt } = await this.#fabric.list(`${itemRoute(ref)}/jobs/instances`, listedJob, options);
    return { jobs: entries, listedAt };
  }

  /** Asks for the job to stop. Poll it to learn how it ended. */
  async cancel(ref: ItemRef, jobId: string, options?: CallOptions): Promise<{ retryAfterMs?: number }> {
    const path = itemRoute(ref) + route`/jobs/instances/${jobId}/cancel`;
    const { retryAfterMs } = await this.#fabric.send({ method: 'POST', path }, options);
    return { retryAfterMs };
  }

  async #start(path: string, body: unknown, options?: CallOptions): Promise<StartedJob> {
    const reply = await this.#fabric.send({ method: 'POST', path, body }, options);
    return { jobId: reply.startedId('x-ms-job-id'), retryAfterMs: reply.retryAfterMs };
  }
}

function typed(values: JobParameters = {}): object | undefined {
  const parameters = Object.entries(values).map(([name, value]) => ({ name, value, type: typeOf(value) }));
  return parameters.length > 0 ? { parameters } : undefined;
}

function typeOf(value: JobParameters[string]): string {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? 'Integer' : 'Number';
  return typeof value === 'boolean' ? 'Boolean' : 'Text';
}

/** History has a refresh under two labels, and a job without one may be a refresh too. */
export function isRefresh({ jobType }: JobInstance): boolean {
  return jobType === undefined || /^(refresh)?materializedlakeviews$/i.test(jobType);
}
