import { z } from 'zod';
import { amended, FabricError } from './fabric-error.js';
import { type Failure, readFailure } from './failure.js';
import { id, optional, readableEntries, timestamp } from './fields.js';
import type { JobInstance, JobList, PolledJob, StartedJob } from './jobs.js';
import { type ItemRef, route } from './routes.js';
import type { CallOptions, Service } from './service.js';

// Keys are in lower case, since Power BI's documents have spelled these both ways.
const JOB_STATUS = new Map([
  ['notstarted', 'NotStarted'],
  ['unknown', 'InProgress'],
  ['inprogress', 'InProgress'],
  ['completed', 'Completed'],
  ['cancelled', 'Cancelled'],
  ['failed', 'Failed'],
  ['timedout', 'Failed'],
  ['disabled', 'Failed'],
]);

const text = optional(z.string());

const refreshFields = z.object({
  status: z.string(),
  extendedStatus: text,
  refreshType: text,
  initiatedBy: text,
  startTime: optional(timestamp),
  endTime: optional(timestamp),
  serviceExceptionJson: text,
  messages: optional(readableEntries(z.object({ code: text, message: z.string(), type: text }))),
});
type Refresh = z.output<typeof refreshFields>;

const listedRefresh = refreshFields
  .extend({ requestId: optional(id), id: optional(z.union([id, z.number()])), status: z.string().catch('Unknown') })
  .transform((refresh) => toJob(String(refresh.requestId ?? refresh.id ?? ''), refresh))
  .refine((job) => job.id !== '');

function toJob(id: string, refresh: Refresh): JobInstance {
  const status = JOB_STATUS.get(refresh.status.toLowerCase()) ?? refresh.status;
  const startedBy = refresh.refreshType ?? refresh.initiatedBy;
  return {
    id,
    invokeType: startedBy === 'ViaApi' || startedBy === 'ViaEnhancedApi' ? 'Manual' : startedBy,
    status,
    startedAt: refresh.startTime,
    endedAt: refresh.endTime,
    failure: status === 'Failed' ? { ...failureOf(refresh), requestId: id } : undefined,
  };
}

function failureOf({ serviceExceptionJson, messages = [], status, extendedStatus = status }: Refresh): Failure {
  const errors = messages.filter(({ type }) => type !== 'Warning');
  const fromEngine = errors[0] && { code: errors[0].code ?? 'ModelRefreshFailed', moreDetails: errors };
  return (
    readFailure(fromEngine ?? serviceExceptionJson) ?? {
      code: 'ModelRefreshFailed',
      message: `The refresh ended as ${extendedStatus}, and Power BI gave no reason.`,
    }
  );
}

/** Refreshes of semantic models, through Power BI's API, in the terms of Fabric's jobs. */
export class SemanticModels {
  readonly #powerBi: Service;

  constructor(powerBi: Service) {
    this.#powerBi = powerBi;
  }

  /** A full refresh. The type is sent since only a refresh with options can be polled and cancelled. */
  async refresh(ref: ItemRef, options?: CallOptions): Promise<StartedJob> {
    try {
      const reply = await this.#powerBi.send({ method: 'POST', path: refreshes(ref), body: { type: 'full' } }, options);
      return { jobId: reply.startedId('x-ms-request-id'), retryAfterMs: reply.retryAfterMs };
    } catch (error) {
      throw error instanceof FabricError && meansBusy(error) ? amended(error, { kind: 'busy' }) : error;
    }
  }

  async get(ref: ItemRef, jobId: string, options?: CallOptions): Promise<PolledJob> {
    const reply = await this.#powerBi.send({ method: 'GET', path: refreshes(ref) + route`/${jobId}` }, options);
    return { job: toJob(jobId.toLowerCase(), reply.read(refreshFields)), retryAfterMs: reply.retryAfterMs };
  }

  async list(ref: ItemRef, options?: CallOptions): Promise<JobList> {
    const { entries, listedAt } = await this.#powerBi.list(refreshes(ref), listedRefresh, options);
    return { jobs: entries, listedAt };
  }

  async cancel(ref: ItemRef, jobId: string, options?: CallOptions): Promise<{ retryAfterMs?: number }> {
    const path = refreshes(ref) + route`/${jobId}`;
    const { retryAfterMs } = await this.#powerBi.send({ method: 'DELETE', path }, options);
    return { retryAfterMs };
  }
}

function refreshes({ workspaceId, itemId }: ItemRef): string {
  return route`/groups/${workspaceId}/datasets/${itemId}/refreshes`;
}

// A busy model and a bad request can share both status and code, and then only the words tell them apart.
function meansBusy({ kind, status, code, message }: FabricError): boolean {
  const saysSo = /RefreshInProgress|another refresh|already (executing|running|in progress)/i.test(
    `${code} ${message}`,
  );
  return kind === 'refused' && (status === 409 || (status === 400 && saysSo));
}
