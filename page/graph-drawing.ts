import { Graph, layout } from '@dagrejs/dagre';
import { html } from 'hono/html';
import { shortened, widthOf } from '../engine/text/columns.js';
import type { FreshnessRow } from '../freshness/overview/overview.js';
import { type Html, MARKS } from './parts.js';

export interface Box {
  id: string;
  above: readonly string[];
  state: FreshnessRow['state'];
  title: string;
  detail: string;
  group?: { id: string; name: string };
  link: string;
  chosen?: boolean;
}

const MAX_LETTERS = 32;
const LETTER_WIDTH = 7.4;
const HEIGHT = 42;
// A wider one would shrink too much to read, so it is scrolled.
const MAX_FITTED_WIDTH = 1550;
// The layout runs on the worker's thread, and its time grows fast with the edges. All are still drawn.
const MOST_EDGES_LAID_OUT = 120;

export function drawGraph(boxes: readonly Box[]): Html {
  try {
    return draw(boxes);
  } catch {
    // dagre finds no layout for some graphs whose groups read each other to and fro.
    return draw(boxes.map((box) => ({ ...box, title: box.group ? box.id : box.title, group: undefined })));
  }
}

function draw(given: readonly Box[]): Html {
  // By name, so that a box stays where it is when its state changes.
  const boxes = given.toSorted((a, b) => `${a.group?.name} ${a.title}`.localeCompare(`${b.group?.name} ${b.title}`));
  // Users' names never become keys of the library's objects.
  const ids = new Map(boxes.map(({ id }, index) => [id, `box${index}`]));
  const groups = [...new Map(boxes.flatMap(({ group }) => (group ? [[group.id, group.name] as const] : [])))];
  const graph = new Graph({ compound: true }).setGraph({
    rankdir: 'LR',
    nodesep: 10,
    // Also the gap between two lakehouses, where the lower one's name stands.
    edgesep: 22,
    ranksep: 36,
    marginx: 4,
    marginy: 22,
  });
  for (const index of groups.keys()) graph.setNode(`group${index}`, { width: 0, height: 0 });
  for (const [index, { title, detail, group }] of boxes.entries()) {
    const letters = Math.max(Math.min(widthOf(title), MAX_LETTERS) + 2, detail.length * 0.9);
    graph.setNode(`box${index}`, { width: Math.round(letters * LETTER_WIDTH + 20), height: HEIGHT });
    if (group) graph.setParent(`box${index}`, `group${groups.findIndex(([id]) => id === group.id)}`);
  }
  const links = boxes.flatMap(({ above }, index) =>
    above.flatMap((id) => ids.get(id) ?? []).map((from, nth) => ({ from, to: `box${index}`, nth })),
  );
  for (const { from, to } of links.toSorted((a, b) => a.nth - b.nth).slice(0, MOST_EDGES_LAID_OUT))
    graph.setEdge(from, to, {});
  layout(graph);

  const placeOf = (id: string): { x: number; y: number; width: number; height: number } => {
    const { x = 0, y = 0, width, height } = graph.node(id);
    return { x: x - width / 2, y: y - height / 2, width, height };
  };
  const frames = groups.map(([, name], index) => {
    const { x, y, width, height } = placeOf(`group${index}`);
    return html`<g class="group"><rect x="${x}" y="${y}" width="${width}" height="${height}" rx="8"/><text x="${x + 8}" y="${y - 4}">${shortened(name, MAX_LETTERS)}</text></g>`;
  });
  const edges = links.map((link) => {
    const [from, to] = [placeOf(link.from), placeOf(link.to)];
    const [x1, y1, x2, y2] = [from.x + from.width, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
    return html`<path d="M${x1},${y1} C${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2} ${x2},${y2}"/>`;
  });
  const drawn = boxes.map(({ id, state, title, detail, link, chosen }, index) => {
    const { x, y, width } = placeOf(`box${index}`);
    return html`<a href="${link}" class="box ${state} ${chosen ? 'chosen' : ''}" aria-label="${title}: ${detail}"><title>${id}</title><rect x="${x}" y="${y}" width="${width}" height="${HEIGHT}" rx="6"/><text x="${x + 10}" y="${y + 17}"><tspan class="mark">${MARKS[state]}</tspan> ${shortened(title, MAX_LETTERS)}</text><text class="detail" x="${x + 10}" y="${y + 33}">${detail}</text></a>`;
  });
  const { width = 0, height = 0 } = graph.graph();
  return boxes.length === 0
    ? html``
    : html`<svg class="graph" width="${Math.ceil(width)}" viewBox="0 0 ${Math.ceil(width)} ${Math.ceil(height)}" ${width < MAX_FITTED_WIDTH && html`data-fits`}>${frames}${edges}${drawn}</svg>`;
}
