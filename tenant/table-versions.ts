import pMap from 'p-map';
import { adviceForCode, adviceForStatus } from '../engine/call/advice.js';
import type { Source } from '../engine/job/reuse/rules.js';
import { sameNames, suggestion } from '../engine/plan/names.js';
import type { TableCursor, TableReading, TableRef, UnknownTable } from '../engine/plan/table-version.js';
import { cut, wellFormed } from '../engine/text/text.js';
import { DeltaLog } from '../fabric/delta/log.js';
import { type ReadingOptions, readVersion } from '../fabric/delta/versions.js';
import { type CallOptions, type FabricClient, FabricError } from '../fabric/index.js';

const READS_AT_ONCE = 10;
const DENIED =
  'Give this identity the Contributor role on the workspace, or ReadAll on the lakehouse, and for a shortcut also on its target. Check that the tenant setting "Users can access data stored in OneLake with apps external to Fabric" is on, and that the capacity is not paused.';
const TOKEN =
  'OneLake needs a token for https://storage.azure.com, and refuses one for Fabric. Set or renew ONELAKE_ACCESS_TOKEN, or sign in again.';

/** A table's newest version, and whether it changed after `since`. A failed call gives `unknown`. */
export async function readTable(
  fabric: FabricClient,
  ref: TableRef,
  since: TableCursor | undefined,
  wanted: ReadingOptions = {},
  call: CallOptions = {},
): Promise<TableReading> {
  if (/[/\\]/.test(ref.schema + ref.table)) return unknown(ref, 'A name cannot have a slash in it. Correct the name.');
  const readAt = (path: string, from?: TableCursor): Promise<TableReading | undefined> =>
    readVersion(new DeltaLog(fabric.oneLake, ref, path, call), from, wanted);
  try {
    const cursor = since && isPathOf(ref, since.path) ? since : undefined;
    const reading = await readAt(cursor?.path ?? `Tables/${ref.schema}/${ref.table}`, cursor);
    if (reading) return reading;
    const found = await findTable(fabric, ref, call);
    if ('problem' in found) return unknown(ref, found.problem);
    return (await readAt(found.path)) ?? unknown(ref, 'Its folder has no Delta log. Name a Delta table.');
  } catch (error) {
    if (error instanceof FabricError) return failed(ref, error);
    throw error;
  }
}

// The cursor of another table would say "unchanged" for as long as that one is quiet.
function isPathOf({ schema, table }: TableRef, path: string): boolean {
  const paths = [`Tables/${schema}/${table}`, ...(isDefaultSchema(schema) ? [`Tables/${table}`] : [])];
  return sameNames(path, paths).length > 0;
}

// OneLake's paths are case-sensitive, and Spark's names are not.
async function findTable(
  fabric: FabricClient,
  ref: TableRef,
  call: CallOptions,
): Promise<{ path: string } | { problem: string }> {
  const foldersIn = async (path: string): Promise<string[] | undefined> =>
    (await fabric.oneLake.list(ref, path, call))?.filter(({ isFolder }) => isFolder).map(({ name }) => name);
  const top = await foldersIn('Tables');
  if (!top)
    return { problem: 'OneLake has no such lakehouse. Check that it exists, and that this identity can see it.' };
  // A lakehouse without schemas keeps its tables at the top, and SQL shows them in dbo.
  if (isDefaultSchema(ref.schema) && sameNames(ref.schema, top).length === 0) {
    return pick('table', ref.table, 'Tables', top);
  }
  const schema = pick('schema', ref.schema, 'Tables', top);
  return 'problem' in schema ? schema : pick('table', ref.table, schema.path, (await foldersIn(schema.path)) ?? []);
}

function pick(noun: string, wanted: string, parent: string, names: string[]): { path: string } | { problem: string } {
  const [name, ...others] = sameNames(wanted, names);
  if (name === undefined) return { problem: `The lakehouse has no such ${noun}. ${suggestion(wanted, names)}` };
  if (others.length === 0) return { path: `${parent}/${name}` };
  return { problem: `The ${noun} could be ${[name, ...others].join(' or ')}. Write it in the same letter case.` };
}

function isDefaultSchema(schema: string): boolean {
  return schema.toLowerCase() === 'dbo';
}

function failed(ref: TableRef, error: FabricError): UnknownTable {
  const { kind, status, code, message, retryAfterMs } = error;
  const cause = status === undefined ? message : `${status} ${code}: ${cut(message, 300)}`;
  const transient = kind === 'throttled' || kind === 'paced' || kind === 'unavailable' || code === 'CredentialTimeout';
  return {
    ...unknown(ref, `${cause.replace(/([^.!?])$/, '$1.')} ${adviceFor(error)}`),
    transient,
    retryAfterMs,
    ...(kind === 'paced' && { paced: true }),
  };
}

function adviceFor({ kind, status, code }: FabricError): string {
  if (kind === 'unauthenticated') return TOKEN;
  if (kind === 'credential') return 'A ready token for OneLake goes in ONELAKE_ACCESS_TOKEN.';
  if (code === 'CapacityNotActive' || code === 'RequestDeniedByInboundPolicy') return adviceForCode(code) ?? '';
  if (status === 403) return DENIED;
  if (kind === 'throttled') return "If this lasts, check the capacity's load.";
  if (kind === 'paced') return 'If this lasts, raise FABRIC_REQUESTS_PER_MINUTE.';
  if (code === 'UnfinishedCommit' || code === 'Aborted') return '';
  if (kind === 'unavailable' && status === undefined) return 'Check ONELAKE_URL, the network and any proxy.';
  return status === 400 ? 'Check the name, and ONELAKE_URL if it is set.' : adviceForStatus(kind, status);
}

function unknown({ schema, table }: TableRef, why: string): UnknownTable {
  const text = `Could not read ${cut(`${schema}.${table}`, 200)} in OneLake. ${why}`.trim();
  return { unknown: wellFormed(cut(text, 1000)), transient: false };
}

export function readSources(
  fabric: FabricClient,
  wanted: { source: Source; since?: TableCursor; untilChange?: boolean }[],
  call: CallOptions = {},
): Promise<TableReading[]> {
  return pMap(
    wanted,
    ({ source, since, untilChange }) =>
      source.ref
        ? readTable(fabric, source.ref, since, { untilChange }, call)
        : { unknown: `${source.name}: ${source.problem}`, transient: false },
    { concurrency: READS_AT_ONCE },
  );
}
