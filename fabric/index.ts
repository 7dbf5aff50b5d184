export type { Definition, DefinitionInput } from './definitions.js';
export { FabricClient, type FabricClientOptions } from './fabric-client.js';
export { FabricError, type FabricErrorKind } from './fabric-error.js';
export type { ItemType } from './items.js';
export type { JobInstance } from './jobs.js';
export type { ItemRef } from './routes.js';
export type { ScheduleInput } from './schedule-input.js';
export type { Schedule } from './schedules.js';
export type { CallOptions } from './service.js';
