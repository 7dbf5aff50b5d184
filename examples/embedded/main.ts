// Closes two days against an emulated Fabric, on the Temporal server at TEMPORAL_ADDRESS. The second day fails.
import assert from 'node:assert/strict';
import { randomBytes, randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { NativeConnection } from '@temporalio/worker';
import { ChainClient } from 'mlvchain/client';
import { startEmulator } from 'mlvchain/emulator';
import { encryptedWith } from './codec.js';
import { createWorker } from './worker.js';
import { closeTheDay } from './workflows.js';

const taskQueue = `sales-${randomUUID()}`;
const dataConverter = encryptedWith(randomBytes(32));
const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
const client = new Client({ connection, dataConverter });
const closeDay = () => client.workflow.execute(closeTheDay, { taskQueue, workflowId: randomUUID() });

const fabric = await startEmulator({ workspaces: { Sales: { lakehouses: ['lh_silver', 'lh_gold'] } } });
const emulated = { url: fabric.url, powerBiUrl: fabric.powerBiUrl, credential: fabric.token };
const worker = await createWorker({ connection, taskQueue, dataConverter }, emulated);

await worker.runUntil(async () => {
  assert.equal(await closeDay(), true);
  fabric.item('lh_gold').script({ fail: { errorCode: 'MLV_SELECTED_NOT_FOUND' } });
  assert.equal(await closeDay(), false);

  const chains = new ChainClient(client, { taskQueue });
  const { run } = await chains.start({ chain: 'sales', select: ['gold'] }, { id: `repair-${randomUUID()}` });
  const report = await run.result();
  console.log(`The repair ${report.status}.`);
});
await fabric.close();
await connection.close();
