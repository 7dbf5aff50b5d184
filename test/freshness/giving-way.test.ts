import { expect, test } from 'vitest';
import { givingWay } from '../../freshness/watch/giving-way.js';

test.each([
  [[{ kind: 'commit' }], 0],
  [[], 100],
])('a run that would meet a more urgent one goes early only if it has work: %j', (causes, at) => {
  const [urgent, relaxed] = [1000, 9000].map((lagMs) => ({ lagMs, items: new Set(['a']), outputs: [] }));
  const selected = [{ standing: { node: { item: { itemId: 'a' } }, causes } }];
  const planned = [urgent, relaxed].map((group) => ({ at: 100, group, selected, plan: { expectedMs: 10 } }));
  expect(givingWay(planned, [urgent, relaxed], 0).map((run) => run.at)).toEqual([100, at]);
});
