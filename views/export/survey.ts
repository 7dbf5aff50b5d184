// Whether an export's files are all there, and whether they have changed.

import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import pMap from 'p-map';
import { glob } from 'tinyglobby';
import { InputError } from '../diagnostics.js';
import { ALWAYS_EXCLUDED, MAX_JSON_BYTES } from '../source/files.js';
import type { ExportFolder } from './folders.js';

export interface Survey {
  /** Of the files' names and bytes. Their times would miss a quick second write, or a copy that keeps them. */
  digest: string;
  /** Signs that a deployment is under way, or broke off. */
  gaps: string[];
}

const FILES = '**/{*.{sql,py,ipynb,tmdl,bim,pbism,metadata.json},notebook-content.*,.platform}';
const ITEMS = '**/*.{Notebook,Lakehouse}';
const FIX = 'If a deployment is under way, let it end. If not, export the item again.';

export async function survey(folders: readonly ExportFolder[]): Promise<Survey> {
  const hash = createHash('sha256');
  const gaps: string[] = [];
  for (const { path, exclude } of folders) {
    if (!(await stat(path).catch(() => undefined))?.isDirectory())
      throw new InputError(`${path}: There is no such folder. The path is relative to the chain's file.`);
    const options = { cwd: path, dot: true, caseSensitiveMatch: false, expandDirectories: false };
    const list = async (pattern: string, onlyDirectories: boolean, ignore: string[]): Promise<string[]> =>
      (await glob(pattern, { ...options, onlyDirectories, ignore: [...ALWAYS_EXCLUDED, ...ignore] }))
        .map((name) => join(path, name.replace(/\/$/, '')))
        .sort();
    // An item is whole or not, whichever of its files are left out.
    const [all, kept, items] = await Promise.all([
      list(FILES, false, []),
      list(FILES, false, exclude),
      list(ITEMS, true, exclude),
    ]);
    if (kept.length === 0) gaps.push(`${path}: The folder holds no notebook, lakehouse or model. Check the path.`);
    const read = await pMap(kept, digestOf, { concurrency: 8 });
    hash.update(JSON.stringify([kept, items, read.map(({ digest }) => digest)]));
    gaps.push(...lacking(items, all), ...kept.flatMap((file, index) => cutShort(file, read[index]?.end)));
  }
  return { digest: hash.digest('hex'), gaps };
}

async function digestOf(file: string): Promise<{ digest: string; end?: string }> {
  const hash = createHash('sha256');
  let end = '';
  try {
    for await (const chunk of createReadStream(file, { end: MAX_JSON_BYTES }) as AsyncIterable<Buffer>) {
      hash.update(chunk);
      end = (end + chunk.subarray(-200).toString('latin1')).slice(-200);
    }
    return { digest: hash.digest('hex'), end };
  } catch {
    // The reader says why, unless the file has gone by then, which the next survey shows.
    return { digest: 'unreadable' };
  }
}

function lacking(items: readonly string[], files: readonly string[]): string[] {
  const foldersWith = (name: RegExp): Set<string> =>
    new Set(files.filter((file) => name.test(basename(file))).map(dirname));
  const [withContent, withPlatform] = [foldersWith(/^notebook-content\.|\.ipynb$/i), foldersWith(/^\.platform$/)];
  return items.flatMap((item) => {
    const [whole, file] = /\.notebook$/i.test(item) ? [withContent, 'notebook-content'] : [withPlatform, '.platform'];
    return whole.has(item) ? [] : [`${item}: The folder has no ${file} file. ${FIX}`];
  });
}

// Fabric ends a notebook with a block of metadata and a line break. One that was written by hand may end with its last statement.
function cutShort(file: string, end: string | undefined): string[] {
  if (end === undefined) return [];
  if (end === '' && /(\.sql|notebook-content\.\w+)$/i.test(file)) return [`${file}: The file is empty. ${FIX}`];
  const isCut = /\.notebook[\\/]notebook-content\.(py|sql)$/i.test(file) && !/([\r\n;]|["']\)|META.*\})\s*$/.test(end);
  return isCut
    ? [
        `${file}: The file ends in the middle of a line, so it may have been cut short. ${FIX} If it is whole, end it with a line break.`,
      ]
    : [];
}
