import { type Chain, itemOf, type Step, type TableAddress } from '../../engine/plan/chain.js';
import { isId } from '../../engine/plan/names.js';
import type { QualityGate } from '../../engine/plan/quality.js';

interface Named {
  name: string;
  id?: string;
}

type Lakehouse = Named & {
  definitions: Named[];
  tables: { name: string; view?: boolean; reads?: string[] }[];
  views: { name: string; columns: string[] }[];
};
type Workspace = Named & { lakehouses: Lakehouse[] } & Record<OtherKind, Named[]>;
type OtherKind = 'notebooks' | 'pipelines' | 'semanticModels' | 'environments';

/** The emulator's `workspaces`, holding all that these chains name. What they give only by id has that as its name. */
export function tenantFor(chains: readonly Chain[]): Record<string, Omit<Workspace, 'name'>> {
  const steps = chains.flatMap((chain) => Object.values(chain.steps));
  const names = workspaceNames(steps);
  const workspaces: Workspace[] = [];
  function workspaceCalled(nameOrId: string): Workspace {
    const empty = { lakehouses: [], notebooks: [], pipelines: [], semanticModels: [], environments: [] };
    const workspace = ensure(workspaces, names.get(nameOrId) ?? nameOrId, empty);
    if (isId(nameOrId)) workspace.id = nameOrId;
    return workspace;
  }
  const lakehouseAt = ({ workspace, lakehouse }: Pick<TableAddress, 'workspace' | 'lakehouse'>): Lakehouse =>
    ensure(workspaceCalled(workspace).lakehouses, lakehouse, { definitions: [], tables: [], views: [] });
  for (const step of steps) {
    const workspace = workspaceCalled(step.workspace);
    const { kind, item } = itemOf(step);
    if (kind !== 'lakehouse') ensure(workspace[`${kind}s`], item, {});
    if ('sparkEnvironment' in step && step.sparkEnvironment) ensure(workspace.environments, step.sparkEnvironment, {});
    if ('notebook' in step && step.defaultLakehouse) lakehouseAt(step.defaultLakehouse);
    for (const written of ('writes' in step && step.writes) || [])
      ensure(lakehouseAt(written).tables, nameOf(written), {});
    for (const read of [...(step.sources ?? []), ...('table' in step ? [step.table] : [])]) {
      const source = ensure(lakehouseAt(read).tables, nameOf(read), {});
      // What a step reads in a lakehouse that is refreshed above it is taken for one of that lakehouse's views.
      source.view ||= step.dependsOn.some((above) => refreshes(chains, above, read.lakehouse));
    }
    if (!('lakehouse' in step)) continue;
    const lakehouse = lakehouseAt(step);
    for (const view of step.views ?? []) ensure(lakehouse.tables, view, {}).view = true;
    for (const [name, { reads, quality }] of Object.entries(step.derived ?? {})) {
      const sources = reads.flatMap((place) => step.sources?.[place] ?? []);
      const table = ensure(lakehouse.tables, name, {});
      table.view = true;
      table.reads = sources.map((source) => [source.workspace, source.lakehouse, nameOf(source)].join('.'));
      addKeys(lakehouse, quality);
    }
    addKeys(lakehouse, step.quality);
    if (step.definition) ensure(lakehouse.definitions, step.definition, {});
  }
  return Object.fromEntries(workspaces.map(({ name, ...contents }) => [name, contents]));
}

function nameOf({ schema, table }: TableAddress): string {
  return `${schema}.${table}`;
}

function addKeys({ views }: Lakehouse, quality: QualityGate | undefined): void {
  for (const [name, columns] of Object.entries(quality?.unique ?? {})) views.push({ name, columns: [...columns] });
}

/** A derived step lists its views, so nothing is guessed about it. */
function refreshes(chains: readonly Chain[], name: string, lakehouse: string): boolean {
  const steps = chains.flatMap(({ steps }) => steps[name] ?? []);
  return steps.some(
    (step) => 'lakehouse' in step && !step.derived && step.lakehouse.toLowerCase() === lakehouse.toLowerCase(),
  );
}

// Names match in any letter case, so two spellings must be one item here as they would be in Fabric.
function ensure<T extends Named>(list: T[], nameOrId: string, contents: NoInfer<Omit<T, keyof Named>>): T {
  const found = list.find(({ name }) => name.toLowerCase() === nameOrId.toLowerCase());
  if (found) return found;
  const added = { name: nameOrId, ...(isId(nameOrId) && { id: nameOrId }), ...contents } as T;
  list.push(added);
  return added;
}

/** By workspace id. A name and an id are known to be one workspace when the same item id is found in both. */
function workspaceNames(steps: readonly Step[]): Map<string, string> {
  const byItemId = steps.filter((step) => isId(itemOf(step).item));
  const inNamedWorkspace = new Map(
    byItemId.filter((step) => !isId(step.workspace)).map((step) => [itemOf(step).item, step]),
  );
  const names = new Map<string, string>();
  for (const step of byItemId.filter(({ workspace }) => isId(workspace))) {
    const twin = inNamedWorkspace.get(itemOf(step).item);
    if (twin) names.set(step.workspace, twin.workspace);
  }
  return names;
}
