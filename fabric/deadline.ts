import { FabricError } from './fabric-error.js';

/** The time that one request has. It ends early if the caller's signal aborts. */
export class Deadline {
  readonly #controller = new AbortController();
  readonly #timeoutMs: number;
  readonly #caller: AbortSignal | undefined;

  private constructor(timeoutMs: number, caller: AbortSignal | undefined) {
    this.#timeoutMs = timeoutMs;
    this.#caller = caller;
  }

  // Not AbortSignal.any with AbortSignal.timeout: Node 20 can collect that timeout before it fires.
  static async run<T>(
    timeoutMs: number,
    caller: AbortSignal | undefined,
    work: (deadline: Deadline) => Promise<T>,
  ): Promise<T> {
    const deadline = new Deadline(timeoutMs, caller);
    if (caller?.aborted) throw deadline.error(false);
    const end = (): void => deadline.#controller.abort();
    const timer = setTimeout(end, timeoutMs);
    caller?.addEventListener('abort', end);
    try {
      return await work(deadline);
    } finally {
      clearTimeout(timer);
      caller?.removeEventListener('abort', end);
    }
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get timedOut(): boolean {
    return this.signal.aborted && !this.#caller?.aborted;
  }

  /** Stops waiting at the deadline, for work that does not stop by itself. */
  race<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      work.then(resolve, reject);
      if (this.signal.aborted) reject(this.signal.reason);
      this.signal.addEventListener('abort', () => reject(this.signal.reason));
    });
  }

  error(sent: boolean): FabricError {
    const [code, message] = this.timedOut
      ? ['Timeout', `No complete reply came within ${this.#timeoutMs / 1000} s.`]
      : ['Aborted', 'The call was stopped before its reply came.'];
    return new FabricError({ kind: 'unavailable', code, message, sent });
  }
}
