// What Fabric keeps beside a view in OneLake. It is undocumented, so nothing but a suggestion may rest on it.
import { unzipSync } from 'node:zlib';
import { z } from 'zod';
import { bytesUpTo } from './exchange.js';
import { optional, parseJson } from './fields.js';
import type { OneLake } from './onelake.js';
import type { ItemRef } from './routes.js';
import type { CallOptions } from './service.js';

export interface ViewSource {
  workspace?: string;
  lakehouse?: string;
  schema: string;
  table: string;
}

export interface ViewMetadata {
  /** Its SELECT. Absent for a view that is not SQL. */
  query?: string;
  /** Absent unless the whole list could be read. */
  sources?: ViewSource[];
}

const LIMIT_BYTES = 4 * 2 ** 20;

const name = z.string().min(1);
const source = z
  .object({
    namespace: z.object({ workspaceName: optional(name), artifactName: optional(name), schemaName: name }),
    tableName: name,
  })
  .transform(
    ({ namespace, tableName }): ViewSource => ({
      workspace: namespace.workspaceName,
      lakehouse: namespace.artifactName,
      schema: namespace.schemaName,
      table: tableName,
    }),
  );
const metadata = z.object({ viewText: optional(name), sourceEntities: optional(z.array(z.unknown()).min(1)) });

/** Undefined for a plain table, and for a file that is not understood. `folder` is such as `Tables/dbo/orders`. */
export async function readViewMetadata(
  oneLake: OneLake,
  ref: ItemRef,
  folder: string,
  call?: CallOptions,
): Promise<ViewMetadata | undefined> {
  const file = await oneLake.read(ref, `${folder}/_metadata/table.json.gz`, readText, call);
  const { viewText, sourceEntities } = metadata.safeParse(parseJson(file?.content ?? '')).data ?? {};
  if (!viewText && !sourceEntities) return undefined;
  return { query: viewText, sources: z.array(source).safeParse(sourceEntities).data };
}

// Despite its name, the file has been seen as zlib and as plain JSON.
async function readText(chunks: AsyncIterable<Uint8Array>): Promise<string> {
  const whole = await bytesUpTo(chunks, LIMIT_BYTES);
  if (!whole) return '';
  try {
    return new TextDecoder().decode(unzipSync(whole, { maxOutputLength: LIMIT_BYTES }));
  } catch {
    return new TextDecoder().decode(whole);
  }
}
