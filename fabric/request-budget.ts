/**
 * Which calls go first when the budget runs low.
 * - `urgent`: starts, cancels and lookups. May use the whole budget.
 * - `look`: the job listing just before a start. Reserves a request for that start.
 * - `poll`: stops at 80% of the budget.
 * - `background`: stops at 50%.
 */
export type Priority = 'urgent' | 'look' | 'poll' | 'background';

const WINDOW_MS = 60_000;
const RESERVATION_MS = 10_000;
const SHARE: Record<Priority, number> = { urgent: 1, look: 1, poll: 0.8, background: 0.5 };
const DEFAULT_PAUSE_MS = 1000;
// One reply must not keep every other call, cancels included, waiting for hours.
export const MAX_PAUSE_MS = 10 * 60_000;
const MIN_GAP_MS = 10;

/** Decides whether a request may go now, and if not, when its caller should come back. It never waits itself. */
export class RequestBudget {
  readonly #perMinute: number;
  readonly #now: () => number;
  // These three hold the times at which their entries expire, earliest first.
  readonly #requests: number[] = [];
  readonly #firstRequests: number[] = [];
  readonly #reservations: number[] = [];
  readonly #pausedUntil = new Map<string, number>();
  /** For each queue of refused callers, when the last of them was told to come back. */
  readonly #queueEnds = new Map<string, number>();
  #lastRequestAt = Number.NEGATIVE_INFINITY;

  constructor(perMinute: number | undefined, now: () => number) {
    this.#perMinute = perMinute ?? Number.POSITIVE_INFINITY;
    this.#now = now;
  }

  /** Counts a call's first request and returns 0, or returns the milliseconds to wait. */
  admit(service: string, priority: Priority): number {
    const now = this.#now();
    this.#dropExpired(now);
    const pausedUntil = this.#pausedUntil.get(service) ?? now;
    if (pausedUntil > now) return this.#enqueue(`${service} ${priority}`, priority, pausedUntil) - Math.floor(now);
    const roomAt = this.#roomAt(priority);
    if (roomAt !== undefined) return this.#enqueue(priority, priority, roomAt) - Math.floor(now);

    this.#requests.push(now + WINDOW_MS);
    this.#firstRequests.push(now + WINDOW_MS);
    if (priority === 'urgent') this.#reservations.shift();
    // With one request a minute, the start has to wait for its own listing to leave the window.
    if (priority === 'look') this.#reservations.push(now + RESERVATION_MS + (this.#perMinute < 2 ? WINDOW_MS : 0));
    return 0;
  }

  /** Counts a further request of a call that was admitted. Refusing it would waste those before it. */
  count(): void {
    this.#requests.push(this.#now() + WINDOW_MS);
  }

  pause(service: string, retryAfterMs = DEFAULT_PAUSE_MS): void {
    const until = this.#now() + Math.min(retryAfterMs, MAX_PAUSE_MS);
    this.#pausedUntil.set(service, Math.max(until, this.#pausedUntil.get(service) ?? until));
  }

  /** When enough will have expired for a request to fit, or undefined if it fits now. */
  #roomAt(priority: Priority): number | undefined {
    const maxUsed = Math.max(0, this.#limit(priority) - cost(priority));
    if (priority === 'urgent') {
      // Later pages of a listing must not use up the room that was reserved for its start.
      const used = this.#reservations.length > 0 ? this.#firstRequests : this.#requests;
      return used.at(-1 - maxUsed);
    }
    if (this.#requests.length + this.#reservations.length <= maxUsed) return undefined;
    // A reservation usually turns into a request, so it is expected to take its room for a whole window.
    const reserved = this.#reservations.map((expiresAt) => expiresAt - RESERVATION_MS + WINDOW_MS);
    return [...this.#requests, ...reserved].sort((a, b) => a - b).at(-1 - maxUsed);
  }

  // Callers come back at the rate at which they can be served, so each is refused about once and not once a round.
  #enqueue(queue: string, priority: Priority, earliest: number): number {
    const servedPerWindow = Math.max(1, Math.floor(this.#limit(priority) / cost(priority)));
    const gap = Math.max(MIN_GAP_MS, (WINDOW_MS / servedPerWindow) * 1.02);
    const queueEnd = this.#queueEnds.get(queue) ?? Number.NEGATIVE_INFINITY;
    const retryAt = Math.ceil(Math.max(earliest + MIN_GAP_MS, queueEnd + gap));
    this.#queueEnds.set(queue, retryAt);
    return retryAt;
  }

  #limit(priority: Priority): number {
    return Math.max(1, Math.floor(this.#perMinute * SHARE[priority]));
  }

  #dropExpired(now: number): void {
    for (const times of [this.#requests, this.#firstRequests, this.#reservations]) {
      const live = times.findIndex((expiresAt) => expiresAt > now);
      times.splice(0, live === -1 ? times.length : live);
    }
    // After so long without a request, the queued callers have given up, as when a large run is cancelled.
    if (now - this.#lastRequestAt > 2 * WINDOW_MS) this.#queueEnds.clear();
    this.#lastRequestAt = now;
  }
}

function cost(priority: Priority): number {
  return priority === 'look' ? 2 : 1;
}

/** A worker's budget: three quarters of the 200 calls a minute that Fabric allows an identity. */
export const DEFAULT_REQUESTS_PER_MINUTE = 150;
