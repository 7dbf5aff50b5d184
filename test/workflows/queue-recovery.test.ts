import { setTimeout as sleep } from 'node:timers/promises';
import { setWindow } from '../../client/maintenance.js';
import { jobQueueId, jobWorkflowId, Query, recordId, WorkflowType } from '../../engine/wire-names.js';
import { FabricClient } from '../../fabric/index.js';
import { checkTicket } from '../../planning/queue-check.js';
import { jobQueueOf } from '../../runs/queues.js';
import { addToRecord, readRecord } from '../../runs/records.js';
import { inputOf } from '../../runs/successive-runs.js';
import { reset } from '../support/reset.js';
import { chainOf, FOREVER, test } from '../support/world.js';

const lakehouses = [{ name: 'silver', tables: [{ name: 'dbo.orders', view: true }] }, 'gold'];
const READER = chainOf({ gold: { sources: 'silver.dbo.orders' } }, { name: 'reader' });

async function estate(world, activities = {}) {
  const opened = await world({ emulator: { workspaces: { Sales: { lakehouses } } }, activities });
  const queue = opened.client.workflow.getHandle(jobQueueId(opened.taskQueue));
  return { ...opened, queue, silver: opened.fabric.item('silver') };
}

test.concurrent('a queue that is reset to its own recovery keeps the locks granted since', async ({
  world,
  expect,
}) => {
  const here = await estate(world);
  await setWindow(here, false);
  await here.queue.terminate();
  await setWindow(here, false);
  here.silver.script(FOREVER);
  await here.start(chainOf({ silver: {} }));
  const job = await here.jobOn('silver');
  await reset(here.client, here.queue.workflowId, 'start', { reapply: false });

  const reader = await here.start(READER);
  const { steps } = await reader.until(({ steps, endedAt }) => endedAt || steps.gold?.reasonCode === 'lockWait');
  expect(steps.gold.reasonCode).toBe('lockWait');
  job.finish();
  await reader.result();
});

test.concurrent('a reset to the start does not open a window again that has ended', async ({ world, expect }) => {
  const here = await estate(world);
  await setWindow(here, true);
  await setWindow(here, false);
  await reset(here.client, here.queue.workflowId, 'start', { reapply: false });
  await (await here.start(READER, { memo: { mlvchainTrigger: 'watch' } })).result();
  expect((await here.queue.query(Query.line)).window.open).toBe(false);
});

test.concurrent('a write stays locked for its gate if the queue is terminated during the job', async ({
  world,
  expect,
}) => {
  const { fabric, silver, queue, start, jobOn } = await estate(world);
  silver.script(FOREVER);
  const slowSync = fabric.fault({
    on: 'getOperation',
    times: 9999,
    reply: { status: 200, body: { status: 'Running' } },
  });
  const writer = await start(chainOf({ silver: { quality: { maxDroppedRows: 0 } } }));
  const job = await jobOn('silver');
  await queue.terminate();
  job.finish();
  await fabric.waitFor(() => slowSync.hits > 0);

  const reader = await start(READER);
  await reader.until(({ steps }) => steps.gold?.reasonCode === 'lockWait' || slowSync.hits > 30);
  expect(await queue.query(Query.line)).toMatchObject({ holders: [{ judging: true }] });
  slowSync.remove();
  await Promise.all([writer.result(), reader.result()]);
});

test.concurrent('a lock is kept for a step that has yet to hear that its job has ended', async ({ world, expect }) => {
  const here = await estate(world);
  here.silver.script(FOREVER);
  const writer = await here.start(chainOf({ silver: {} }));
  const job = await here.jobOn('silver');
  const { holders } = await here.queue.query(Query.line);
  const passedOn = { ...holders[0], workflowId: `${writer.workflowId}/silver`, judging: true };
  const check = () => checkTicket(here, jobQueueOf(here.taskQueue), passedOn, true);
  expect(await check()).toEqual({});
  job.finish();
  await writer.result();
  expect(await check()).toEqual({ finding: 'gone' });
});

test.concurrent('a job that may be ours keeps its readers out while it is waited for', async ({ world, expect }) => {
  const { fabric, silver, queue, start, jobOn } = await estate(world, { requestTimeoutMs: 2000 });
  silver.script(FOREVER);
  fabric.fault({ on: 'startJob', after: true, drop: true });
  const writer = await start(chainOf({ silver: {} }));
  const job = await jobOn('silver');
  silver.startJob({ invokeType: 'Manual' });
  await writer.until(({ steps }) => steps.silver.reasonCode === 'otherJob');
  expect(await queue.query(Query.line)).toMatchObject({ holders: [{ name: 'test/silver' }] });
  job.finish();
  await writer.result();
});

test.concurrent('a record that is reset to the end of an earlier run forgets nothing', async ({ world, expect }) => {
  const here = await estate(world);
  const record = here.client.workflow.getHandle(recordId(here.taskQueue, 'item'));
  const add = (view) => addToRecord(here, 'item', { verdicts: { [view]: { rebuiltAt: '2026' } } });
  const continued = (from) => here.fabric.waitFor(async () => (await record.describe()).runId !== from || sleep(100));
  await add('first');
  const { runId } = await record.describe();
  for (let count = 0; count < 20; count++) await add('more');
  await continued(runId);
  await add('last');
  await continued(await reset(here.client, record.workflowId, 'end', { runId, reapply: false }));
  expect(Object.keys((await readRecord(here, 'item')).verdicts).sort()).toEqual(['first', 'last', 'more']);
});

/** Leaves a terminated workflow of this id whose queries fail, as they do where no worker can replay it. */
async function terminateWedged({ client, taskQueue }, workflowId, input) {
  const args = [{ ...input, entries: [] }];
  const handle = await client.workflow.start(WorkflowType.record, { workflowId, taskQueue, args });
  await handle.query(Query.record);
  await handle.terminate();
  return handle.firstExecutionRunId;
}

test.concurrent('a queue or a job that was terminated because it is wedged holds nothing up', async ({
  world,
  expect,
}) => {
  const here = await estate(world, { requestTimeoutMs: 2000 });
  await terminateWedged(here, here.queue.workflowId, {});
  expect((await here.run(chainOf({ silver: {} }))).status).toBe('succeeded');

  const workflowId = jobWorkflowId(here.taskQueue, here.silver.id);
  const runId = await terminateWedged(here, workflowId, await inputOf(here.client, workflowId, undefined));
  const fabric = new FabricClient({ url: here.fabric.url, credential: here.fabric.token });
  const ticket = { id: 'held', workflowId, runId, name: 'silver', priority: 0, askedAt: 0, writes: {} };
  const { finding } = await checkTicket({ ...here, fabric }, jobQueueOf(here.taskQueue), ticket, true);
  expect(['abandoned', 'gone']).toContain(finding);
});
