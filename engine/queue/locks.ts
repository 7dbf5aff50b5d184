// What a job reads and writes, in a form that is small enough for a queue to hold that of every waiter.

import type { ViewSet } from '../plan/view-sets.js';

/** By item id: the whole item, or short hashes of its views. Two views with one hash only cause a needless wait. */
export type Locks = Record<string, typeof ALL | string[]>;

/** As an item's id, it stands for every item. */
export const ALL = '*';

export function locksOn(items: readonly { itemId: string; views?: ViewSet }[]): Locks {
  return Object.fromEntries(items.map(({ itemId, views }) => [itemId, views?.map(hashOf) ?? ALL]));
}

/** Finds the first of its owners whose locks meet some others, in time that does not grow with their number. */
export class LockTable<Owner> {
  readonly #owners = new Map<string, Owner>();

  add(locks: Locks = {}, owner: Owner): void {
    for (const [itemId, views] of Object.entries(locks)) {
      const own = views === ALL ? [`whole ${itemId}`] : views.map((view) => `${itemId}/${view}`);
      for (const key of [`in ${ALL}`, `in ${itemId}`, ...own]) if (!this.#owners.has(key)) this.#owners.set(key, owner);
    }
  }

  find(locks: Locks = {}): Owner | undefined {
    for (const [itemId, views] of Object.entries(locks)) {
      const own = views === ALL ? [`in ${itemId}`] : [`whole ${itemId}`, ...views.map((view) => `${itemId}/${view}`)];
      for (const key of [`whole ${ALL}`, ...own]) if (this.#owners.has(key)) return this.#owners.get(key);
    }
    return undefined;
  }
}

// FNV-1a. Workflows have no crypto.
export function hashOf(view: string): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < view.length; index++) hash = Math.imul(hash ^ view.charCodeAt(index), 0x01000193);
  return (hash >>> 0).toString(36);
}
