// The runs that one workflow id has had, found by id. Temporal's list only adds to them.

import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { isGrpcServiceError } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import { describeIfFound } from './listed-run.js';

export type HistoryEvent = NonNullable<
  Awaited<ReturnType<ReturnType<Client['workflow']['getHandle']>['fetchHistory']>>['events']
>[number];

// A reset terminates one run and starts the next in one transaction.
const SAME_MOMENT_MS = 2000;
// gRPC's code. Unlike the SDK's other calls, this one passes it on as it is.
const NOT_FOUND = 5;
const MOST_LISTED = 10;

export async function historyOf(
  client: Client,
  workflowId: string,
  runId?: string,
): Promise<HistoryEvent[] | undefined> {
  const history = await client.workflow
    .getHandle(workflowId, runId)
    .fetchHistory()
    .catch((error: unknown) => {
      if (!isGrpcServiceError(error) || error.code !== NOT_FOUND) throw error;
    });
  return history?.events ?? undefined;
}

/** The first argument of a run's start or of a signal, through the client's codecs. */
export function argumentOf(client: Client, workflowId: string, event: HistoryEvent): Promise<unknown> {
  const { input } =
    event.workflowExecutionStartedEventAttributes ?? event.workflowExecutionSignaledEventAttributes ?? {};
  return decoded(client, workflowId, input);
}

/** The first of some payloads in a workflow's history. */
export async function decoded(
  client: Client,
  workflowId: string,
  input: { payloads?: Payload[] | null } | null | undefined,
): Promise<unknown> {
  const context = { type: 'workflow', namespace: client.options.namespace, workflowId } as const;
  const { payloadCodecs, payloadConverter } = client.options.loadedDataConverter;
  let payloads = input?.payloads ?? [];
  for (const codec of payloadCodecs.toReversed()) payloads = await codec.decode(payloads, context);
  return payloads[0] && payloadConverter.fromPayload(payloads[0], context);
}

/** The run that this one became, by continuing as new or by being reset. It stops short of the run `before`. */
export async function lastRunFrom(
  client: Client,
  workflowId: string,
  runId: string,
  before?: string,
): Promise<WorkflowExecutionDescription | undefined> {
  const run = await describeIfFound(client, workflowId, runId);
  const next =
    run?.status.name === 'CONTINUED_AS_NEW'
      ? (await historyOf(client, workflowId, runId))?.at(-1)?.workflowExecutionContinuedAsNewEventAttributes
          ?.newExecutionRunId
      : run?.raw.workflowExtendedInfo?.resetRunId;
  return (next && next !== before && (await lastRunFrom(client, workflowId, next, before))) || run;
}

/** The run that was the latest when `self` was made by a reset of `resetFrom`. */
export async function runBeforeReset(
  client: Client,
  self: Pick<WorkflowExecutionDescription, 'workflowId' | 'runId' | 'startTime' | 'type'>,
  resetFrom: string,
): Promise<{ run: WorkflowExecutionDescription; endedByReset: boolean } | undefined> {
  const { workflowId } = self;
  const distance = ({ closeTime }: WorkflowExecutionDescription): number =>
    Math.abs(Number(closeTime) - Number(self.startTime));
  const isEndedByReset = (run: WorkflowExecutionDescription): boolean =>
    run.status.name === 'TERMINATED' && distance(run) < SAME_MOMENT_MS;
  const runs = [await lastRunFrom(client, workflowId, resetFrom, self.runId)];
  // No link leads from a run that ended for good to the next of its id. The list can show that as open, or not at all.
  if (!runs[0] || !isEndedByReset(runs[0])) {
    const query = `WorkflowId = ${JSON.stringify(workflowId)} AND ExecutionStatus IN ("Running", "Terminated")`;
    for await (const { runId } of client.workflow.list({ query, pageSize: MOST_LISTED }))
      if (runs.push(await describeIfFound(client, workflowId, runId)) > MOST_LISTED) break;
  }
  const [run] = runs
    .filter((some) => some !== undefined)
    .filter(
      ({ runId, type, closeTime }) =>
        runId !== self.runId && type === self.type && Number(closeTime) < Number(self.startTime) + SAME_MOMENT_MS,
    )
    .sort((a, b) => distance(a) - distance(b));
  return run && { run, endedByReset: isEndedByReset(run) };
}

/** If this history is that of a run which a reset made, the run that was the latest before it. */
export async function runBeforeResetIn(
  client: Client,
  workflowId: string,
  events: HistoryEvent[] = [],
): Promise<string | undefined> {
  const reset = events.findLast((event) => event.workflowTaskFailedEventAttributes?.newRunId);
  const { baseRunId, newRunId } = reset?.workflowTaskFailedEventAttributes ?? {};
  const self = newRunId ? await describeIfFound(client, workflowId, newRunId) : undefined;
  return self && baseRunId ? (await runBeforeReset(client, self, baseRunId))?.run.runId : undefined;
}

/** For a run that cannot be queried, since it was terminated before any worker had taken it up. */
export async function inputOf(client: Client, workflowId: string, runId: string): Promise<unknown> {
  const [first = {}] = (await historyOf(client, workflowId, runId)) ?? [];
  return argumentOf(client, workflowId, first);
}
