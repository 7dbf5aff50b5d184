// The last reading, which all readers share. Nothing is read while nobody asks.

import { cut } from '../engine/text/text.js';
import { sanitized } from '../fabric/failure.js';
import type { Overview } from '../freshness/overview/overview.js';

export interface Snapshot {
  overview?: Overview;
  /** Why the last reading failed. The overview is then an older one. */
  problem?: string;
  /** It is old, and the next is being read. */
  outdated: boolean;
}

const MIN_AGE_MS = 10_000;
// A large estate takes many calls, and runs need most of the budget.
const REST_PER_READING = 10;
const MAX_AGE_MS = 5 * 60_000;

export class Latest {
  readonly #read: () => Promise<Overview>;
  #last: Omit<Snapshot, 'outdated'> = {};
  #reading?: Promise<void>;
  #nextAt = 0;
  #outdatedAt = 0;

  constructor(read: () => Promise<Overview>) {
    this.#read = read;
  }

  /** At once, with what was last read. */
  now(): Snapshot {
    if (Date.now() >= this.#nextAt) this.#reading ??= this.#readAgain();
    return { ...this.#last, outdated: Date.now() >= this.#outdatedAt };
  }

  /** Waits for a reading that is under way, or due. */
  async next(): Promise<Snapshot> {
    this.now();
    await this.#reading;
    return { ...this.#last, outdated: false };
  }

  async #readAgain(): Promise<void> {
    const startedAt = Date.now();
    try {
      this.#last = { overview: await this.#read() };
    } catch (error) {
      this.#last = {
        ...this.#last,
        problem: cut(sanitized(error instanceof Error ? error.message : String(error), 2000), 500),
      };
    }
    const restMs = Math.min(Math.max((Date.now() - startedAt) * REST_PER_READING, MIN_AGE_MS), MAX_AGE_MS);
    [this.#nextAt, this.#outdatedAt, this.#reading] = [
      Date.now() + restMs,
      Date.now() + restMs + 3 * MIN_AGE_MS,
      undefined,
    ];
  }
}
