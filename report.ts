// What a calling workflow needs. A bundler cannot trim the root entry for CommonJS code, so this one loads no library.
export type { Problem } from './chain/answer.js';
export type { ViewRefresh } from './chain/quality.js';
export { type RunReport, type RunStatus, reportOf, type StepReport, type StepStatus } from './chain/report.js';
export { FailureType } from './chain/run-names.js';
