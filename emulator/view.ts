import type { ViewPlan } from './sql/options.js';
import type { Table } from './table.js';

/** A materialized lake view. Names are in lower case, as Fabric stores them. */
export interface View {
  readonly schema: string;
  readonly name: string;
  readonly fullName: string;
  columns: readonly string[];
  /** Only a view that is among the lakehouse's `tables` has one. */
  table?: Table;
  /** Of a view with no table. */
  dropped?: boolean;
  /** The plan of the last refresh that gave it rows, since it was created. */
  lastPlan?: ViewPlan;
  /** The views of its own lakehouse that it reads. */
  reads(): View[];
}

export function isCalled({ name, fullName }: View, wanted: string): boolean {
  return [name, fullName].includes(wanted.toLowerCase());
}

export function exists({ table, dropped }: View): boolean {
  return table ? table.version >= 0 : !dropped;
}

export function inDependencyOrder(views: readonly View[]): View[] {
  const entered = new Set<View>();
  const ordered: View[] = [];
  function visit(view: View): void {
    if (entered.has(view)) return;
    entered.add(view);
    for (const above of view.reads()) visit(above);
    ordered.push(view);
  }
  for (const view of views) visit(view);
  const wanted = new Set(views);
  return ordered.filter((view) => wanted.has(view));
}
