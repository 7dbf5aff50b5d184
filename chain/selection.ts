import { type Graph, reversed } from '../engine/plan/graph.js';
import { invalid } from '../engine/plan/invalid-chain.js';
import { sameNames, suggestion } from '../engine/plan/names.js';

/** What the words of a selection may name. */
interface Vocabulary {
  noun: string;
  names: string[];
  meant(wanted: string): string[];
}

/** The nodes that `select` and `exclude` leave, in dbt's syntax: gold, +gold, silver+. Throws `InvalidChainError`. */
export function selectSteps(
  graph: Graph,
  select?: readonly string[],
  exclude: readonly string[] = [],
  words: Vocabulary = stepWords([...graph.keys()]),
): Set<string> {
  const selected = new Set(select ? select.flatMap((text) => match(graph, text, 'select', words)) : graph.keys());
  for (const name of exclude.flatMap((text) => match(graph, text, 'exclude', words))) selected.delete(name);
  if (selected.size === 0) throw invalid('select and exclude leave no step to run. Widen them.');
  return selected;
}

export function stepsMeant(wanted: string, names: string[]): string[] {
  const [name, other] = sameNames(wanted, names);
  // The name of an included chain's step means all the steps that it brought.
  return name !== undefined && other === undefined ? [name] : names.filter((step) => step.startsWith(`${wanted}.`));
}

function stepWords(names: string[]): Vocabulary {
  return { noun: 'step', names, meant: (wanted) => stepsMeant(wanted, names) };
}

function match(graph: Graph, text: string, key: string, words: Vocabulary): string[] {
  if (graph.has(text)) return [text];
  const [, up, wanted = '', down] = /^(\+?)(.*?)(\+?)$/s.exec(text.trim()) ?? [];
  const meant = words.meant(wanted);
  if (meant.length > 0)
    return [...meant, ...(up ? reached(graph, meant) : []), ...(down ? reached(reversed(graph), meant) : [])];
  const parts = text.trim().split(/\s+/);
  if (parts.length > 1) return parts.flatMap((part) => match(graph, part.replace(/,$/, ''), key, words));
  // In dbt a comma with no space means "both", which a reader could as well take for a list.
  if (text.includes(',')) throw invalid(`Put a space between the steps in "${text}".`, [key]);
  throw invalid(`Unknown ${words.noun} "${wanted}". ${suggestion(wanted, words.names)}`, [key]);
}

function reached(graph: Graph, from: readonly string[]): Set<string> {
  const found = new Set(from);
  for (const node of found) for (const next of graph.get(node) ?? []) found.add(next);
  return found;
}
