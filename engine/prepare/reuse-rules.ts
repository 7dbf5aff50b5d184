import type { ResolvedStep } from '../job/resolved-step.js';
import { type Derived, usesOf } from '../job/resolved-step.js';
import { sourceOf } from '../job/reuse/rules.js';
import type { Chain, Step, TableAddress } from '../plan/chain.js';
import { itemOf } from '../plan/chain.js';
import type { Item } from '../plan/item.js';
import { isId } from '../plan/names.js';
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
  const found = (address: TableAddress): Derived['sources'][number] => {
    const { workspace, schema, table } = address;
    const lakehouse = refOf(address);
    const name = `${address.lakehouse}.${schema}.${table}`;
    if ('problem' in lakehouse) return { name, key: name, problem: lakehouse.problem };
    const { workspaceId, itemId } = lakehouse;
    const item = { kind: 'lakehouse', workspaceId, workspace, itemId, name: lakehouse.name } as const;
    return { ...sourceOf(item.name, { workspaceId, itemId, schema, table }), item };
  };
  for (const step of all) {
    const written = chain.steps[step.name];
    const { freshFor, maxAge = DEFAULT_MAX_AGE } = written ?? {};
    const [sources, maxAgeMs] = [written?.sources?.map(found), durationMs(maxAge)];
    step.writes = usesOf(writesOf(written).map(found));
    if (written && 'lakehouse' in written && written.derived) {
      step.derived = { views: written.derived, sources: sources ?? [], maxAgeMs };
    } else if (freshFor || sources) {
      step.reads = usesOf(sources ?? []);
      const freshForMs = freshFor ? durationMs(freshFor) : undefined;
      step.reuse = { freshForMs, sources: sources?.map(({ item, ...source }) => source), maxAgeMs };
    }
  }
}

function writesOf(step: Step | undefined): TableAddress[] {
  return (step && 'writes' in step && step.writes) || [];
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
  for (const address of steps.flatMap(({ name }) => [
    ...(chain.steps[name]?.sources ?? []),
    ...writesOf(chain.steps[name]),
  ])) {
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
