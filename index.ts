// Safe to import from workflow code.

export type { BackfillInput } from './chain/backfill-input.js';
export { parseChainText } from './chain/chain-text.js';
export { parseChain } from './chain/parse-chain.js';
export type { LakehouseInput, RerunInput, RunInput, RunRequest } from './chain/run-input.js';
export type { ChainDocument, StepDocument } from './chain/schema.js';
export type {
  Chain,
  LakehouseStep,
  NotebookStep,
  PipelineStep,
  SemanticModelStep,
  Step,
  TableAddress,
  TableStep,
} from './engine/plan/chain.js';
export { InvalidChainError } from './engine/plan/invalid-chain.js';
export type { QualityGate } from './engine/plan/quality.js';
export * from './report.js';
