/**
 * Who gives way when requests are scarce.
 * - `urgent`: starts, cancels and lookups. May use the whole budget.
 * - `look`: the job listing just before a start. Keeps room for that start.
 * - `poll`: stops at 80% of the budget.
 * - `background`: stops at 50%.
 */
export type Priority = 'urgent' | 'look' | 'poll' | 'background';

const WINDOW_MS = 60_000;
const HOLD_MS = 10_000;
const SHARE: Record<Priority, number> = { urgent: 1, look: 1, poll: 0.8, background: 0.5 };
const UNSTATED_PAUSE_MS = 1000;
// One reply must not keep every other call, cancels included, waiting for hours.
const LONGEST_PAUSE_MS = 10 * 60_000;
const LEAST_GAP_MS = 10;

/** Decides whether a request may go now, and if not, when its caller should come back. It never waits itself. */
export class RequestBudget {
  readonly #perMinute: number;
  readonly #now: () => number;
  // These three hold the times at which their entries lapse, earliest first.
  readonly #requests: number[] = [];
  readonly #firstRequests: number[] = [];
  readonly #holds: number[] = [];
  readonly #pausedUntil = new Map<string, number>();
  /** For each line of refused callers, when the last of them was told to come back. */
  readonly #lineEnds = new Map<string, number>();
  #lastAskedAt = Number.NEGATIVE_INFINITY;

  constructor(perMinute: number | undefined, now: () => number) {
    this.#perMinute = perMinute ?? Number.POSITIVE_INFINITY;
    this.#now = now;
  }

  /** Counts a call's first request and returns 0, or returns the milliseconds to wait. */
  admit(service: string, priority: Priority): number {
    const now = this.#now();
    this.#forgetOld(now);
    const pausedUntil = this.#pausedUntil.get(service) ?? now;
    if (pausedUntil > now) return this.#joinLine(`${service} ${priority}`, priority, pausedUntil) - Math.floor(now);
    const roomAt = this.#roomAt(priority);
    if (roomAt !== undefined) return this.#joinLine(priority, priority, roomAt) - Math.floor(now);

    this.#requests.push(now + WINDOW_MS);
    this.#firstRequests.push(now + WINDOW_MS);
    if (priority === 'urgent') this.#holds.shift();
    // With one request a minute, the start has to wait for its own look to leave the window.
    if (priority === 'look') this.#holds.push(now + HOLD_MS + (this.#perMinute < 2 ? WINDOW_MS : 0));
    return 0;
  }

  /** Counts a further request of a call that was admitted. Refusing it would waste those before it. */
  count(): void {
    this.#requests.push(this.#now() + WINDOW_MS);
  }

  pause(service: string, retryAfterMs = UNSTATED_PAUSE_MS): void {
    const until = this.#now() + Math.min(retryAfterMs, LONGEST_PAUSE_MS);
    this.#pausedUntil.set(service, Math.max(until, this.#pausedUntil.get(service) ?? until));
  }

  /** When enough will have lapsed for a request to fit, or undefined if it fits now. */
  #roomAt(priority: Priority): number | undefined {
    const mayBeTaken = Math.max(0, this.#limit(priority) - cost(priority));
    if (priority === 'urgent') {
      // Later pages of a look must not use up the room that was held for its start.
      const taken = this.#holds.length > 0 ? this.#firstRequests : this.#requests;
      return taken.at(-1 - mayBeTaken);
    }
    if (this.#requests.length + this.#holds.length <= mayBeTaken) return undefined;
    // A hold usually turns into a request, so it is expected to take its room for a whole window.
    const held = this.#holds.map((lapsesAt) => lapsesAt - HOLD_MS + WINDOW_MS);
    return [...this.#requests, ...held].sort((a, b) => a - b).at(-1 - mayBeTaken);
  }

  // Callers come back at the rate at which they can be served, so each is refused about once and not once a round.
  #joinLine(line: string, priority: Priority, earliest: number): number {
    const servedPerWindow = Math.max(1, Math.floor(this.#limit(priority) / cost(priority)));
    const gap = Math.max(LEAST_GAP_MS, (WINDOW_MS / servedPerWindow) * 1.02);
    const lineEnd = this.#lineEnds.get(line) ?? Number.NEGATIVE_INFINITY;
    const turn = Math.ceil(Math.max(earliest + LEAST_GAP_MS, lineEnd + gap));
    this.#lineEnds.set(line, turn);
    return turn;
  }

  #limit(priority: Priority): number {
    return Math.max(1, Math.floor(this.#perMinute * SHARE[priority]));
  }

  #forgetOld(now: number): void {
    for (const times of [this.#requests, this.#firstRequests, this.#holds]) {
      const live = times.findIndex((lapsesAt) => lapsesAt > now);
      times.splice(0, live === -1 ? times.length : live);
    }
    // So long a silence means that those in line have given up, as when a large run is cancelled.
    if (now - this.#lastAskedAt > 2 * WINDOW_MS) this.#lineEnds.clear();
    this.#lastAskedAt = now;
  }
}

function cost(priority: Priority): number {
  return priority === 'look' ? 2 : 1;
}

/** A worker's budget: three quarters of the 200 calls a minute that Fabric allows an identity. */
export const DEFAULT_REQUESTS_PER_MINUTE = 150;
