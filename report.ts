// What a calling workflow needs. A bundler cannot trim the root entry for CommonJS code, so this one loads no library.
export type { BackfillReport, BackfillRun } from './engine/backfill/backfill.js';
export type { ViewRefresh } from './engine/plan/quality.js';
export type { AlertEvent } from './engine/report/alert.js';
export type { ReasonCode } from './engine/report/reasons.js';
export type { Problem } from './engine/report/report.js';
export {
  type RunReport,
  type RunStatus,
  reportOf,
  type StepReport,
  type StepStatus,
  type ViewReport,
} from './engine/report/report.js';
export { FailureType } from './engine/wire-names.js';
