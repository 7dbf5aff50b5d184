import { expect } from 'vitest';
import { FabricClient } from '../../fabric/index.js';
import { SharedCalls } from '../../planning/shared-calls.js';
import { look } from '../../planning/watch-look.js';
import { chainOf, test } from '../support/world.js';

test("a watch shares an earlier look's readings, but not once one of its runs has ended", async ({ world }) => {
  const lakehouses = ['a', { name: 'raw', tables: ['dbo.t'] }];
  const { fabric, client, taskQueue, start } = await world({ emulator: { workspaces: { Sales: { lakehouses } } } });
  const chain = chainOf({ a: { sources: 'raw.dbo.t' } }, { targetLag: '24h' });
  const { handle } = await start(chain);
  await handle.result();
  const { url, oneLakeUrl, token } = fabric;
  const fabricClient = new FabricClient({ url, oneLakeUrl, credential: token });
  const access = { fabric: fabricClient, client, taskQueue, calls: new SharedCalls(), call: {} };
  async function readsSource(runs) {
    const before = fabric.item('raw').calls.length;
    await look(access, { chains: [chain] }, { name: { chain: 'test' }, runs });
    return fabric.item('raw').calls.length > before;
  }
  const ended = { workflowId: handle.workflowId, runId: handle.firstExecutionRunId, startedAt: 0 };
  expect([await readsSource([]), await readsSource([]), await readsSource([ended])]).toEqual([true, false, true]);
});
