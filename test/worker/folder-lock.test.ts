import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as turn } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { withFolderLock } from '../../worker/embedded/folder-lock.js';

function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'mlvchain-lock-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

test('a lock file that was left behind blocks nobody, even if its process id is in use again', async () => {
  const folder = newFolder();
  writeFileSync(join(folder, 'lock'), String(process.ppid));
  expect(await withFolderLock(folder, { signal: AbortSignal.abort() }, async () => 'held')).toBe('held');
});

test('when the owner is killed, those who wait get the lock one at a time', async () => {
  const folder = newFolder();
  const script = `
    const { withFolderLock } = await import('./worker/embedded/folder-lock.ts');
    await withFolderLock(process.argv[1], {}, () => new Promise(() => { console.log('held'); process.stdin.resume(); }));`;
  const owner = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script, folder]);
  onTestFinished(() => void owner.kill());
  await once(owner.stdout, 'data');
  const events: string[] = [];
  async function action() {
    events.push('in');
    await turn();
    events.push('out');
  }
  const waiting = [1, 2, 3].map(() => withFolderLock(folder, {}, action));
  await expect(withFolderLock(folder, { signal: AbortSignal.abort('gave up') }, action)).rejects.toBe('gave up');
  expect(events).toEqual([]);
  owner.kill('SIGKILL');
  await Promise.all(waiting);
  expect(events).toEqual(['in', 'out', 'in', 'out', 'in', 'out']);
});
