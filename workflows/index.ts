// Every function exported here becomes a workflow type in the host's worker, so there are no helpers among them.
export { fabricRefreshAlerts } from './alerts.js';
export { fabricRefreshBackfill } from './backfill/backfill.js';
export { fabricRefreshChain, fabricRefreshLakehouse } from './chain/chain.js';
export { fabricChainMessages } from './chain/chain-messages.js';
export { fabricRefreshJob } from './job/job.js';
export { fabricRefreshQueue } from './queue/queue.js';
export { fabricRefreshRecord } from './record.js';
export { fabricRefreshStep } from './step/step.js';
export { fabricRefreshTurn } from './turn.js';
export { fabricRefreshWatch } from './watch/watch.js';
