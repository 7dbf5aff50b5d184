// Fabric takes a choice of views, mode or environment only through a saved definition. We make them and never edit one.

import { createHash } from 'node:crypto';
import { isActive } from '../engine/job/job.js';
import type { WantedDefinition } from '../engine/job/resolved-step.js';
import type { Item } from '../engine/plan/item.js';
import type { CallOptions, Definition, DefinitionInput, FabricClient } from '../fabric/index.js';
import { FabricError } from '../fabric/index.js';
import { listJobs } from './job-list.js';

type Content = Pick<Definition, 'currentLakehouseExecutionContext' | 'extendedLineageExecutionContext' | 'settings'>;

const DESCRIPTION = 'Made by mlvchain, which makes another if this one is edited or deleted.';
const MAX_DEFINITIONS = 20;

/** The id of a definition of ours that says exactly this, made if there is none. `lastUsed` gives ids, the latest first. */
export async function ensureDefinition(
  fabric: FabricClient,
  item: Item,
  wanted: WantedDefinition,
  lastUsed: () => Promise<string[]>,
  call: CallOptions,
): Promise<string> {
  const { definitions } = fabric;
  const existing = await definitions.list(item, call);
  const base =
    wanted.basedOn &&
    (existing.find(({ id }) => id === wanted.basedOn) ?? (await definitions.get(item, wanted.basedOn, call)));
  const content = base ? rebuilding(base) : contentOf(item, wanted);
  const name = nameOf(content);
  const sameName = existing.filter(({ displayName }) => displayName.startsWith(name));
  // Its content is compared too, since someone may have edited it in the portal.
  const intact = sameName.find((definition) => canonicalForm(definition) === canonicalForm(content));
  if (intact) return intact.id;

  await makeRoom(
    fabric,
    item,
    existing.filter((some) => isOurs(some) && some.id !== wanted.basedOn),
    lastUsed,
    call,
  );
  let displayName = name;
  for (let n = 2; sameName.some((taken) => taken.displayName === displayName); n++) displayName = `${name}-${n}`;
  // The client checks the input, and refuses a copied reference to a variable, which Fabric would too.
  const input = { ...content, displayName, description: DESCRIPTION } as DefinitionInput;
  return (await definitions.create(item, input, call)).id;
}

/** Deleting a definition deletes its schedules, and Fabric does not say which definition a running job has. */
async function makeRoom(
  fabric: FabricClient,
  item: Item,
  ours: Definition[],
  lastUsed: () => Promise<string[]>,
  call: CallOptions,
): Promise<void> {
  if (ours.length < MAX_DEFINITIONS) return;
  try {
    if ((await listJobs(fabric, item, call)).jobs.some(isActive)) return;
    const scheduled = new Set(
      (await fabric.schedules.list(item, call)).map(({ executionData }) => executionData?.mlvExecutionDefinitionId),
    );
    const used = await lastUsed();
    const age = ({ id }: Definition): number => (used.includes(id) ? used.indexOf(id) : used.length);
    const spare = ours.filter(({ id }) => !scheduled.has(id)).sort((a, b) => age(b) - age(a));
    // An earlier release may have left hundreds, which go a few at a time so as to delay no job.
    for (const { id } of spare.slice(0, Math.min(ours.length - MAX_DEFINITIONS + 1, MAX_DEFINITIONS)))
      await fabric.definitions.delete(item, id, call);
  } catch (error) {
    // Throttling must be waited out. An identity that may not delete can still refresh.
    if (!(error instanceof FabricError && error.kind === 'refused')) throw error;
  }
}

function nameOf(content: Content): string {
  return `mlvchain-${createHash('sha256').update(canonicalForm(content)).digest('hex').slice(0, 12)}`;
}

// One that someone has renamed or edited is theirs.
function isOurs(definition: Definition): boolean {
  return definition.displayName.replace(/^(mlvchain-\w{12})-\d+$/, '$1') === nameOf(definition);
}

function contentOf({ workspaceId }: Item, { views, full, environmentId }: WantedDefinition): Content {
  return {
    currentLakehouseExecutionContext: views ? { mode: 'Selected', selectedMlvs: views } : { mode: 'All' },
    settings: {
      refreshMode: full ? 'Full' : 'Optimal',
      environment: environmentId ? { referenceType: 'ById', itemId: environmentId, workspaceId } : undefined,
    },
  };
}

function rebuilding({
  currentLakehouseExecutionContext: own,
  extendedLineageExecutionContext: extended,
  settings,
}: Definition): Content {
  const reference = ({ referenceType, itemId, workspaceId }: Reference): Reference => ({
    referenceType,
    itemId,
    workspaceId,
  });
  return {
    currentLakehouseExecutionContext:
      own?.mode === 'Selected' ? { mode: own.mode, selectedMlvs: own.selectedMlvs } : { mode: 'All' },
    extendedLineageExecutionContext:
      extended?.mode === 'Selected'
        ? { mode: extended.mode, selectedLakehouses: extended.selectedLakehouses?.map(reference) }
        : extended && { mode: extended.mode },
    settings: { refreshMode: 'Full', environment: settings?.environment && reference(settings.environment) },
  };
}

type Reference = NonNullable<NonNullable<Definition['settings']>['environment']>;

// What a definition means, whatever the order, the letter case and the defaults that Fabric leaves out.
function canonicalForm({
  currentLakehouseExecutionContext: own,
  extendedLineageExecutionContext: extended,
  settings,
}: Content): string {
  return JSON.stringify([
    own?.mode === 'Selected' ? own.selectedMlvs?.map((view) => view.toLowerCase()).sort() : 'All',
    extended?.mode === 'Selected' ? extended.selectedLakehouses?.map(({ itemId }) => itemId).sort() : extended?.mode,
    settings?.refreshMode ?? 'Optimal',
    settings?.environment && (settings.environment.itemId ?? 'variable'),
  ]);
}
