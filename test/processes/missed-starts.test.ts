import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { expect, test } from 'vitest';
import { ChainClient } from '../../client/index.js';
import { parseChain } from '../../index.js';
import { NO_PROXY } from '../../worker/embedded/local-connection.js';
import { serverIn } from '../support/own-server.js';
import { scratch } from '../support/scratch.js';
import { eventually, terminal } from '../support/terminal.js';

// The shortest that Temporal allows.
const CATCH_UP_MS = 10_000;
const STARTS = 3;

test('starts that fell in an outage longer than the catch-up window show as missed', async () => {
  const folder = scratch();
  const server = await serverIn(folder);
  const connection = await Connection.connect({ address: server.address, channelArgs: NO_PROXY });
  const client = new Client({ connection });
  const steps = { a: { lakehouse: 'a' } };
  const chain = parseChain({ name: 'outage', workspace: 'Sales', schedule: { cron: '0 2 29 2 *' }, steps });
  for (const change of await new ChainClient(client).planSchedules([chain])) await change.apply();

  // The server's own stop can take 5 s, and must come before the first start.
  const first = Math.ceil(Date.now() / 1000) * 1000 + 15_000;
  const last = first + (STARTS - 1) * 1000;
  const handle = client.schedule.getHandle('mlvchain-outage');
  await handle.update((schedule) => ({
    ...schedule,
    spec: { intervals: [{ every: '1s' }], startAt: new Date(first), endAt: new Date(last) },
    policies: { ...schedule.policies, catchupWindow: CATCH_UP_MS },
  }));
  await eventually(async () => expect((await handle.describe()).info.nextActionTimes).toHaveLength(STARTS));
  await connection.close();
  await server.stop();
  // This wait is the outage.
  await sleep(last + CATCH_UP_MS + 1000 - Date.now());

  const { run } = terminal(folder, { TEMPORAL_ADDRESS: (await serverIn(folder)).address });
  await eventually(async () => expect((await run('schedules')).stdout).toMatch(/MISSED\noutage .* 0 +0 +3\n/));
});
