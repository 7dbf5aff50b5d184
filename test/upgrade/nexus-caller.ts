// Another team's workflow. It spells out the names, since its code is not upgraded with the worker.
import { createNexusServiceClient } from '@temporalio/workflow';
import { operation, service } from 'nexus-rpc';

const mlvchain = service('mlvchain', { refreshChain: operation() });

export function refresh(endpoint, chain) {
  return createNexusServiceClient({ service: mlvchain, endpoint }).executeOperation('refreshChain', { chain });
}
