import type { ResolvedStep } from '../job/resolved-step.js';
import type { LeftOutStep, Source } from '../job/reuse/rules.js';
import type { Chain, Step, TableAddress } from '../plan/chain.js';
import { itemOf } from '../plan/chain.js';
import type { Graph } from '../plan/graph.js';
import { inOrder } from '../plan/graph.js';
import { InvalidChainError } from '../plan/invalid-chain.js';
import type { Item } from '../plan/item.js';
import { isId } from '../plan/names.js';
import type { RunState } from '../run/run-state.js';
import { stepOf } from '../run/run-state.js';
import { durationMs } from '../text/duration.js';
import type { LookUp, Lookup } from './resolve.js';
import { resolveSteps } from './resolve.js';

const DEFAULT_MAX_AGE = '7d';

/** Turns an expected failure into an answer, since what cannot be looked up for a reuse only means a refresh. */
export function unknownOn(isExpected: (error: Error) => boolean, lookUp: LookUp): LookUp {
  return (list, names) =>
    lookUp(list, names).catch((error: unknown) => {
      if (!(error instanceof Error && isExpected(error))) throw error;
      return names.map(() => ({ problem: error.message }));
    });
}

/** Gives each step its rules. A source that cannot be found refuses nothing: its step then refreshes, and says why. */
export async function addReuseRules(chain: Chain, steps: Iterable<ResolvedStep>, lookUp: LookUp): Promise<void> {
  const all = [...steps];
  const refOf = await resolveLakehouses(chain, all, lookUp);
  for (const step of all) {
    const { freshFor, sources, maxAge = DEFAULT_MAX_AGE } = chain.steps[step.name] ?? {};
    if (!freshFor && !sources) continue;
    const resolved = sources?.map((address): Source => {
      const { schema, table } = address;
      const found = refOf(address);
      const name = `${'problem' in found ? address.lakehouse : found.name}.${schema}.${table}`;
      if ('problem' in found) return { name, key: name, problem: found.problem };
      const { workspaceId, itemId } = found;
      return { name, key: `${itemId}/${schema}.${table}`.toLowerCase(), ref: { workspaceId, itemId, schema, table } };
    });
    step.reuse = {
      freshForMs: freshFor ? durationMs(freshFor) : undefined,
      sources: resolved,
      maxAgeMs: durationMs(maxAge),
    };
  }
}

type FoundLakehouse = Pick<Item, 'workspaceId' | 'itemId' | 'name'> | { problem: string };

// Most sources lie in lakehouses and workspaces that the steps have already resolved.
async function resolveLakehouses(
  chain: Chain,
  steps: ResolvedStep[],
  lookUp: LookUp,
): Promise<(address: TableAddress) => FoundLakehouse> {
  const keyOf = ({ workspace, lakehouse }: Pick<TableAddress, 'workspace' | 'lakehouse'>): string =>
    JSON.stringify([workspace, lakehouse]);
  const lakehouses = new Map<string, FoundLakehouse>();
  const workspaces = new Map<string, Lookup>();
  const wanted = new Map<string, Set<string>>();
  for (const { name, item } of steps) {
    const step = chain.steps[name];
    if (!step) continue;
    workspaces.set(step.workspace, { found: { id: item.workspaceId, displayName: step.workspace } });
    if (item.kind === 'lakehouse')
      lakehouses.set(keyOf({ workspace: step.workspace, lakehouse: itemOf(step).item }), item);
  }
  for (const address of steps.flatMap(({ name }) => chain.steps[name]?.sources ?? [])) {
    if (!lakehouses.has(keyOf(address)))
      wanted.set(address.workspace, (wanted.get(address.workspace) ?? new Set<string>()).add(address.lakehouse));
  }
  const unknown = [...wanted.keys()].filter((name) => !workspaces.has(name) && !isId(name));
  const answers =
    unknown.length > 0 ? await lookUp({ of: 'workspace', place: 'that this identity can see' }, unknown) : [];
  for (const [index, answer] of answers.entries()) workspaces.set(unknown[index] ?? '', answer);

  for (const [workspace, names] of wanted) {
    const known = workspaces.get(workspace) ?? { found: { id: workspace } };
    const workspaceId = 'found' in known ? known.found.id : '';
    const list = { of: 'lakehouse', workspaceId, place: `in workspace "${workspace}"` } as const;
    const found = 'found' in known ? await lookUp(list, [...names]) : [...names].map(() => known);
    for (const [index, lakehouse] of [...names].entries()) {
      const answer = found[index];
      if (!answer) continue;
      lakehouses.set(
        keyOf({ workspace, lakehouse }),
        'found' in answer ? { workspaceId, itemId: answer.found.id, name: answer.found.displayName } : answer,
      );
    }
  }
  return (address) => lakehouses.get(keyOf(address)) ?? { problem: `"${address.lakehouse}" was not looked up.` };
}

/** Tells a run the items of its steps. Those above that were not selected are looked up now, if they bear on a reuse. */
export async function addItems(
  run: RunState,
  chain: Chain,
  steps: ReadonlyMap<string, ResolvedStep>,
  lookUp: LookUp,
): Promise<void> {
  const others = await resolveIfFound(chain, unselectedAbove(run.graph, steps), lookUp);
  const all = [...steps.values(), ...others.values()];
  const stepsOn = new Map<string, number>();
  for (const { item, table } of all) if (!table) stepsOn.set(item.itemId, (stepsOn.get(item.itemId) ?? 0) + 1);
  for (const { name, item } of all)
    Object.assign(stepOf(run, name), { fabricItem: item, sharesItem: (stepsOn.get(item.itemId) ?? 0) > 1 });
  if (chain.leftOut) await addLeftOut(run, chain, chain.leftOut, lookUp);
}

async function addLeftOut(run: RunState, chain: Chain, written: Chain['steps'], lookUp: LookUp): Promise<void> {
  const found = await resolveIfFound({ ...chain, steps: written }, Object.keys(written), lookUp);
  const leftOut = new Map<string, LeftOutStep>();
  for (const [name, step] of Object.entries(written))
    leftOut.set(name, { name, item: found.get(name)?.item, startsNoJob: 'table' in step, above: [] });
  const above = (step?: Step): LeftOutStep[] => (step?.leftOutAbove ?? []).flatMap((name) => leftOut.get(name) ?? []);
  for (const step of leftOut.values()) step.above = above(written[step.name]);
  for (const [name, step] of run.steps) step.leftOutAbove = above(chain.steps[name]);
}

// A step that does not run refuses nothing. If its item is not known, the steps below it are refreshed.
async function resolveIfFound(chain: Chain, names: string[], lookUp: LookUp): Promise<Map<string, ResolvedStep>> {
  if (names.length === 0) return new Map();
  try {
    return (await resolveSteps(chain, names, false, lookUp)).steps;
  } catch (error) {
    if (!(error instanceof InvalidChainError)) throw error;
    return new Map();
  }
}

/** The steps that were not selected, and whose last jobs bear on whether a selected one is reused. */
function unselectedAbove(graph: Graph, steps: ReadonlyMap<string, ResolvedStep>): string[] {
  const bearing = new Set<string>();
  const allAbove = new Set<string>();
  for (const name of inOrder(graph).reverse()) {
    const { reuse } = steps.get(name) ?? {};
    for (const above of graph.get(name) ?? []) {
      if (reuse?.freshForMs !== undefined || allAbove.has(name)) allAbove.add(above);
      if (reuse || allAbove.has(above)) bearing.add(above);
    }
  }
  return [...bearing].filter((name) => !steps.has(name));
}
