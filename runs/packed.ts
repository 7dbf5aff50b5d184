// Values that workflows carry and never look into.

import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { z } from 'zod';

// Smaller ones stay readable in the UI.
const COMPRESS_FROM_BYTES = 32_000;

const compressed = z.object({ brotli: z.base64() });

export function packed(value: object): { payload: object; bytes: number } {
  const json = JSON.stringify(value);
  if (json.length < COMPRESS_FROM_BYTES) return { payload: value, bytes: json.length };
  const brotli = brotliCompressSync(json, { params: { [constants.BROTLI_PARAM_QUALITY]: 5 } }).toString('base64');
  return { payload: { brotli }, bytes: brotli.length };
}

export function unpacked(payload: unknown): unknown {
  const { brotli } = compressed.safeParse(payload).data ?? {};
  return brotli ? JSON.parse(brotliDecompressSync(Buffer.from(brotli, 'base64')).toString()) : payload;
}
