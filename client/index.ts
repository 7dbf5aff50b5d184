export type { HistoryOptions } from '../runs/history/read-history.js';
export type { ChainHistory, StepHistory } from '../runs/history/summary.js';
export type { RunFilter } from '../runs/run-filter.js';
export type { BackfillHandle } from './backfill-handle.js';
export { ChainClient, RunConflictError, type RunSummary } from './chain-client.js';
export type { RunHandle } from './run-handle.js';
export type { ScheduleChange, ScheduledChain } from './schedules.js';
