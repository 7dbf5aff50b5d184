/** Where something was written. */
export interface Place {
  file: string;
  line: number;
  /** Such as "cell 3, line 2", for an .ipynb that keeps a whole cell on one line of the file. */
  inCell?: string;
}

/** Something that could not be known, and why. It is always reported, and never taken for "nothing there". */
export interface Gap {
  at: Place;
  message: string;
}

export function placeText({ file, line, inCell }: Place): string {
  return inCell === undefined ? `${file}:${line}` : `${file}:${line} (${inCell})`;
}

export function byPlace(a: { at: Place }, b: { at: Place }): number {
  if (a.at.file === b.at.file) return a.at.line - b.at.line;
  return a.at.file < b.at.file ? -1 : 1;
}

export function withoutRepeats<T extends Gap>(remarks: readonly T[]): T[] {
  return [...new Map(remarks.map((remark) => [`${placeText(remark.at)} ${remark.message}`, remark])).values()];
}

/** Input that is not read at all. The message names the cause and the fix. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
}
