import { foldCase } from '../names.js';

export function slug(text: string): string {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['chain'];
  return [...words.join('-')].slice(0, 30).join('');
}

/** `base`, with a number if `taken` has it in any letter case. The result is added to `taken`. */
export function unusedName(base: string, taken: Set<string>): string {
  let name = base;
  for (let count = 2; taken.has(foldCase(name)); count++) name = `${base}-${count}`;
  taken.add(foldCase(name));
  return name;
}
