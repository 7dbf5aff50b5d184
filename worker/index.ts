export type { ActivityOptions } from '../activities/index.js';
export { mlvchainPlugin } from './plugin.js';
