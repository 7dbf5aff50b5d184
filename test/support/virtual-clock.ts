/** A process yields a time to wait until, or a condition. */
export type Process = Generator<number | (() => boolean), void>;

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const WEEK = 7 * DAY;

/** Plays processes side by side, in no time. */
export class Clock {
  now: number;
  readonly #waiting = new Map<Process, number | (() => boolean)>();

  constructor(now: number) {
    this.now = now;
  }

  start(process: Process): void {
    this.#waiting.set(process, this.now);
  }

  /** A condition that also ends at a time. */
  until(holds: () => boolean, at: number): () => boolean {
    this.start(
      (function* () {
        yield at;
      })(),
    );
    return () => holds() || this.now >= at;
  }

  play(end: number): void {
    while (this.now < end) {
      const ready = [...this.#waiting].find(([, until]) => (typeof until === 'number' ? until <= this.now : until()));
      if (!ready) {
        this.now = Math.min(end, ...[...this.#waiting.values()].filter((until) => typeof until === 'number'));
        continue;
      }
      const { done, value } = ready[0].next();
      if (done) this.#waiting.delete(ready[0]);
      else this.#waiting.set(ready[0], value);
    }
  }
}
