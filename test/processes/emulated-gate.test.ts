import { expect, inject, test } from 'vitest';
import { scratch } from '../support/scratch.js';
import { eventually, terminal } from '../support/terminal.js';
import { chainOf } from '../support/world.js';

test('from the command line, a gate fails on what the flags planned and passes in a rerun', async () => {
  const chain = chainOf({
    clean: { quality: { maxDroppedRows: 0 } },
    lossy: { views: ['silver.trips', 'silver.zones'], quality: { maxDroppedPercent: 1 } },
    repeated: { quality: { unique: { fares: ['day', 'zone'] } } },
  });
  const cwd = scratch({ 'c.json': chain });
  const flags = '--job-duration 10ms --retry-after 0 --drop-rows lossy/silver.trips=2.5% --repeat-key repeated';
  const { output } = terminal(cwd, {}).start(`emulator c.json ${flags}`);
  await eventually(() => expect(output.stdout).toMatch(/TOKEN=.*\n/));
  const env = Object.fromEntries([...output.stdout.matchAll(/(\w+)=(\S+)/g)].map((match) => match.slice(1)));
  const temporal = { TEMPORAL_ADDRESS: inject('temporalAddress'), MLVCHAIN_TASK_QUEUE: 'emulated-gate' };
  const { start, json } = terminal(cwd, { ...env, ...temporal });
  await start('worker').says('Worker started');

  const breach = (text) => ({ error: { code: 'QualityBreached', message: expect.stringContaining(text) } });
  expect((await json('run c.json', 1)).steps).toMatchObject({
    clean: { status: 'succeeded' },
    lossy: breach('silver.trips dropped 25,000 of 1,000,000 rows (2.5%)'),
    repeated: breach('The key (day, zone) of fares has 1 duplicate value'),
  });
  expect(await json('rerun test')).toMatchObject({ status: 'succeeded' });
  expect((await json('quality lossy -w Sales')).views).toMatchObject([{ rowsDropped: 0 }, { view: 'silver.zones' }]);
});
