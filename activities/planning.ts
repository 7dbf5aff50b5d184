import { getClient } from '@temporalio/activity';
import type { BackfillPlan } from '../engine/backfill/backfill.js';
import type { CallResult } from '../engine/call/call-result.js';
import { InvalidChainError } from '../engine/plan/invalid-chain.js';
import type { FabricList, Lookup } from '../engine/prepare/resolve.js';
import * as replay from '../engine/replay/triggers.js';
import type { StepReport } from '../engine/report/report.js';
import type { InputKind, InputResult, RunOrigin } from '../engine/run/run-plan.js';
import type { FabricClient } from '../fabric/index.js';
import { planBackfill } from '../planning/plan-backfill.js';
import type { InputOptions } from '../planning/read-input.js';
import { ownSearch, readInput } from '../planning/read-input.js';
import { runToCarry } from '../runs/rerun.js';
import { lookUp } from '../tenant/lookups.js';
import { callFabric } from './call-fabric.js';
import { type ActivityContext, context } from './context.js';

export interface PlanningActivities {
  /** `at` is the run's time. A call that the first release scheduled does not give it. */
  mlvchainReadInput(input: unknown, as: InputKind, at?: string, origin?: RunOrigin): Promise<InputResult>;
  mlvchainPlanBackfill(input: unknown): Promise<BackfillPlan | { invalid: string }>;
  /** The steps that succeeded in an earlier run of the same chain and target. */
  mlvchainReadEarlierRun(
    rerunFrom: string,
    run: { chain: string; target?: string },
  ): Promise<{ succeeded: Record<string, StepReport>; failed?: string[] } | { invalid: string }>;
  mlvchainLookUp(list: FabricList, names: string[]): Promise<CallResult<Lookup[]>>;
}

export function planningActivities(
  fabric: FabricClient,
  options: Omit<InputOptions, keyof ActivityContext>,
): PlanningActivities {
  return {
    mlvchainReadInput: (input, as, at = new Date().toISOString(), origin) =>
      readInput(input, as, { ...replay.upgradeOrigin(origin, input), at }, { ...options, ...context() }),

    mlvchainPlanBackfill: (input) => planBackfill(input, { ...options, ...context() }),

    async mlvchainReadEarlierRun(rerunFrom, asker) {
      try {
        const { run, report } = await runToCarry(
          getClient(),
          { rerunFrom, ...asker },
          ownSearch(context(), asker.target),
        );
        const from = { workflowId: run.workflowId, runId: run.runId };
        const succeeded = Object.entries(report?.steps ?? {})
          .filter(([, { status }]) => status === 'succeeded')
          .map(([name, step]) => [name, { ...step, carriedFrom: step.carriedFrom ?? from }]);
        const failed = Object.entries(report?.steps ?? {}).filter(
          ([, { status, startedAt }]) => startedAt && status !== 'succeeded',
        );
        return { succeeded: Object.fromEntries(succeeded), failed: failed.map(([name]) => name) };
      } catch (error) {
        if (error instanceof InvalidChainError) return { invalid: error.message };
        throw error;
      }
    },

    mlvchainLookUp: (list, names) =>
      callFabric(async (call) => ({
        value: await lookUp(fabric, list, names, call),
      })),
  };
}
