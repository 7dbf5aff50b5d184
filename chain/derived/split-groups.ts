import { ancestors, type Graph, inOrder } from '../../engine/plan/graph.js';

/** Nodes of one group that can go together, such as the views of one job. */
export interface Part {
  /** The group's, with a number if it has several parts. A lakehouse's name cannot hold a hyphen. */
  name: string;
  group: string;
  /** Upstream first. */
  nodes: string[];
}

/**
 * Splits the groups of an acyclic graph into parts that form no cycle. Groups that read each other go in rounds: a
 * node's round is the largest number of times that any path to it crosses between them, or leaves a barrier. A node
 * without a group is left out.
 */
export function splitGroups(
  graph: Graph,
  groupOf: (node: string) => string | undefined,
  isBarrier: (node: string) => boolean = () => false,
): Part[] {
  const between = groupGraph(graph, groupOf);
  const upstreamOf = new Map([...between.keys()].map((group) => [group, ancestors(between, group)]));
  const order = inOrder(graph);
  const rounds = new Map<string, number>();
  const roundsOfGroup = new Map<string, Set<number>>();
  for (const node of order) {
    const group = groupOf(node);
    if (group === undefined) continue;
    let round = 0;
    for (const upstream of graph.get(node) ?? []) {
      const other = groupOf(upstream) ?? '';
      if (other === group || upstreamOf.get(other)?.has(group))
        round = Math.max(round, (rounds.get(upstream) ?? 0) + Number(other !== group || isBarrier(upstream)));
    }
    rounds.set(node, round);
    roundsOfGroup.set(group, (roundsOfGroup.get(group) ?? new Set<number>()).add(round));
  }

  const idOf = (node: string): string | undefined =>
    rounds.has(node) ? `${rounds.get(node)} ${groupOf(node)}` : undefined;
  const parts = groupGraph(graph, idOf);
  const barred = groupGraph(new Map([...graph].map(([node, upstream]) => [node, upstream.filter(isBarrier)])), idOf);
  const named = new Map<string, Part>();
  const all: Part[] = [];
  for (const [group, own] of roundsOfGroup) {
    const ids = [...own].sort((a, b) => a - b).map((round) => `${round} ${group}`);
    const runs = joinNeighbours(ids, parts, barred);
    for (const [index, run] of runs.entries()) {
      const part = { name: runs.length === 1 ? group : `${group}-${index + 1}`, group, nodes: [] };
      all.push(part);
      for (const id of run) named.set(id, part);
    }
  }
  for (const node of order) named.get(idOf(node) ?? '')?.nodes.push(node);
  return all;
}

/** Rounds start as early as they can, which leaves some apart for no reason. Joining them changes `parts`. */
function joinNeighbours(ids: readonly string[], parts: Map<string, string[]>, barred: Graph): string[][] {
  const runs: string[][] = [];
  for (const id of ids) {
    const run = runs.at(-1) ?? [];
    const [first = ''] = run;
    const others = (parts.get(id) ?? []).filter((other) => other !== first);
    const staysApart =
      run.length === 0 ||
      barred.get(id)?.some((other) => run.includes(other)) ||
      ancestors(new Map([...parts, [id, others]]), id).has(first) ||
      ancestors(parts, first).has(id);
    if (staysApart) {
      runs.push([id]);
      continue;
    }
    run.push(id);
    parts.delete(id);
    parts.set(first, [...(parts.get(first) ?? []), ...others]);
    for (const [part, upstream] of parts)
      parts.set(part, [...new Set(upstream.map((other) => (other === id ? first : other)))]);
  }
  return runs;
}

/** The graph between groups of nodes. A node without a group is left out. */
export function groupGraph(graph: Graph, groupOf: (node: string) => string | undefined): Map<string, string[]> {
  const groups = new Map<string, Set<string>>();
  for (const [node, upstream] of graph) {
    const group = groupOf(node);
    if (group === undefined) continue;
    const edges = groups.get(group) ?? new Set();
    for (const other of upstream.map(groupOf)) if (other !== undefined && other !== group) edges.add(other);
    groups.set(group, edges);
  }
  return new Map([...groups].map(([group, edges]) => [group, [...edges]]));
}
