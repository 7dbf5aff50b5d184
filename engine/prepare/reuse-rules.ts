import type { ResolvedStep } from '../job/resolved-step.js';
import type { Source } from '../job/reuse/rules.js';
import { sourceOf } from '../job/reuse/rules.js';
import type { Chain, TableAddress } from '../plan/chain.js';
import { itemOf } from '../plan/chain.js';
import type { Item } from '../plan/item.js';
import { isId } from '../plan/names.js';
import { viewName } from '../plan/view-sets.js';
import { durationMs } from '../text/duration.js';
import type { LookUp, Lookup } from './resolve.js';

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
      const name = `${address.lakehouse}.${schema}.${table}`;
      if ('problem' in found) return { name, key: name, problem: found.problem };
      return sourceOf(found.name, { workspaceId: found.workspaceId, itemId: found.itemId, schema, table });
    });
    step.reads = sources?.flatMap((address) => {
      const found = refOf(address);
      if ('problem' in found) return [];
      const { workspaceId, itemId, name } = found;
      const item = { kind: 'lakehouse', workspaceId, workspace: address.workspace, itemId, name } as const;
      return [{ item, views: [viewName(`${address.schema}.${address.table}`)] }];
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
