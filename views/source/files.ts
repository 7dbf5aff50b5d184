import { isUtf8 } from 'node:buffer';
import { readFile, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { glob } from 'tinyglobby';
import type { z } from 'zod';
import { plain } from '../../engine/text/text.js';
import { InputError } from '../diagnostics.js';

const MIB = 1024 * 1024;
export const MAX_FILE_BYTES = 4 * MIB;
// An .ipynb also holds its cells' output, and a model.bim its translations.
export const MAX_JSON_BYTES = 32 * MIB;

const SOURCES = ['**/*.{sql,py,ipynb}', '**/notebook-content.{scala,r}'];
const LAKEHOUSE_FILES = '**/*.Lakehouse/{.platform,lakehouse.metadata.json,shortcuts.metadata.json}';
const MODEL_FILES = ['.platform', 'definition.pbism', 'model.bim', 'definition/*.tmdl', 'definition/tables/**/*.tmdl'];
export const ALWAYS_EXCLUDED = ['**/{node_modules,site-packages,.git,.venv,.ipynb_checkpoints}/**', '**/._*'];

export interface FoundFiles {
  sources: string[];
  lakehouseFolders: string[];
  /** The files of `NAME.SemanticModel` folders that say what a model reads. */
  modelFiles: string[];
}

/** A file or a folder. A folder may bring globs of its own. */
export type SourcePath = string | { path: string; exclude: readonly string[] };

/** A file that is named is always read. `exclude` holds globs, relative to each folder that is named. */
export async function findFiles(paths: readonly SourcePath[], exclude: readonly string[]): Promise<FoundFiles> {
  const sources: string[] = [];
  const lakehouseFolders: string[] = [];
  const modelFiles: string[] = [];
  for (const given of paths) {
    const { path, exclude: own } = typeof given === 'string' ? { path: given, exclude: [] } : given;
    const info = await stat(path).catch(() => {
      throw new InputError(`${path}: There is no such file or folder. Check the path.`);
    });
    if (!info.isDirectory()) {
      if (!/\.(sql|py|ipynb)$/i.test(path)) {
        throw new InputError(
          `${path}: Views are read from .sql, .py and .ipynb files. Name one of those, or a folder.`,
        );
      }
      sources.push(path);
      continue;
    }
    const options = {
      cwd: path,
      dot: true,
      caseSensitiveMatch: false,
      ignore: [...ALWAYS_EXCLUDED, ...exclude, ...own],
    };
    for (const file of (await glob(SOURCES, options)).sort()) sources.push(join(path, file));
    for (const file of (await glob(LAKEHOUSE_FILES, options)).sort()) lakehouseFolders.push(dirname(join(path, file)));
    if (/\.lakehouse$/i.test(basename(resolve(path)))) lakehouseFolders.push(path);
    const above = /\.semanticmodel$/i.test(path.replace(/[\\/]+$/, '')) ? '' : '**/*.SemanticModel/';
    const patterns = MODEL_FILES.map((pattern) => above + pattern);
    for (const file of (await glob(patterns, options)).sort()) modelFiles.push(join(path, file));
  }
  const distinct = (all: string[]): string[] => [...new Map(all.map((path) => [resolve(path), path])).values()];
  return { sources: distinct(sources), lakehouseFolders: distinct(lakehouseFolders), modelFiles: distinct(modelFiles) };
}

export async function readText(file: string): Promise<string> {
  const unreadable = (error: Error): never => {
    throw new InputError(`${file}: Cannot read it: ${error.message}`);
  };
  const limit = /\.(ipynb|bim)$/i.test(file) ? MAX_JSON_BYTES : MAX_FILE_BYTES;
  if ((await stat(file).catch(unreadable)).size > limit) {
    throw new InputError(
      `${file}: The file is larger than ${limit / MIB} MiB. Split it, or leave it out with --exclude.`,
    );
  }
  const bytes = await readFile(file).catch(unreadable);
  // UTF-16 without a byte order mark passes for UTF-8, and would then seem to define nothing.
  if (isUtf8(bytes) && !bytes.includes(0)) return new TextDecoder().decode(bytes);
  throw new InputError(`${file}: The file is not UTF-8 text. Save it as UTF-8, or leave it out with --exclude.`);
}

/** `subject` starts the message, as in "a.ipynb: The notebook". */
export function parseJson<T>(text: string, schema: z.ZodType<T>, subject: string): T {
  const advice = 'Fix it, or export it from Fabric again.';
  let document: unknown;
  try {
    document = JSON.parse(text);
  } catch (error) {
    const cause = plain(error instanceof Error ? error.message : String(error));
    throw new InputError(`${subject} is not valid JSON (${cause}). ${advice}`);
  }
  const parsed = schema.safeParse(document);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new InputError(`${subject} is not in Fabric's format (${issue?.path.join('.')} ${issue?.message}). ${advice}`);
}
