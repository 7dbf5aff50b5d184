// A record's entries as Temporal holds them.

import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { z } from 'zod';
import { STEP_KINDS } from '../engine/plan/chain.js';
import { type ItemRecord, withoutOldestVersions } from '../freshness/record.js';

// Smaller ones stay readable in the UI.
const COMPRESS_FROM_BYTES = 32_000;
// Temporal warns of a payload from 512 KiB, and refuses one from 2 MiB.
const MAX_BYTES = 1_000_000;

const text = z.string();
const texts = z.array(text).optional();
const breach = z.object({ at: text, message: text });

export const versionsSchema = z.record(
  text,
  z.object({ path: text, version: z.number(), etag: text, dataAt: z.number().optional() }).loose().nullable(),
);
export const jobSchema = z.object({
  id: text,
  status: text,
  startedAt: text.optional(),
  endedAt: text.optional(),
  overlapped: z.boolean().optional(),
});

const quality = z.object({
  maxDroppedPercent: z.number().optional(),
  maxDroppedRows: z.number().optional(),
  unique: z.record(text, z.array(text)).optional(),
});

const recordSchema: z.ZodType<ItemRecord> = z
  .object({
    jobs: z.array(
      z.looseObject({
        job: jobSchema,
        at: z.number(),
        result: z.enum(['completed', 'partial', 'failed']),
        scope: text,
        views: texts,
        refresh: z.object({ full: z.boolean(), environmentId: text.optional() }).optional(),
        runId: text.optional(),
        step: text.optional(),
        definitionId: text.optional(),
        inputs: z.record(text, text).optional(),
        sources: text.optional(),
        versions: versionsSchema.optional(),
        firstChanges: z.record(text, z.number()).optional(),
        hiddenViews: texts,
        revisedAt: z.number().optional(),
        gates: z.array(z.object({ quality, views: texts, holds: z.boolean() })).optional(),
        judged: z.boolean().optional(),
      }),
    ),
    verdicts: z.record(
      text,
      z
        .object({
          judgedThrough: text,
          dropped: breach,
          rebuiltAt: text,
          key: z.object({ checkedAt: text, breach: breach.optional() }),
          accepted: z.object({ through: text, at: text }),
        })
        .partial(),
    ),
    imported: z.boolean(),
    lakehouses: z.record(
      text,
      z.object({ kind: z.enum(STEP_KINDS), workspaceId: text, workspace: text.optional(), itemId: text, name: text }),
    ),
    alerts: z.record(
      text,
      z.object({
        runs: z.array(z.object({ workflowId: text, runId: text, at: text, sentAt: z.number() })),
        recoveredAt: z.number(),
      }),
    ),
  })
  .partial();

const compressed = z.object({ brotli: z.base64() });

export function pack(record: ItemRecord): object {
  const json = JSON.stringify(record);
  if (json.length < COMPRESS_FROM_BYTES) return record;
  const brotli = brotliCompressSync(json, { params: { [constants.BROTLI_PARAM_QUALITY]: 5 } }).toString('base64');
  const canShrink = brotli.length > MAX_BYTES && record.jobs?.some(({ versions }) => versions);
  return canShrink ? pack(withoutOldestVersions(record)) : { brotli };
}

/** The UI lets anyone send any signal, so what is no entry is passed over. */
export function unpack(entry: unknown): ItemRecord {
  const { brotli } = compressed.safeParse(entry).data ?? {};
  try {
    const plain = brotli ? JSON.parse(brotliDecompressSync(Buffer.from(brotli, 'base64')).toString()) : entry;
    return recordSchema.parse(plain);
  } catch {
    return {};
  }
}
