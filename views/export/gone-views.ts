// Compares two readings of an export. By the files alone, a view that has gone is just a plain table.

import type { ExportFacts } from '../../chain/derived/export-schema.js';

export function hasLostViews(earlier: ExportFacts | undefined, now: ExportFacts): boolean {
  const defined = new Set(now.views.map(({ table }) => keyOf(now, table)));
  return earlier?.views.some(({ table }) => !defined.has(keyOf(earlier, table))) ?? false;
}

/** The tables that are still read, and that were views until they went. */
export function goneSince(earlier: ExportFacts | undefined, now: ExportFacts): number[] {
  if (!earlier) return [];
  const wereViews = new Set(
    [...earlier.views.map(({ table }) => table), ...earlier.gone].map((at) => keyOf(earlier, at)),
  );
  const defined = new Set(now.views.map(({ table }) => table));
  const read = new Set([...now.views, ...now.models].flatMap(({ reads }) => reads));
  return [...read].filter((place) => !defined.has(place) && wereViews.has(keyOf(now, place)));
}

function keyOf({ tables, lakehouses }: ExportFacts, place: number): string {
  const [home = 0, ...name] = tables[place] ?? [];
  return JSON.stringify([lakehouses[home], name]).toLowerCase();
}
