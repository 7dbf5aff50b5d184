import { expect, test } from 'vitest';
import { FabricClient } from '../../fabric/index.js';
import { ensureDefinition } from '../../tenant/definitions.js';
import { emulate, forever } from '../emulator/support.js';

async function withDefinitions(count: number) {
  const { fabric: emulator } = await emulate();
  const fabric = new FabricClient({ url: emulator.url, credential: emulator.token, requestsPerMinute: 100_000 });
  const gold = emulator.item('gold');
  const item = { kind: 'lakehouse', workspaceId: gold.workspaceId, itemId: gold.id, name: 'gold' };
  const used = [];
  const use = async (view: string) => {
    used.unshift(await ensureDefinition(fabric, item, { views: [`dbo.${view}`], full: false }, async () => used, {}));
    return used[0];
  };
  const ids = [];
  for (let n = 0; n < count; n++) ids.push(await use(`v${n}`));
  const gone = async () => {
    const left = (await fabric.definitions.list(item)).map(({ id }) => id);
    return ids.flatMap((id, n) => (left.includes(id) ? [] : n));
  };
  return { fabric, gold, item, ids, use, gone };
}

test("the least recently used definition makes room, but never a schedule's or someone else's", async () => {
  const { fabric, gold, item, ids, use, gone } = await withDefinitions(20);
  const period = { startDateTime: '2099-01-01T00:00:00Z', endDateTime: '2099-06-01T00:00:00Z', localTimeZoneId: 'UTC' };
  await fabric.schedules.create(item, {
    enabled: true,
    configuration: { ...period, type: 'Cron', interval: 10 },
    executionData: { mlvExecutionDefinitionId: ids[0] },
  });
  await fabric.definitions.update(item, ids[1], { settings: { refreshMode: 'Full' } });
  expect(await use('v2')).toBe(ids[2]);
  for (const view of ['a', 'b', 'c']) await use(view);
  expect(await gone()).toEqual([3, 4]);
  expect(gold.definitions.map(({ displayName }) => displayName)).toContain('Gold Chain');
});

test('none is deleted while a job runs, and the next that is made catches up', async () => {
  const { gold, use, gone } = await withDefinitions(20);
  const job = gold.startJob({ durationMs: forever });
  await use('a');
  expect(await gone()).toEqual([]);
  job.finish();
  await use('b');
  expect(await gone()).toEqual([0, 1]);
});
