// An export's facts, with the chain's workspaces filled in.

import { z } from 'zod';
import type { TableAddress } from '../../engine/plan/chain.js';
import { invalid } from '../../engine/plan/invalid-chain.js';
import { parseFields, tidyId } from '../fields.js';
import { workspaceOf } from '../parse-step.js';
import type { WrittenChain } from '../schema.js';
import { type ExportFacts, exportSchema } from './export-schema.js';
import { tableKey } from './table-patterns.js';

export interface ExportedView extends Omit<ExportFacts['views'][number], 'table' | 'reads'> {
  address: TableAddress;
  reads: TableAddress[];
}

export interface ExportedModel extends Omit<ExportFacts['models'][number], 'folder' | 'reads' | 'endpoints'> {
  workspace: string;
  endpoints: Pick<TableAddress, 'workspace' | 'lakehouse'>[];
  reads: TableAddress[];
}

export interface Exported {
  views: ExportedView[];
  tables: TableAddress[];
  gone: TableAddress[];
  models: ExportedModel[];
  /** The real table behind any shortcuts. */
  follow(table: TableAddress): TableAddress;
}

const MAX_HOPS = 20;
const UNREAD =
  'A folder is read only for a chain file, or for one of the worker\'s own chains. Run the file with "mlvchain run FILE", ' +
  'or add the chain to the worker and give its name.';

export function exportedOf(sent: unknown, written: WrittenChain): Exported | undefined {
  if (!written.lineage) {
    if (written.views) throw invalid('These are the views of an export. Name its folder under "lineage".', ['views']);
    return undefined;
  }
  if (sent === undefined) throw invalid(UNREAD, ['lineage']);
  const facts = parseFields(z.object({ $export: exportSchema }), { $export: sent }).$export;
  const workspaces = written.lineage.map(({ workspace = written.workspace }, index) => {
    if (workspace) return workspaceOf(workspace, ['lineage', index]);
    throw invalid('The folder has no workspace. Add "workspace:" to it, or to the chain.', ['lineage', index]);
  });
  const lakehouses = facts.lakehouses.map(({ name, workspace }) => ({
    workspace: typeof workspace === 'string' ? tidyId(workspace) : pick(workspaces, workspace),
    lakehouse: tidyId(name),
  }));
  const tables = facts.tables.map(([place, schema, table]) => ({ ...pick(lakehouses, place), schema, table }));
  const tableAt = (place: number): TableAddress => pick(tables, place);
  const shortcuts = new Map(facts.shortcuts.map(([from, to]) => [tableKey(tableAt(from)), tableAt(to)]));

  function follow(table: TableAddress, hops = 0): TableAddress {
    const ofSchema = shortcuts.get(tableKey({ ...table, table: '*' }));
    const next = shortcuts.get(tableKey(table)) ?? (ofSchema && { ...ofSchema, table: table.table });
    return next && hops < MAX_HOPS ? follow(next, hops + 1) : table;
  }

  return {
    views: facts.views.map(({ table, reads, ...view }) => ({
      ...view,
      address: tableAt(table),
      reads: reads.map(tableAt),
    })),
    tables,
    gone: facts.gone.map(tableAt),
    models: facts.models.map(({ folder, reads, endpoints, ...model }) => ({
      ...model,
      endpoints: endpoints.map((place) => pick(lakehouses, place)),
      workspace: pick(workspaces, folder),
      reads: reads.map(tableAt),
    })),
    follow: (table) => follow(table),
  };
}

function pick<Thing>(things: readonly Thing[], place: number): Thing {
  const thing = things[place];
  if (thing !== undefined) return thing;
  throw invalid('This does not fit the chain. Send the file again with "mlvchain run FILE".', ['$export']);
}
