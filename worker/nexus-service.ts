import { createHash } from 'node:crypto';
import { ApplicationFailure } from '@temporalio/common';
import { startWorkflow, type WorkflowHandle, WorkflowRunOperationHandler } from '@temporalio/nexus';
import { HandlerError, type ServiceHandler, type StartOperationContext, serviceHandler } from 'nexus-rpc';
import { type NexusRequest, parseNexusInput } from '../chain/nexus-input.js';
import { InvalidChainError } from '../engine/plan/invalid-chain.js';
import type { RunReport } from '../engine/report/report.js';
import { FailureType, Memo, nexusRunId, WorkflowType } from '../engine/wire-names.js';
import { mlvchainService } from '../nexus.js';

/** Serves `mlvchainService`, with runs on the worker's own task queue. */
export function nexusService(): ServiceHandler<typeof mlvchainService.operations> {
  return serviceHandler(mlvchainService, { refreshChain: new WorkflowRunOperationHandler(startRun) });
}

async function startRun(context: StartOperationContext, input: unknown): Promise<WorkflowHandle<RunReport>> {
  const request = checked(input);
  const { requestId } = context;
  if (!requestId) throw new HandlerError('BAD_REQUEST', 'The request has no id. Send a Nexus-Request-Id header.');
  // A retry has the same request id, so Temporal answers it with the first run. The caller picks the id's length.
  const key = createHash('sha256').update(requestId).digest('hex').slice(0, 24);
  return startWorkflow<(input: unknown) => Promise<RunReport>>(context, WorkflowType.chain, {
    workflowId: nexusRunId(request.chain ?? 'rerun', key),
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    args: [request],
    memo: { [Memo.trigger]: 'nexus', ...(request.chain !== undefined && { [Memo.chain]: request.chain }) },
  });
}

// Temporal retries any other error until the operation times out.
function checked(input: unknown): NexusRequest {
  try {
    return parseNexusInput(input);
  } catch (error) {
    if (!(error instanceof InvalidChainError)) throw error;
    // The same type as when a run refuses its input, so that a caller has one thing to look for.
    const cause = ApplicationFailure.nonRetryable(error.message, FailureType.InvalidChain);
    throw new HandlerError('BAD_REQUEST', error.message, { cause });
  }
}
