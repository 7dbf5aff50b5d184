import { cancellationSignal } from '@temporalio/activity';
import type { AlertRoutes } from '../engine/report/alert.js';
import type { Look } from '../engine/watch/watch-state.js';
import type { FabricClient } from '../fabric/index.js';
import { SharedCalls } from '../planning/shared-calls.js';
import { type LookRequest, look, type WorkerChains } from '../planning/watch-look.js';
import { withHeartbeats, withinActivity } from './call-fabric.js';
import { context } from './context.js';

export interface WatchActivities {
  mlvchainLook(request: LookRequest): Promise<Look>;
}

export function watchActivities(fabric: FabricClient, alertRoutes: AlertRoutes, worker: WorkerChains): WatchActivities {
  const calls = new SharedCalls();
  return {
    mlvchainLook: (request) =>
      withHeartbeats(withinActivity(), async (call) => {
        const decision = await look({ fabric, ...context(), calls, call }, worker, request);
        // A worker that is stopping has found no problem, and leaves the look to the next.
        cancellationSignal().throwIfAborted();
        return { ...decision, alertRoutes };
      }),
  };
}
