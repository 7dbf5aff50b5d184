/** Views or tables of one lakehouse, each as `schema.name` in lower case. Undefined stands for all of them. */
export type ViewSet = string[] | undefined;

export function viewName(written: string): string {
  return written.replaceAll('`', '').toLowerCase();
}

export function union(sets: readonly ViewSet[]): ViewSet {
  return sets.includes(undefined) ? undefined : [...new Set(sets.flatMap((set) => set ?? []))];
}

export function intersection(one: ViewSet, other: ViewSet): ViewSet {
  if (!one || !other) return one ?? other;
  const inOther = new Set(other);
  return one.filter((view) => inOther.has(view));
}

export function meet(one: ViewSet, other: ViewSet): boolean {
  return intersection(one, other)?.length !== 0;
}

export function covers(whole: ViewSet, part: ViewSet): boolean {
  return !whole || (part !== undefined && intersection(part, whole)?.length === part.length);
}
