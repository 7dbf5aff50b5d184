import { join } from 'node:path';
import { InvalidChainError } from '../../engine/plan/invalid-chain.js';
import { loadChainFile } from '../../planning/chain-file.js';
import { type Files, repository, viewsFile } from './repository.js';

export function under(folder: string, files: Files): Files {
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));
}

export function chainText(keys: object = {}): string {
  return JSON.stringify({ name: 'test', workspace: 'Sales', lineage: 'fabric', ...keys }, null, 1);
}

/** A chain file beside an export of these files. */
export function chainOver(files: Files, keys: object = {}, beside: Files = {}): string {
  return join(repository({ ...under('fabric', files), 'chain.json': chainText(keys), ...beside }), 'chain.json');
}

export async function derive(views: Record<string, string[]>, keys: object = {}, options = {}) {
  return (await loadChainFile(chainOver(viewsFile(views), keys), options)).chain;
}

/** Each step as `views < dependsOn`. */
export function outline({ steps }) {
  const line = ({ views = [], dependsOn }) =>
    `${views.join(' ').replaceAll('dbo.', '')} < ${dependsOn.join(' ')}`.trim();
  return Object.fromEntries(Object.entries(steps).map(([name, step]) => [name, line(step)]));
}

export function readsOf(step, view: string): string[] {
  return step.derived[view].reads.map((place) => Object.values(step.sources[place]).join('.'));
}

export async function refusalOf(loading: Promise<unknown>): Promise<InvalidChainError> {
  const error = await loading.catch((thrown) => thrown);
  if (error instanceof InvalidChainError) return error;
  throw error instanceof Error ? error : new Error('The chain was taken.');
}
