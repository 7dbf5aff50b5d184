// How a view stands with its gates. Times are those of its rows of metrics, so they are all Fabric's.

export interface Breach {
  /** The refresh that made the data. */
  at: string;
  /** With the view and the counts. */
  message: string;
}

export interface Verdict {
  /** The last row that has been judged. */
  judgedThrough?: string;
  /** Those of the last refresh that wrote rows. */
  counts?: { at: string; processed: number | null; dropped: number | null };
  dropped?: Breach;
  /** The last full refresh that kept to the limits on dropped rows. */
  rebuiltAt?: string;
  key?: { checkedAt: string; breach?: Breach };
  /** A person accepted the breaches up to `through`, at `at` by the worker's clock. */
  accepted?: { through: string; at: string };
}

export function mergeVerdicts(one: Verdict, other: Verdict): Verdict {
  return {
    judgedThrough: later(one.judgedThrough, other.judgedThrough, (time) => time),
    counts: later(one.counts, other.counts, ({ at }) => at),
    dropped: later(one.dropped, other.dropped, ({ at }) => at),
    rebuiltAt: later(one.rebuiltAt, other.rebuiltAt, (time) => time),
    // Where two gates have different keys on a view, the one that is breached stands.
    key: later(one.key, other.key, ({ checkedAt, breach }) => `${checkedAt}${breach ? '!' : ''}`),
    accepted: later(one.accepted, other.accepted, ({ through }) => through),
  };
}

/** A clean increment does not bring dropped rows back, so only a full refresh clears that breach. */
export function standingBreaches(verdict: Verdict = {}): (Breach & { needsFull: boolean })[] {
  const { dropped, rebuiltAt = '', key } = verdict;
  return [
    ...(dropped && dropped.at >= rebuiltAt ? [{ ...dropped, needsFull: true }] : []),
    ...(key?.breach ? [{ ...key.breach, needsFull: false }] : []),
  ].filter(({ at }) => !isAccepted(verdict, at));
}

export function isAccepted(verdict: Verdict | undefined, at: string): boolean {
  return at <= (verdict?.accepted?.through ?? '');
}

function later<Value>(
  one: Value | undefined,
  other: Value | undefined,
  timeOf: (value: Value) => string,
): Value | undefined {
  return one === undefined || (other !== undefined && timeOf(other) > timeOf(one)) ? other : one;
}
