// The snapshots in test/release can be updated at will. These hold today's package to what each release's docs showed.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { publicTypes, shownInDocs } from '../release/public-types.js';
import { RELEASES } from './release.js';

function missing(released, today) {
  expect(released.length).toBeGreaterThan(0);
  const offered = new Set(today);
  return released.filter((line) => !offered.has(line) && !today.some((other) => widens(other, line)));
}

/** An argument may become optional. A union may gain members, as the emulator's operations and the reason codes do. */
function widens(today, released) {
  if (today === released.replace(/<(\w+)>$/, '[$1]')) return true;
  const [name, union] = released.split(/: (.*)/);
  if (!union?.includes(' | ') || !today.startsWith(`${name}: `)) return false;
  const members = today.slice(name.length + 2).split(' | ');
  return union.split(' | ').every((member) => members.includes(member));
}

describe.each(RELEASES)('$version', ({ folder: releaseFolder }) => {
  test('every type that its docs show is still offered', () => {
    const all = publicTypes(releaseFolder);
    const names = new Set(all.flatMap((line) => line.match(/^(new )?\w+|\w+$/g)));
    const released = all.filter(shownInDocs(releaseFolder));
    expect(
      missing(
        released,
        publicTypes('.', (name) => names.has(name)),
      ),
    ).toEqual([]);
  });

  test.each(['exports', 'commands', 'settings'])('the %s of the release are still offered', (name) => {
    const lines = (root) => readFileSync(join(root, `test/release/contract/${name}.txt`), 'utf8').split('\n');
    expect(missing(lines(releaseFolder), lines('.'))).toEqual([]);
  });

  test('every activity that an open run may call is still there', async () => {
    const names = async (root) =>
      Object.keys((await import(join(root, 'dist/activities/index.js'))).createActivities({ credential: 'unused' }));
    // A watch of 0.2.0 is replaced, and never goes on.
    const ofWatches = /^mlvchain(ReadWatchedChain|ReadSources|ReadWatchedRun|HasSucceededSince)$/;
    const needed = (await names(releaseFolder)).filter((name) => !ofWatches.test(name));
    expect(missing(needed, await names(process.cwd()))).toEqual([]);
  });
});
