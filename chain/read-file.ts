import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { MAX_CHAIN_BYTES } from '../engine/plan/chain.js';
import type { ChainSource } from './chain-text.js';
import { readChainText, refusal, tooLarge } from './chain-text.js';

const MAX_REMEMBERED = 1000;
// A worker reads its whole folder for each run, and each time that a watch looks.
const lastRead = new Map<string, { bytes: Buffer; source: ChainSource }>();

export async function readOneFile(path: string): Promise<ChainSource> {
  const unreadable = (error: NodeJS.ErrnoException): never => {
    throw refusal(
      path,
      error.code === 'ENOENT' ? 'There is no such file. Check the path.' : `Cannot read it: ${error.message}`,
    );
  };
  const info = await stat(path).catch(unreadable);
  if (info.isDirectory()) throw refusal(path, 'This is a folder. Name a chain file in it.');
  // A pipe or a device reports no size, so the limit is on the reading. `end` is inclusive: one byte more is too many.
  const bytes = await buffer(createReadStream(path, { end: MAX_CHAIN_BYTES })).catch(unreadable);
  if (bytes.length > MAX_CHAIN_BYTES) throw tooLarge(path);
  const last = lastRead.get(path);
  if (last?.bytes.equals(bytes)) return last.source;
  const source = { ...readChainText(decode(bytes, path), path), folder: dirname(path) };
  if (lastRead.size >= MAX_REMEMBERED) lastRead.clear();
  lastRead.set(path, { bytes, source });
  return source;
}

function decode(bytes: Uint8Array, path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw refusal(path, 'The file is not UTF-8 text. Save it again with the encoding UTF-8.');
  }
}
