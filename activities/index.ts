import { type AlertOptions, alertRoutes } from '../alerts/destinations.js';
import type { NamedChains } from '../chain/chain-folder.js';
import type { ActivityName } from '../engine/wire-names.js';
import { DEFAULT_REQUEST_TIMEOUT_MS } from '../fabric/fabric-client.js';
import { FabricClient, type FabricClientOptions } from '../fabric/index.js';
import { DEFAULT_REQUESTS_PER_MINUTE } from '../fabric/request-budget.js';
import type { SqlConnector } from '../fabric/sql/session.js';
import { connectWithTedious } from '../fabric/sql/tedious.js';
import { sparkLimitsOf } from '../planning/spark-limits.js';
import { type AlertActivities, alertActivities } from './alerts.js';
import { checkingFormat } from './format.js';
import { type JobActivities, jobActivities } from './jobs.js';
import type { OwnershipActivities } from './ownership.js';
import { ownershipActivities } from './ownership.js';
import { type PlanningActivities, planningActivities } from './planning.js';
import type { QueueActivities } from './queue.js';
import { queueActivities } from './queue.js';
import { type RecordActivities, recordActivities } from './records.js';
import type { ReuseActivities } from './reuse.js';
import { reuseActivities } from './reuse.js';
import { type SqlEndpointActivities, sqlEndpointActivities } from './sql-endpoint.js';
import type { WatchActivities } from './watch.js';
import { watchActivities } from './watch.js';

export interface ActivityOptions extends FabricClientOptions, AlertOptions {
  /** This worker's budget of calls. Default 150. */
  requestsPerMinute?: number;
  /** Chains that a run can ask for by name: a folder, read afresh for each run, or the chains themselves, whose `lineage` is relative to the working directory. */
  chains?: NamedChains;
  /** Refuse a run that brings its own steps, as every `fabricRefreshLakehouse` does. Default false. */
  namedChainsOnly?: boolean;
  /** The target for a run that names none, if its chain has targets. */
  target?: string;
  /** Spark jobs at once on each capacity, across the task queue: a number, or such as `3,CAPACITY-ID=8`. Default: no limit. */
  maxSparkJobs?: number | string;
  /** @internal A client whose token and budget the status page shares. */
  fabric?: FabricClient;
  /** @internal Opens a SQL session for a quality gate. Default: tedious. */
  sql?: SqlConnector;
}

/** For a worker to register. Only mlvchain's own workflows may call them: their signatures can change. */
export type Activities = PlanningActivities &
  JobActivities &
  SqlEndpointActivities &
  AlertActivities &
  OwnershipActivities &
  QueueActivities &
  RecordActivities &
  ReuseActivities &
  WatchActivities;

/** Make one set for a process: they share the token, the request budget and the pause after throttling. */
export function createActivities(options: ActivityOptions = {}): Activities {
  const {
    requestTimeoutMs = DEFAULT_REQUEST_TIMEOUT_MS,
    requestsPerMinute = DEFAULT_REQUESTS_PER_MINUTE,
    chains,
    target,
  } = options;
  const fabric = options.fabric ?? new FabricClient({ ...options, requestTimeoutMs, requestsPerMinute });
  const sparkLimits = sparkLimitsOf(options.maxSparkJobs);
  return checkingFormat({
    ...planningActivities(fabric, {
      chains,
      namedChainsOnly: options.namedChainsOnly,
      target,
      requestTimeoutMs,
      sparkLimits,
      alertRoutes: alertRoutes(options),
    }),
    ...ownershipActivities(),
    ...reuseActivities(fabric),
    ...watchActivities(fabric, alertRoutes(options), { chains, target }),
    ...queueActivities(fabric, sparkLimits),
    ...recordActivities(),
    ...jobActivities(fabric),
    ...sqlEndpointActivities(fabric, options.sql ?? connectWithTedious),
    ...alertActivities(options),
  } satisfies Record<ActivityName, unknown>);
}
