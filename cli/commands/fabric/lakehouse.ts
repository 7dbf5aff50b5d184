import type { Definition, FabricClient, ItemRef } from '../../../fabric/index.js';
import { findLakehouse, openFabric, pick, retryThrottled } from '../../fabric/access.js';
import { print, printJson, printStderr } from '../../render/output.js';
import { table } from '../../render/table.js';

/** What every `fabric` command takes. */
export interface Flags {
  workspace?: string;
  json?: boolean;
  yes?: boolean;
}

export interface OpenLakehouse {
  fabric: FabricClient;
  lakehouse: ItemRef & { name: string };
}

export async function openLakehouse(wanted: string, { workspace }: Flags): Promise<OpenLakehouse> {
  // The list bounds what chains may touch, and a person's own command is no chain.
  const fabric = openFabric({ workspaces: undefined });
  return { fabric, lakehouse: await findLakehouse(fabric, wanted, workspace) };
}

export function listDefinitions({ fabric, lakehouse }: OpenLakehouse): Promise<Definition[]> {
  return retryThrottled(() => fabric.definitions.list(lakehouse));
}

export function pickDefinition({ lakehouse }: OpenLakehouse, wanted: string, among: Definition[]): Definition {
  return pick(wanted, among, 'execution definition', `in lakehouse "${lakehouse.name}"`);
}

export async function findDefinition(open: OpenLakehouse, wanted: string): Promise<Definition> {
  return pickDefinition(open, wanted, await listDefinitions(open));
}

/** An object's fields as a person reads them, by label. */
export type Fields = Record<string, string | undefined>;

export function printOne({ json }: Flags, document: unknown, fields: Fields): void {
  if (json) printJson(document);
  else print(...table(Object.entries(fields).flatMap(([label, value]) => (value ? [[label, value]] : []))));
}

export function printMany<T>(
  { json }: Flags,
  documents: T[],
  { columns, fields, none }: { columns: string[]; fields: (document: T) => Fields; none: string },
): void {
  const rows = documents.map(fields).map((row) => columns.map((column) => row[column] ?? '-'));
  if (json) printJson(documents);
  else if (rows.length === 0) printStderr(none);
  else print(...table([columns.map((column) => column.toUpperCase()), ...rows]));
}
