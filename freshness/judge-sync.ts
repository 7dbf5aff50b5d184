// A sync covers every table of the endpoint, and a step answers only for its own.
import type { Sync } from '../engine/step/sync-phase.js';
import { counted, cut, someOf } from '../engine/text/text.js';
import type { SyncedTable } from '../fabric/sql-endpoints.js';
import { toJobFailure } from './job-failure.js';

export interface StepTables {
  /** The views that the step selects. No API lists those of a whole lakehouse. */
  views?: readonly string[];
  /** What its quality gate reads. */
  gateTables: readonly string[];
}

const MAX_UNSYNCED = 200;

export function judgeSync(tables: readonly SyncedTable[], { views, gateTables }: StepTables): Sync {
  const unsynced = tables.filter((table) => !isSynced(table));
  if (unsynced.length === 0) return { status: 'succeeded' };
  const known = [...(views ?? []), ...gateTables];
  // If no table at all has synced, then neither have the step's views, whichever they are.
  const allFailed = !views && unsynced.length === tables.length;
  const own = unsynced.filter(({ name }) => allFailed || known.some((view) => isSameTable(name, view)));
  const worst = own.find((table) => !neverSynced(table)) ?? own[0];
  if (worst) {
    const code = neverSynced(worst) ? 'TableNeverSynced' : (worst.failure?.code ?? 'SqlEndpointSyncFailed');
    // The endpoint can take a while to discover a new table.
    const isRetriable = neverSynced(worst) || worst.failure?.isRetriable;
    return {
      status: 'failed',
      failure: toJobFailure({ ...worst.failure, code, isRetriable, message: describe(own, worst) }),
    };
  }
  const whose = views
    ? "None is one of the step's views."
    : 'List the views of the step to have it fail if one of them is affected.';
  return {
    status: 'succeeded',
    unsynced: unsynced.slice(0, MAX_UNSYNCED).map(({ name }) => cut(name, 300)),
    warning: `On the SQL endpoint, ${cut(describe(unsynced), 400).replace(/\.?$/, '.')} ${whose}`,
  };
}

/** Either name may lack its schema, and then any schema matches. */
export function isSameTable(one: string, other: string): boolean {
  const partsOf = (name: string): string[] =>
    name
      .toLowerCase()
      .replace(/[[\]`]/g, '')
      .split('.')
      .reverse();
  const [[table, schema], [otherTable, otherSchema]] = [partsOf(one), partsOf(other)];
  return table === otherTable && (!schema || !otherSchema || schema === otherSchema);
}

// `NotRun` means that nothing had changed since the last sync, if there was one.
function isSynced(table: SyncedTable): boolean {
  return /^(success|notrun)$/i.test(table.status) && !neverSynced(table);
}

function neverSynced({ status, lastSyncedAt }: SyncedTable): boolean {
  return /^notrun$/i.test(status) && !lastSyncedAt;
}

function describe(tables: readonly SyncedTable[], example = tables[0]): string {
  const cause =
    example && (neverSynced(example) ? 'It has never synced.' : (example.failure?.message ?? example.status));
  return `${counted(tables.length, 'table')} did not sync (${someOf(tables.map(({ name }) => name))}): ${cause}`;
}
