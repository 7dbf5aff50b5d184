import { rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { chainToSend } from '../../planning/chain-file.js';
import { statuses, test } from '../support/world.js';
import { chainOver } from '../views/derived.js';
import { viewsFile } from '../views/repository.js';

test('a run of some views is partial, though it has every step', async ({ world, expect }) => {
  const file = chainOver(viewsFile({ 'a.x': [], 'a.w': [], 'b.y': ['a.x'] }), { defaults: { poll: { max: '100ms' } } });
  const { document } = await chainToSend(file, {});
  rmSync(`${dirname(file)}/fabric`, { recursive: true });
  const { start, client } = await world();
  const run = await start({ chain: document, select: '+b.dbo.y', dryRun: true });
  const report = await run.ended();
  expect(statuses(report)).toEqual({ a: 'skipped', b: 'skipped' });
  expect(report.steps.a.resolvedTo).not.toContain('dbo.w');
  const { memo } = await client.workflow.getHandle(run.handle.workflowId).describe();
  expect(Object.values(memo)).toContainEqual(expect.objectContaining({ partial: true, inlineChain: true }));
});
