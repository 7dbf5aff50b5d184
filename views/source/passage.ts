import type { Place } from '../place.js';

export interface Piece {
  text: string;
  at: Place;
}

/** Text that remembers where each piece of it was written, through cells, `MAGIC` prefixes and Python strings. */
export class Passage {
  readonly text: string;
  readonly #pieces: readonly Piece[];
  readonly #starts: number[] = [];
  readonly #origin: Place;

  constructor(pieces: readonly Piece[], origin: Place) {
    let length = 0;
    for (const { text } of pieces) {
      this.#starts.push(length);
      length += text.length;
    }
    this.text = pieces.map(({ text }) => text).join('');
    this.#pieces = pieces;
    this.#origin = origin;
  }

  static ofLines(lines: readonly Piece[], origin: Place): Passage {
    return new Passage(
      lines.map(({ text, at }) => ({ text: `${text}\n`, at })),
      origin,
    );
  }

  placeAt(offset: number): Place {
    return this.#pieces[this.#indexAt(offset)]?.at ?? this.#origin;
  }

  slice(from: number, to: number): Piece[] {
    const first = this.#indexAt(from);
    return this.#pieces.slice(first, this.#indexAt(to) + 1).map(({ text, at }, index) => {
      const start = this.#starts[first + index] ?? 0;
      return { text: text.slice(Math.max(0, from - start), to - start), at };
    });
  }

  #indexAt(offset: number): number {
    let [low, high] = [0, this.#starts.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((this.#starts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}

export function splitLines(text: string): string[] {
  return text.split(/\r\n|\r|\n/);
}
