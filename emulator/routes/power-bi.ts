import { z } from 'zod';
import { type Exchange, route } from '../exchange.js';
import type { Job } from '../job.js';
import { fabricTime, failureBody, Refusal, type Reply } from '../reply.js';

const refreshes = '/v1\\.0/myorg/groups/{workspace}/datasets/{item}/refreshes';
const refreshesListed = 60;

export const powerBiRoutes = [
  route('startJob', 'POST', refreshes, startRefresh),
  route('listJobs', 'GET', refreshes, listRefreshes),
  route('getJob', 'GET', `${refreshes}/{job}`, getRefresh),
  route('cancelJob', 'DELETE', `${refreshes}/{job}`, cancelRefresh),
];

const refreshRequest = z.looseObject({
  type: z
    .string()
    .regex(/^(full|clearValues|calculate|dataOnly|automatic|defragment)$/i)
    .optional(),
});

function startRefresh(exchange: Exchange): Reply {
  const model = exchange.item('SemanticModel');
  const executionData = exchange.body(refreshRequest);
  if (model.activeJobs(Date.now()).length > 0) {
    const message = 'Invalid dataset refresh request. Another refresh request is already executing';
    throw new Refusal(400, 'InvalidRequest', message);
  }
  const id = exchange.requestId;
  const job = model.accept({ id, jobType: 'Refresh', invokeType: 'Manual', byApi: true, executionData });
  exchange.call.jobId = id;
  const headers = isEnhanced(job) ? { location: exchange.locationOf(id), 'x-ms-request-id': id } : undefined;
  return { status: 202, headers };
}

function listRefreshes(exchange: Exchange): Reply {
  const top = Number(exchange.call.query.$top ?? refreshesListed);
  if (!Number.isInteger(top) || top < 1) throw new Refusal(400, 'InvalidRequest', '$top must be a positive integer');
  const now = Date.now();
  const jobs = exchange.item('SemanticModel').listedJobs(now, refreshesListed).slice(0, top);
  const value = jobs.map((job) => {
    const { failure } = job.stateAt(now);
    const error = failure && failureBody(failure, job.id);
    return {
      requestId: job.id,
      refreshType: refreshTypeOf(job),
      ...progressOf(job, now, (at) => exchange.isoTime(at)),
      ...(error && {
        serviceExceptionJson: JSON.stringify({ errorCode: error.errorCode, errorDescription: error.message }),
      }),
    };
  });
  return { status: 200, body: { value } };
}

function getRefresh(exchange: Exchange): Reply {
  const job = enhancedRefreshOf(exchange);
  const now = Date.now();
  const { endedAt, failure } = job.stateAt(now);
  const error = failure && failureBody(failure, job.id);
  const body = {
    type: job.executionData?.type ?? 'Automatic',
    // Unlike the history, the details give times with no Z.
    ...progressOf(job, now, (at) => fabricTime(exchange.shown(at))),
    ...(error && { messages: [{ code: error.errorCode, message: error.message, type: 'Error' }] }),
  };
  return endedAt === undefined ? { status: 202, headers: exchange.pollHeaders(), body } : { status: 200, body };
}

function cancelRefresh(exchange: Exchange): Reply {
  const job = enhancedRefreshOf(exchange);
  const now = Date.now();
  if (job.stateAt(now).endedAt !== undefined) throw new Refusal(409, 'Conflict', 'The refresh has already ended');
  job.requestCancel(now);
  return { status: 200 };
}

function progressOf(job: Job, now: number, time: (at: number) => string): object {
  const { status, shownStartAt, endedAt } = job.stateAt(now);
  return {
    startTime: time(shownStartAt),
    ...(endedAt !== undefined && { endTime: time(endedAt) }),
    status: status === 'NotStarted' || status === 'InProgress' ? 'Unknown' : status,
    extendedStatus: status,
  };
}

function enhancedRefreshOf(exchange: Exchange): Job {
  const job = exchange.job(exchange.item('SemanticModel'));
  if (isEnhanced(job)) return job;
  throw new Refusal(400, 'InvalidRequest', 'Only an enhanced refresh can be read or cancelled by its id');
}

function isEnhanced(job: Job): boolean {
  return refreshTypeOf(job) === 'ViaEnhancedApi';
}

// A stranger's manual run counts as enhanced, as that is the one which could be taken for the caller's own.
function refreshTypeOf({ byApi, invokeType, executionData = {} }: Job): string {
  if (!byApi) return invokeType === 'Manual' ? 'ViaEnhancedApi' : invokeType;
  return Object.keys(executionData).some((key) => key !== 'notifyOption') ? 'ViaEnhancedApi' : 'ViaApi';
}
