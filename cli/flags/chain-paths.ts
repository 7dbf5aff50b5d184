// Arguments that are chain files, or folders of them.
import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { chainFilesIn } from '../../chain/chain-folder.js';
import { isMapping } from '../../chain/parse-chain.js';
import { readOneFile } from '../../chain/read-file.js';
import { InvalidChainError } from '../../engine/plan/invalid-chain.js';
import type { FileOptions } from '../../planning/chain-file.js';
import { CliError } from '../exit.js';
import { type ChainFlags, variableOptions } from './chain-flags.js';

export interface ChainFile {
  file: string;
  /** The folder that was named, if the file was not. */
  folder?: string;
  /** For `loadChainFile`. */
  options: FileOptions;
  /** The names of its targets. */
  targets: string[];
}

export async function isOneFile([path = '', ...others]: readonly string[]): Promise<boolean> {
  return others.length === 0 && !(await isFolder(path));
}

/** A flag goes to the chains that have a use for it. If none has, it goes to all, so that the slip is reported. */
export async function chainFilesAt(paths: readonly string[], flags: ChainFlags): Promise<ChainFile[]> {
  const found = new Map<string, { file: string; folder?: string; document: unknown }>();
  for (const path of paths) {
    const folder = (await isFolder(path)) ? path : undefined;
    const files = folder === undefined ? [path] : await chainFilesIn(folder);
    if (files.length === 0) throw new CliError(`There is no chain file in ${path}. Its subfolders are not read.`);
    for (const file of files) {
      if (!found.has(resolve(file))) found.set(resolve(file), { file, folder, document: await documentOf(file) });
    }
  }
  const documents = [...found.values()].map(({ document }) => document);
  const meantFor = (document: unknown, uses: (document: unknown) => boolean): boolean =>
    uses(document) || !documents.some(uses);
  const { target, vars = {}, ...shared } = variableOptions(flags);
  const asked = Object.fromEntries(
    Object.entries(vars).map(([name, value]) => [name, { value: `${value}`, direct: true }]),
  );
  return [...found.values()].map(({ document, ...place }) => ({
    ...place,
    targets: targetsOf(document),
    options: {
      ...shared,
      // These reach the chains that a chain includes, even if it has no use for them itself.
      defaultTarget: target ?? shared.defaultTarget,
      asked,
      target: meantFor(document, (some) => targetsOf(some).length > 0) ? target : undefined,
      vars: Object.fromEntries(Object.entries(vars).filter(([name]) => meantFor(document, hasVariable(name)))),
    },
  }));
}

async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() ?? false;
}

/** Undefined for a bad file, which loading it will explain, and for a pipe, which can be read only once. */
async function documentOf(file: string): Promise<unknown> {
  if (!(await stat(file).catch(() => undefined))?.isFile()) return undefined;
  const source = await readOneFile(file).catch((error: unknown) => {
    if (!(error instanceof InvalidChainError)) throw error;
  });
  return source?.document;
}

function targetsOf(document: unknown): string[] {
  return isMapping(document) && isMapping(document.targets) ? Object.keys(document.targets) : [];
}

function hasVariable(name: string): (document: unknown) => boolean {
  const refersToIt = (value: unknown, depth: number): boolean => {
    if (typeof value === 'string') return value.replaceAll(' ', '').includes(`\${${name}}`);
    return depth > 0 && Object.values(value ?? {}).some((entry) => refersToIt(entry, depth - 1));
  };
  // No value is deeper than steps.NAME.quality.unique.VIEW[0], and YAML anchors can nest without end.
  return (document) =>
    (isMapping(document) && isMapping(document.vars) && Object.hasOwn(document.vars, name)) || refersToIt(document, 6);
}
