// Temporal lists a worker for minutes after it has stopped, so the list alone proves nothing.
import { isGrpcServiceError, QueryNotRegisteredError } from '@temporalio/client';
import { Query } from '../../../engine/wire-names.js';
import { chainRunsOn } from '../../../runs/listed-run.js';
import type { Temporal } from '../../temporal/connect.js';
import { NoWorkerError } from '../../temporal/errors.js';
import { requireWorker } from '../../temporal/workers.js';

const WORKER_STATUS_RUNNING = 1;
const ANSWER_MS = 10_000;

/** Throws if there are none. */
export async function countLiveWorkers(temporal: Temporal): Promise<number> {
  const pollers = await requireWorker(temporal);
  const stopped = await stoppedWorkers(temporal);
  const live = pollers.filter((identity) => !stopped.has(identity));
  if (live.length === 0) throw new NoWorkerError(temporal.chains.taskQueue);
  await requireAnswer(temporal);
  return live.length;
}

/** The identities of those that said they were stopping. An older server does not tell. */
async function stoppedWorkers({ client, server, chains, within }: Temporal): Promise<Set<string>> {
  const request = { namespace: server.namespace, query: `TaskQueue = ${JSON.stringify(chains.taskQueue)}` };
  const reply = await within(() =>
    client.workflowService.listWorkers(request).catch((error: unknown) => {
      if (!isGrpcServiceError(error)) throw error;
    }),
  );
  const workers = (reply?.workersInfo ?? []).flatMap(({ workerHeartbeat }) => workerHeartbeat ?? []);
  const stopped = new Set(workers.map(({ workerIdentity }) => workerIdentity ?? ''));
  // A restarted container has the identity that it had before.
  for (const { workerIdentity, status } of workers) {
    if (status === WORKER_STATUS_RUNNING) stopped.delete(workerIdentity ?? '');
  }
  return stopped;
}

/** A killed worker says nothing. Only a live one can answer a query, and one about a closed run changes nothing. */
async function requireAnswer({ client, server, chains, within }: Temporal): Promise<void> {
  const query = `${chainRunsOn(chains.taskQueue)} AND ExecutionStatus = "Completed"`;
  const { executions } = await within(() =>
    client.workflowService.listWorkflowExecutions({ namespace: server.namespace, query, pageSize: 1 }),
  );
  const { workflowId, runId } = executions[0]?.execution ?? {};
  if (!workflowId || !runId) return;
  await within(
    () =>
      client.workflow
        .getHandle(workflowId, runId)
        .query(Query.status)
        .catch((error: unknown) => {
          // Any other failure is about that run, such as one that retention has just removed.
          const isSilence = error instanceof Error && isGrpcServiceError(error.cause);
          if (isSilence || error instanceof QueryNotRegisteredError) throw error;
        }),
    ANSWER_MS,
  );
}
