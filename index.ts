// Safe to import from workflow code.
export type { Chain, LakehouseStep, NotebookStep, PipelineStep, SemanticModelStep, Step } from './chain/chain.js';
export { InvalidChainError } from './chain/invalid-chain.js';
export { parseChain } from './chain/parse-chain.js';
export type { QualityGate } from './chain/quality.js';
export type { LakehouseInput, RunInput, RunRequest } from './chain/run-input.js';
export type { ChainDocument, StepDocument } from './chain/schema.js';
export { parseChainText } from './chain-file/chain-text.js';
export * from './report.js';
