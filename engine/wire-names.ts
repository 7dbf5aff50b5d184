// Every name that crosses the wire. Open runs, dashboards and other people's code depend on them, so none may change.

export const DEFAULT_TASK_QUEUE = 'mlvchain';

export const WorkflowType = {
  chain: 'fabricRefreshChain',
  lakehouse: 'fabricRefreshLakehouse',
  step: 'fabricRefreshStep',
  job: 'fabricRefreshJob',
  turn: 'fabricRefreshTurn',
  queue: 'fabricRefreshQueue',
  record: 'fabricRefreshRecord',
  watch: 'fabricRefreshWatch',
  backfill: 'fabricRefreshBackfill',
  alerts: 'fabricRefreshAlerts',
} as const;

export const NexusName = { service: 'mlvchain', refreshChain: 'refreshChain' } as const;

/** The compiler holds `createActivities` to this list. */
export type ActivityName =
  | 'mlvchainReadInput'
  | 'mlvchainReadEarlierRun'
  | 'mlvchainLookUp'
  | 'mlvchainRecallDurations'
  | 'mlvchainEnsureDefinition'
  | 'mlvchainListJobs'
  | 'mlvchainStartJob'
  | 'mlvchainGetJob'
  | 'mlvchainCancelJob'
  | 'mlvchainStartSync'
  | 'mlvchainGetSync'
  | 'mlvchainCheckQuality'
  | 'mlvchainNotify'
  | 'mlvchainReadEvidence'
  | 'mlvchainPreviewReuse'
  | 'mlvchainChooseViews'
  | 'mlvchainReadTable'
  | 'mlvchainLook'
  | 'mlvchainSendToQueue'
  | 'mlvchainCheckQueue'
  | 'mlvchainFindTickets'
  | 'mlvchainRecordJob'
  | 'mlvchainCompactRecord'
  | 'mlvchainReadHolds'
  | 'mlvchainAccept'
  | 'mlvchainAlert'
  | 'mlvchainFindAlert'
  | 'mlvchainSendAlerts'
  | 'mlvchainPlanBackfill'
  | 'mlvchainCheckOwnership'
  | 'mlvchainReadJobState';

/** Only `status` is for operators. */
export const Query = {
  status: 'status',
  request: 'mlvchainRequest',
  jobState: 'mlvchainJobState',
  tickets: 'mlvchainTickets',
  line: 'mlvchainLine',
  record: 'mlvchainRecord',
  watchState: 'mlvchainWatchState',
  undelivered: 'mlvchainUndelivered',
  alertsWaiting: 'mlvchainAlertsWaiting',
} as const;

/** What an operator can ask of a run. Each is both an update and a signal. */
export const Control = {
  pause: 'pause',
  resume: 'resume',
  retryStep: 'retryStep',
  skipStep: 'skipStep',
  cancelStep: 'cancelStep',
} as const;
export type Control = keyof typeof Control;

/** Signals between our own workflows. */
export const Signal = {
  step: 'mlvchainNews',
  join: 'mlvchainJoin',
  released: 'mlvchainReleased',
  stop: 'mlvchainStop',
  recheck: 'mlvchainRecheck',
  /** From an operator to a watch, also as an update. */
  runNow: 'runNow',
  /** From an operator to a record, as an update. */
  accept: 'accept',
  toRecord: 'mlvchainEntry',
  toAlerts: 'mlvchainAlert',
  /** To a job that an earlier release began. */
  joinQueue: 'mlvchainJoinQueue',
  toQueue: 'mlvchainTicket',
  fromQueue: 'mlvchainPermit',
} as const;

export const Memo = {
  /** On a job's workflow that asks today's queue, so that a new queue need not look into it. */
  queued: 'mlvchainQueued',
  /** The `RunLabel`, which a run writes on itself. */
  run: 'mlvchainRun',
  /** Set by whoever starts a run. Its id cannot say whose it is: `sales-prod` has the id of `sales` on `prod`. */
  chain: 'mlvchainChain',
  /** A hash of the request, so that a repeated start can attach. */
  input: 'mlvchainInput',
  /** The `Trigger` of a run that a watch, a backfill or Nexus started. */
  trigger: 'mlvchainTrigger',
  /** On a watch's run: other outputs have failed or are held back, so its success does not speak for the chain. */
  partial: 'mlvchainPartial',
  /** On a run that a backfill started: the backfill's workflow id. */
  backfill: 'mlvchainBackfill',
  /** A `Watched`, on a run whose starter is there to see it refused. */
  watched: 'mlvchainWatched',
  /** On a schedule: its task queue and target. */
  scheduleOwner: 'mlvchain',
  /** On a schedule's action: the starts that are owed a run, and when mlvchain paused it. */
  waitingStarts: 'mlvchainWaitingStarts',
} as const;

/** How long a run's starter stays: to the end, or for `WATCH_INPUT_MS` at most, until the input has been read. */
export type Watched = 'run' | 'input';
export const WATCH_INPUT_MS = 10_000;

/** Keyword attributes, which a run sets only if its namespace has both. */
export const SearchAttribute = { chain: 'MlvchainChain', status: 'MlvchainStatus' } as const;

export const Metric = {
  runs: 'mlvchain_runs',
  steps: 'mlvchain_steps',
  stepDuration: 'mlvchain_step_duration_seconds',
  lastSuccess: 'mlvchain_last_success_timestamp_seconds',
  timeInLine: 'mlvchain_time_in_line_seconds',
  permitsInUse: 'mlvchain_permits_in_use',
  waitingInLine: 'mlvchain_waiting_in_line',
  lag: 'mlvchain_lag_seconds',
  outputLag: 'mlvchain_output_lag_seconds',
  outputTargetLag: 'mlvchain_output_target_lag_seconds',
  outputState: 'mlvchain_output_state',
  attention: 'mlvchain_attention',
  checkedAt: 'mlvchain_checked_timestamp_seconds',
  reusedSteps: 'mlvchain_reused_steps',
  lateRuns: 'mlvchain_late_runs',
  lateness: 'mlvchain_lateness_seconds',
  throttledCalls: 'mlvchain_throttled_calls',
} as const;

/** Ids for `patched`. */
export const Patch = {
  /** A step goes on waiting for a job that it can share. */
  sharedJobWait: 'shared-job-wait',
  /** With a number after it: marks the place in a history where the workflow was reset. */
  reset: 'reset',
  /** The sync and the gate retry by the rules of a job, and continue as new. */
  stepPhases: 'step-phases',
  /** An activity that throws is a fault in the worker, and is not retried like an outage. */
  workerFaults: 'worker-faults',
  /** A job is written to its item's record, and a run looks up all that its steps read. */
  record: 'record',
  /** A queue applies the releases that reached it before it had taken over. */
  earlyReleases: 'early-releases',
  /** A run that holds tells its chain's queue. */
  holdingInLine: 'holding-in-line',
  /** A call to an activity says which format it is in. */
  stamps: 'stamps',
} as const;

/** The `type` of the `ApplicationFailure` that ends a run. */
export const FailureType = {
  /** A step failed. The report is the first detail. */
  ChainFailed: 'ChainFailed',
  /** Bad input or an unknown name. No job was started. */
  InvalidChain: 'InvalidChain',
  /** Names could not be looked up: no token, or no answer from Fabric. No job was started. */
  FabricUnavailable: 'FabricUnavailable',
  /** The task queue's workers have mlvchain's workflows but not its activities. */
  ActivitiesMissing: 'ActivitiesMissing',
  /** Not every run of a backfill succeeded. Its report is the first detail. */
  BackfillFailed: 'BackfillFailed',
} as const;
export type FailureType = (typeof FailureType)[keyof typeof FailureType];

/** Failure types that only our own workflows and the UI see. */
export const InternalFailureType = {
  /** The step's outcome is the first detail. */
  StepFailed: 'StepFailed',
  /** The job workflow's result is the first detail. */
  JobFailed: 'JobFailed',
  Refused: 'Refused',
  NewerFormat: 'NewerFormat',
} as const;

export function chainWorkflowId(chain: string, target?: string): string {
  return `mlvchain-${chain}${target === undefined ? '' : `-${target}`}`;
}

/** What Temporal appends to the workflow id of a run that a schedule started. */
export const SCHEDULED_SUFFIX = /-\d{4}-\d\d-\d\dT[\d:]+Z$/;

/** For the UI's start form, which copies in the input of the id's last run. A rerun's or a dry run's must not be that. */
export function manualWorkflowId(chain: string, target?: string): string {
  return `${chainWorkflowId(chain, target)}-manual`;
}

export function backfillWorkflowId(chain: string, target?: string): string {
  return `${chainWorkflowId(chain, target)}-backfill`;
}

/** The name is cut short, since a step's id keeps only the start of its run's, and that must hold the request's key. */
export function nexusRunId(chain: string, requestKey: string): string {
  return `mlvchain-nexus-${chain.replace(/[^\w.-]+/g, '_').slice(0, 80)}-${requestKey}`;
}

// Some servers allow an id only 255 characters, and the UI cannot open one that holds a backslash.
export function stepWorkflowId(parentId: string, step: string): string {
  return `${parentId.slice(0, 160)}/${step.replaceAll('\\', '_')}`;
}

/** Whoever runs the workflow of this id is the one who may have a job on the item. */
export function jobWorkflowId(taskQueue: string, itemId: string): string {
  return `mlvchain-job/${taskQueue}/${itemId}`;
}

/** Whoever runs the workflow of this id is the run whose turn it is. */
export function turnWorkflowId(taskQueue: string, chain: string, target?: string): string {
  return `mlvchain-turn/${chainPath(taskQueue, chain, target)}`;
}

/** The line of runs that wait for a chain's turn. */
export function chainQueueId(taskQueue: string, chain: string, target?: string): string {
  return `mlvchain-queue/chain/${chainPath(taskQueue, chain, target)}`;
}

/** The one queue that lets a job start. */
export function jobQueueId(taskQueue: string): string {
  return `mlvchain-queue/jobs/${taskQueue}`;
}

/** An item's record. Without an item, the task queue's own. */
export function recordId(taskQueue: string, itemId = 'all'): string {
  return `mlvchain-record/${taskQueue}/${itemId}`;
}

/** The task queue's alerts: what has been told, and what has yet to be delivered. */
export function alertsWorkflowId(taskQueue: string): string {
  return `mlvchain-alerts/${taskQueue}`;
}

export function watchWorkflowId(taskQueue: string, chain: string, target?: string): string {
  return `mlvchain-watch/${chainPath(taskQueue, chain, target)}`;
}

/** It ends like a scheduled run's id, and so names one run. */
export function watchRunId(chain: string, target: string | undefined, startedAt: string): string {
  return `${chainWorkflowId(chain, target)}-watch-${startedAt.slice(0, 19)}Z`;
}

/** Stands in for the capacity id of all workspaces that have none. */
export const NO_CAPACITY = 'none';

function chainPath(taskQueue: string, chain: string, target?: string): string {
  const parts = [taskQueue, chain, ...(target === undefined ? [] : [target])];
  return parts.map((part) => part.replaceAll('/', '//')).join('/');
}
