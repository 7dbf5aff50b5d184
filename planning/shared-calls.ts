// Answers that a worker's watches share, so that many of them cost no more calls than one.

interface Answer {
  askedAt: number;
  value: Promise<unknown>;
  lasts?: boolean;
}

const MAX_ANSWERS = 50_000;

export class SharedCalls {
  readonly #answers = new Map<string, Answer>();

  /** An answer that was asked for from `since` on will do. `at` is a time at which the answer held. One that `lasts` never gets too old. */
  async get<Value>(
    key: string,
    since: number,
    make: () => Promise<Value>,
    lasts?: (value: Value) => boolean,
  ): Promise<{ value: Value; at: number }> {
    const now = Date.now();
    const known = this.#answers.get(key);
    if (known && (known.lasts || known.askedAt >= since)) {
      // The call may have ended with the one who made it.
      const [answer] = await Promise.allSettled([known.value as Promise<Value>]);
      if (answer.status === 'fulfilled') return { value: answer.value, at: known.lasts ? now : known.askedAt };
    }
    const asking = make();
    const answer: Answer = { askedAt: now, value: asking };
    this.#answers.delete(key);
    this.#answers.set(key, answer);
    const [oldest = ''] = this.#answers.keys();
    if (this.#answers.size > MAX_ANSWERS) this.#answers.delete(oldest);
    const value = await asking;
    answer.lasts = lasts?.(value);
    return { value, at: now };
  }
}
