// What a watch makes of a run that has ended, where a gate has held a step back.
import { expect, test } from 'vitest';
import { parseChain } from '../../chain/parse-chain.js';
import { hashOf } from '../../engine/queue/locks.js';
import { newMemory, remember } from '../../freshness/watch/memory.js';
import { prepared } from '../support/virtual-worker.js';

const held = { held: { breaches: [{}] } };
const repeatedKey = { breaches: [{ needsFull: false }], jobs: [{ at: 150 }] };

/** The steps that count as failed after a run in which `below` got no job. */
async function failuresOf(above, stands) {
  const steps = { above, below: { lakehouse: 'b', dependsOn: 'above' } };
  const { nodes } = await prepared(parseChain({ name: 'n', workspace: 'w', steps }).chain);
  const standings = new Map(
    nodes.map((node) => [
      node.name,
      { node, causes: [], jobs: [], breaches: [], ...(node.name === 'above' && stands) },
    ]),
  );
  const plan = { nodes: Object.keys(steps).map(hashOf), lagMs: 3_600_000, expectedMs: 0 };
  const run = { status: 'failed', startedAt: 100, plan, end: { at: 200, steps: { below: { status: 'failed' } } } };
  const { failures } = remember(newMemory(), standings, [run], 200);
  return Object.keys(steps).filter((name) => hashOf(name) in failures);
}

test.each([
  ['is held back', { lakehouse: 'a' }, held],
  ['has breached its own gate', { lakehouse: 'a' }, repeatedKey],
  ['waits for a view in breach', { table: 'a.dbo.v', newerThan: '1h' }, held],
])('below a step that %s, only what ran on without it can have failed', async (_, above, stands) => {
  expect(await failuresOf(above, stands)).toEqual([]);
  expect(await failuresOf({ ...above, optional: true }, stands)).toEqual(['below']);
});
