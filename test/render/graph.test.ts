import { expect, test } from 'vitest';
import { drawGraph } from '../../page/graph-drawing.js';
import { seeded } from '../support/random.js';

test.each([1, 2, 3, 4])('lakehouses that read each other to and fro are drawn with every edge (seed %i)', (seed) => {
  const random = seeded(seed);
  const names = Array.from({ length: 40 }, (_, n) => `<view ${n}>`);
  const boxes = names.map((id, n) => ({
    ...{ id, title: id, detail: 'fresh', state: 'fresh', link: '' },
    above: names.slice(0, n).filter(() => random.chance(0.4)),
    group: { id: `${n % 6}`, name: `lakehouse ${n % 6}` },
  }));
  const svg = String(drawGraph(boxes));
  expect(svg.match(/<path /g)).toHaveLength(boxes.flatMap(({ above }) => above).length);
  expect(svg).not.toMatch(/NaN|<view/);
});
