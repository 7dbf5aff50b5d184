import type { Graph } from '../plan/graph.js';
import { inOrder } from '../plan/graph.js';
import type { StepReport } from '../report/report.js';

/** The steps whose earlier success still stands: not edited since, and with nothing above them to be redone. */
export function stepsToCarry(
  graph: Graph,
  selected: ReadonlyMap<string, StepReport>,
  earlier: ReadonlyMap<string, StepReport>,
): string[] {
  const stale = new Set<string>();
  for (const name of inOrder(graph)) {
    const [now, then] = [selected.get(name), earlier.get(name)];
    const stands = then?.status === 'succeeded' && then.fingerprint === now?.fingerprint && then.url === now?.url;
    if ((now && !stands) || graph.get(name)?.some((dependency) => stale.has(dependency))) stale.add(name);
  }
  return [...selected.keys()].filter((name) => !stale.has(name));
}
