// The keys that name Delta tables: a step's `sources`, and a `table` step.

import type { z } from 'zod';
import type { Step, TableAddress, TableStep } from '../engine/plan/chain.js';
import type { KeyPath } from '../engine/plan/invalid-chain.js';
import { invalid } from '../engine/plan/invalid-chain.js';
import { tidyId } from './fields.js';
import type { stepSchema } from './schema.js';
import { parseTableName } from './table-name.js';

type WrittenStep = z.output<typeof stepSchema>;

/** What a name may leave out. */
interface OwnLakehouse {
  workspace?: string;
  lakehouse?: string;
}

export const MAX_SOURCES = 200;
const TABLE_STEP_KEYS = [
  'table',
  'newerThan',
  'workspace',
  'description',
  'owner',
  'dependsOn',
  'optional',
  'timeout',
  'poll',
];

export function parseSources(
  { sources, maxAge }: WrittenStep,
  own: OwnLakehouse,
  path: KeyPath,
): Pick<Step, 'sources' | 'maxAge'> {
  if (!sources) {
    if (maxAge)
      throw invalid('maxAge bounds the reuse that "sources" allows. Add sources, or use freshFor.', [
        ...path,
        'maxAge',
      ]);
    return {};
  }
  if (sources.length === 0)
    throw invalid('The list is empty. Name the tables that the step reads, or remove the key.', [...path, 'sources']);
  if (sources.length > MAX_SOURCES)
    throw invalid(`A step has at most ${MAX_SOURCES} sources. Split it.`, [...path, 'sources']);
  return {
    sources: sources.map((name, index) => addressOf(name, own, [...path, 'sources', index])),
    ...(maxAge && { maxAge }),
  };
}

export function parseTable(
  written: WrittenStep,
  workspace: string | undefined,
  path: KeyPath,
): Pick<TableStep, 'table' | 'newerThan' | 'workspace'> {
  const [stray] =
    Object.entries(written).find(([key, value]) => value !== undefined && !TABLE_STEP_KEYS.includes(key)) ?? [];
  if (stray) throw invalid(`A table step takes no "${stray}". Remove it.`, [...path, stray]);
  const { table: name = '', newerThan } = written;
  if (!newerThan) throw invalid('Say how recent its data must be, such as newerThan: 6h.', path);
  const table = addressOf(name, { workspace }, [...path, 'table']);
  return { table, newerThan, workspace: table.workspace };
}

export function parseWrites({ writes }: WrittenStep, own: OwnLakehouse, path: KeyPath): { writes?: TableAddress[] } {
  if (!writes) return {};
  if (writes.length === 0)
    throw invalid('The list is empty. Name the tables that the step writes, or remove the key.', [...path, 'writes']);
  return { writes: writes.map((name, index) => addressOf(name, own, [...path, 'writes', index])) };
}

export function addressOf(text: string, own: OwnLakehouse, path: KeyPath): TableAddress {
  if (/,(?=(?:[^`]*`[^`]*`)*[^`]*$)/.test(text)) throw invalid(`Put several tables in brackets: [${text}].`, path);
  const name = parseTableName(text);
  if ('problem' in name) throw invalid(name.problem, path);
  const { workspace = own.workspace, lakehouse = own.lakehouse, schema, table } = name;
  if (!lakehouse) throw invalid(`This step has no lakehouse of its own. Write LAKEHOUSE.${text}.`, path);
  if (!workspace) throw invalid('The step has no workspace. Add "workspace:" to it, or to the chain.', path);
  return { workspace: tidyId(workspace), lakehouse: tidyId(lakehouse), schema, table };
}
