// Makes steps of an export's views, and orders all steps by what they read and write.

import type { LakehouseStep, Step, TableAddress } from '../../engine/plan/chain.js';
import { invalid, type KeyPath } from '../../engine/plan/invalid-chain.js';
import { sameNames, suggestion } from '../../engine/plan/names.js';
import { parseStep } from '../parse-step.js';
import type { WrittenChain } from '../schema.js';
import { dataGraph, type Waits } from './data-graph.js';
import { MAX_VIEWS } from './export-schema.js';
import type { Exported } from './exported.js';
import { syncBeforeModels } from './model-syncs.js';
import { groupGraph, type Part, splitGroups } from './split-groups.js';
import { isDerived, keysFor, partsCalled, tablesMadeBy, viewsOf } from './step-views.js';
import { distinctTables, lakehouseKey, shortName, tableFinder, tableKey } from './table-patterns.js';
import type { OwnView } from './view-entries.js';

// Views, or their sources. A job's input then stays under Temporal's 2 MiB.
const MAX_IN_STEP = 2000;

/** An entry of `dependsOn` that names no typed step, and so may name views or a derived step. */
export interface Wish {
  steps: string[];
  wanted: string;
  path: KeyPath;
}

export interface Derivation {
  exported?: Exported;
  views: OwnView[];
  /** Those that are written in the chain, or that it includes. */
  typed: Record<string, Step>;
  wishes: Wish[];
  defaults: WrittenChain['defaults'];
}

export function deriveSteps(derivation: Derivation): Record<string, Step> {
  const { exported, typed, defaults } = derivation;
  const hasData = exported || Object.values(typed).some((step) => tablesMadeBy(step).length > 0);
  if (!hasData && derivation.wishes.length === 0) return typed;
  const follow = exported?.follow ?? ((table: TableAddress): TableAddress => table);
  const views = new Map(derivation.views.map((view) => [tableKey(view.address), view]));
  const labels = labelsOf(views);
  checkNames([...new Set(labels.values())], typed);
  const { waits, forParts } = waitsOf(derivation, labels, follow);
  const { graph, makersOf } = dataGraph(views, typed, waits, follow);

  const isGated = (node: string): boolean => views.get(node)?.quality !== undefined;
  const parts = splitGroups(graph, (node) => labels.get(node) ?? node, isGated).filter(({ nodes: [node = ''] }) =>
    views.has(node),
  );
  checkNames(
    parts.map(({ name }) => name),
    typed,
  );
  const partOf = new Map(parts.flatMap(({ name, nodes }) => nodes.map((node) => [node, name])));
  const stepOf = (node: string): string => partOf.get(node) ?? node;
  const order = groupGraph(graph, stepOf);
  const steps: Record<string, Step> = Object.fromEntries(
    parts.map((part) => [part.name, derivedStep(part, views, order.get(part.name) ?? [], defaults)]),
  );

  for (const [name, step] of Object.entries(typed)) {
    const { tables = [], whole = [] } = waits.get(name) ?? {};
    const named = forParts
      .filter((wish) => wish.steps.includes(name))
      .map((wish) => partMeant(wish, parts, derivation));
    const inFull = [...step.dependsOn.filter((other) => !step.needs?.[other]), ...whole.map(stepOf), ...named];
    const needs = new Map(Object.entries(step.needs ?? {}));
    for (const table of isDerived(step) ? [] : tables)
      for (const other of makersOf(table).map(stepOf)) needs.set(other, [...(needs.get(other) ?? []), table]);
    for (const other of [name, ...inFull]) needs.delete(other);
    steps[name] = withNeeds({ ...step, dependsOn: [...new Set([...(order.get(name) ?? []), ...named])] }, needs);
  }
  if (exported) syncBeforeModels(steps, exported, defaults);
  const count = Object.values(steps).reduce((sum, step) => sum + (isDerived(step) ? (step.views?.length ?? 0) : 0), 0);
  if (count > MAX_VIEWS) throw invalid(`The chain has ${count} views, and the limit is ${MAX_VIEWS}. Split it.`);
  return steps;
}

function withNeeds({ needs: _, ...step }: Step, needs: ReadonlyMap<string, TableAddress[]>): Step {
  const entries = [...needs].map(([name, tables]) => [name, distinctTables(tables)]);
  return { ...step, ...(entries.length > 0 && { needs: Object.fromEntries(entries) }) };
}

/** By view, the name of its lakehouse, with the workspace in front where two lakehouses share one. */
function labelsOf(views: ReadonlyMap<string, OwnView>): Map<string, string> {
  const lakehouses = new Map([...views.values()].map(({ address }) => [lakehouseKey(address), address]));
  const names = [...lakehouses.values()].map(({ lakehouse }) => lakehouse.toLowerCase());
  const labels = new Map(
    [...lakehouses].map(([key, { workspace, lakehouse }]) => {
      const isShared = names.indexOf(lakehouse.toLowerCase()) !== names.lastIndexOf(lakehouse.toLowerCase());
      return [key, isShared ? `${workspace}/${lakehouse}` : lakehouse];
    }),
  );
  return new Map([...views].map(([key, { address }]) => [key, labels.get(lakehouseKey(address)) ?? '']));
}

function checkNames(derived: readonly string[], typed: Record<string, Step>): void {
  const name = derived.find((one) => Object.hasOwn(typed, one));
  if (name !== undefined)
    throw invalid(`A step that follows from the export is called "${name}" too. Rename this one.`, ['steps', name]);
}

/** A wish for one part of a lakehouse can be met only once that is split. */
function waitsOf(
  { views, typed, wishes }: Derivation,
  labels: ReadonlyMap<string, string>,
  follow: Exported['follow'],
): { waits: Map<string, Waits>; forParts: Wish[] } {
  const waits = new Map(
    Object.entries(typed).map(([name, { sources = [] }]): [string, Waits] => [
      name,
      { tables: sources.map(follow), whole: [] },
    ]),
  );
  const findViews = tableFinder([...views, ...Object.values(typed).flatMap(viewsOf)]);
  const forParts: Wish[] = [];
  for (const wish of wishes) {
    const [label] = sameNames(wish.wanted, [...new Set(labels.values())]);
    const whole = [
      ...[...labels.keys()].filter((key) => labels.get(key) === label),
      ...partsCalled(wish.wanted, typed),
    ];
    const tables = whole.length > 0 ? [] : findViews(wish.wanted).map(({ address }) => address);
    if (whole.length + tables.length === 0) forParts.push(wish);
    for (const step of wish.steps) {
      waits.get(step)?.whole.push(...whole);
      waits.get(step)?.tables.push(...tables);
    }
  }
  return { waits, forParts };
}

function partMeant({ wanted, path }: Wish, parts: readonly Part[], { typed, views }: Derivation): string {
  const names = parts.map(({ name }) => name);
  const [name] = sameNames(wanted, names);
  if (name !== undefined) return name;
  const known = [...names, ...Object.keys(typed), ...views.map(({ address }) => shortName(address))];
  throw invalid(
    `No step is called "${wanted}", and no view that this chain refreshes. ${suggestion(wanted, known)}`,
    path,
  );
}

function derivedStep(
  { name, nodes }: Part,
  all: ReadonlyMap<string, OwnView>,
  dependsOn: string[],
  defaults: Derivation['defaults'],
): LakehouseStep {
  const views = nodes.flatMap((node) => all.get(node) ?? []);
  const keys = keysFor(views);
  if (Math.max(nodes.length, keys.sources.length) > MAX_IN_STEP) {
    const cause = `The step ${name} would have ${nodes.length} views over ${keys.sources.length} tables, and the limit is ${MAX_IN_STEP} of each`;
    throw invalid(`${cause}. Share them between chains, each with the other's views as external.`, ['lineage']);
  }
  const { workspace, lakehouse = '' } = views[0]?.address ?? {};
  const step = parseStep({ workspace, lakehouse, dependsOn: dependsOn.toSorted() }, { defaults }, ['lineage']);
  return { lakehouse, ...step, ...keys };
}
