// What `plan` and `doctor` ask Fabric about a chain. They only read.

import type { Chain } from '../../engine/plan/chain.js';
import { type Resolution, resolveSteps } from '../../engine/prepare/resolve.js';
import type { FabricClient } from '../../fabric/index.js';
import { lookUp } from '../../tenant/lookups.js';
import { retryThrottled } from './access.js';

export function resolveChain(fabric: FabricClient, chain: Chain, names: Iterable<string>): Promise<Resolution> {
  return resolveSteps(chain, names, false, (list, wanted) => retryThrottled(() => lookUp(fabric, list, wanted)));
}

export function extendedLineageWarning(step: string): string {
  return `The definition of "${step}" has extended lineage on, so Fabric refreshes other lakehouses with it, outside this chain's order.`;
}
