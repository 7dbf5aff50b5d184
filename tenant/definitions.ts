// Fabric takes a choice of views, mode or environment only through a saved definition. We make them and never edit one.

import { createHash } from 'node:crypto';
import type { WantedDefinition } from '../engine/job/resolved-step.js';
import type { Item } from '../engine/plan/item.js';
import type { CallOptions, Definition, DefinitionInput, FabricClient } from '../fabric/index.js';

type Content = Pick<Definition, 'currentLakehouseExecutionContext' | 'extendedLineageExecutionContext' | 'settings'>;

/** The id of a definition of ours that says exactly this, made if there is none. */
export async function ensureDefinition(
  { definitions }: FabricClient,
  item: Item,
  wanted: WantedDefinition,
  call: CallOptions,
): Promise<string> {
  const existing = await definitions.list(item, call);
  const base =
    wanted.basedOn &&
    (existing.find(({ id }) => id === wanted.basedOn) ?? (await definitions.get(item, wanted.basedOn, call)));
  const content = base ? rebuilding(base) : contentOf(item, wanted);
  const name = `mlvchain-${createHash('sha256').update(canonicalForm(content)).digest('hex').slice(0, 12)}`;
  const sameName = existing.filter(({ displayName }) => displayName.startsWith(name));
  // Its content is compared too, since someone may have edited it in the portal.
  const intact = sameName.find((definition) => canonicalForm(definition) === canonicalForm(content));
  if (intact) return intact.id;

  let displayName = name;
  for (let n = 2; sameName.some((taken) => taken.displayName === displayName); n++) displayName = `${name}-${n}`;
  const description = 'Made by mlvchain, which makes another if this one is edited or deleted.';
  // The client checks the input, and refuses a copied reference to a variable, which Fabric would too.
  const input = { ...content, displayName, description } as DefinitionInput;
  return (await definitions.create(item, input, call)).id;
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
