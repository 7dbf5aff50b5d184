// Safe to import from workflow code.
export type { Problem } from './chain/answer.js';
export type { Chain, LakehouseStep, NotebookStep, PipelineStep, SemanticModelStep, Step } from './chain/chain.js';
export { InvalidChainError } from './chain/invalid-chain.js';
export { parseChain } from './chain/parse-chain.js';
export type { QualityGate, ViewRefresh } from './chain/quality.js';
export { type RunReport, type RunStatus, reportOf, type StepReport, type StepStatus } from './chain/report.js';
export type { LakehouseInput, RunInput, RunRequest } from './chain/run-input.js';
export { FailureType } from './chain/run-names.js';
export type { ChainDocument, StepDocument } from './chain/schema.js';
export { parseChainText } from './chain-file/chain-text.js';
