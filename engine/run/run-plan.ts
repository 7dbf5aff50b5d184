import type { Timing } from '../call/call-result.js';
import type { Chain, LakehouseStep } from '../plan/chain.js';
import type { AlertRoutes } from '../report/alert.js';
import type { RunReport } from '../report/report.js';
import type { RunLabel } from '../report/run-label.js';
import type { Trigger } from '../report/trigger.js';

/** All that a run takes from its input and its worker. It is recorded once, so a later schema cannot break a replay. */
export interface RunPlan {
  chain: Chain;
  target?: string;
  /** The steps to run, each with its fingerprint. */
  selected: Record<string, string>;
  rerunFrom?: string;
  full: boolean;
  dryRun: boolean;
  force?: boolean;
  priority?: number;
  /** It was asked for with `queue`. */
  queued?: boolean;
  /** The worker limits Spark jobs, so they wait for permits. */
  limitsSparkJobs?: boolean;
  /** By capacity id, or under an empty one for all others. */
  sparkLimits?: Record<string, number>;
  /** Every step with a gate in this chain and the worker's others, for the same target. */
  gatedSteps?: LakehouseStep[];
  /** A maintenance window is open, and no person started this run. */
  inWindow?: boolean;
  timing: Timing;
  /** It is part of children's ids, and the SDK's replayer tells a workflow a made-up one. */
  taskQueue: string;
  facts?: RunFacts;
}

/** What a run learns of itself from its input, even if that is refused. Runs of the first release have none of it. */
export interface RunFacts {
  label: Omit<RunLabel, 'status' | 'startedStep' | 'alert'>;
  vars?: RunReport['vars'];
  /** Setting a search attribute that the namespace lacks would block the run for good. */
  hasSearchAttributes: boolean;
  alertRoutes?: AlertRoutes;
}

/** How a run was started, as far as the run itself can see. */
export interface RunOrigin {
  trigger: Trigger;
  startedAt?: string;
  scheduleId?: string;
  partial?: boolean;
}

export type InputResult =
  | RunPlan
  | { invalid: string; facts?: RunFacts }
  /** The schedule has already started a run for this time of day. */
  | { passedOver: true; facts: RunFacts }
  /** The input only named an earlier run. This is that run's request, to be read in its place. */
  | { repeat: unknown };

/** Which of the two public workflows an input was given to. */
export type InputKind = 'chain' | 'lakehouse';
