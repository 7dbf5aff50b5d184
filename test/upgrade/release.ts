// Builds each release from git, with its own lock file. The builds are kept, since a commit never changes.
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { repository, run } from '../package/programs.js';

function release(version, commit) {
  const folder = join(repository, '.releases', commit);
  return { version, commit, folder, bin: join(folder, 'dist/cli/main.js') };
}

export const SECOND = release('0.2.0', '66f86b5');
export const RELEASES = [release('0.1.0', '13c327a'), SECOND];

async function build({ commit, folder }) {
  const finished = join(folder, '.built');
  if (existsSync(finished)) return;
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { recursive: true });
  await run(repository, ['git', 'archive', '--output', join(folder, 'source.tar'), commit]);
  await run(folder, ['tar', '-xf', 'source.tar']);
  await run(folder, ['npm', 'ci', '--prefer-offline', '--no-audit', '--no-fund']);
  await writeFile(finished, '');
}

export default async function setup() {
  await Promise.all(RELEASES.map(build));
}
