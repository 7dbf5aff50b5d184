import { KINDS } from '../chain/chain.js';
import { findNamed, type Named } from '../chain/names.js';
import type { Lookup, Shelf } from '../chain/resolve.js';
import type { CallOptions, FabricClient } from '../fabric/index.js';
import { ADAPTERS } from './kinds.js';

/** Reads one of Fabric's lists and keeps only the answers, so that a large tenant stays out of workflow history. */
export async function lookUp(
  fabric: FabricClient,
  shelf: Shelf,
  names: string[],
  call?: CallOptions,
): Promise<Lookup[]> {
  const { noun, entries } = await read(fabric, shelf, call);
  return names.map((name) => findNamed(name, entries, noun, shelf.place));
}

async function read(
  fabric: FabricClient,
  shelf: Shelf,
  call?: CallOptions,
): Promise<{ noun: string; entries: Named[] }> {
  switch (shelf.of) {
    case 'workspace':
      return { noun: 'workspace', entries: await fabric.workspaces.list(call) };
    case 'environment':
      return { noun: 'environment', entries: await fabric.items.list(shelf.workspaceId, 'Environment', call) };
    case 'definition': {
      const entries = (await fabric.definitions.list(shelf, call)).map((definition) => ({
        id: definition.id,
        displayName: definition.displayName,
        reachesOtherLakehouses: definition.extendedLineageExecutionContext !== undefined,
      }));
      return { noun: 'execution definition', entries };
    }
    default: {
      const entries = await fabric.items.list(shelf.workspaceId, ADAPTERS[shelf.of].itemType, call);
      return { noun: KINDS[shelf.of].noun, entries };
    }
  }
}
