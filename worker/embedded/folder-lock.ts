// Lets one process at a time start, join or stop a folder's server. The operating system holds the lock, and frees it
// when its owner dies, so there is never a stale one to take over.
import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SettingsError } from '../settings.js';
import { readIfExists } from './disk.js';

// Longer than a server may take to start.
const TIMEOUT_MS = 90_000;
const WARN_AFTER_MS = 5000;

export interface LockOptions {
  signal?: AbortSignal;
  warn?: (message: string) => void;
}

export async function withFolderLock<Result>(
  folder: string,
  { signal, warn }: LockOptions,
  action: () => Promise<Result>,
): Promise<Result> {
  // It has no types. Its version is pinned, since 1.6.0 crashes Node 20 as it loads.
  const { tryLock }: { tryLock(descriptor: number): boolean } = createRequire(import.meta.url)('fs-native-extensions');
  // The guard is never deleted, or two processes could each lock a file of that name. `lock` only names the owner.
  const guard = openSync(join(folder, 'lock.guard'), 'a');
  const file = join(folder, 'lock');
  try {
    const startedAt = Date.now();
    for (let warned = false; !tryLock(guard); await sleep(100)) {
      signal?.throwIfAborted();
      const waitedMs = Date.now() - startedAt;
      const held = `Process ${readIfExists(file) || 'unknown'} holds ${file}. If it is stuck, stop it.`;
      if (waitedMs > TIMEOUT_MS) throw new SettingsError(held);
      if (waitedMs > WARN_AFTER_MS && !warned) {
        warn?.(`Waiting for the embedded server. ${held}`);
        warned = true;
      }
    }
    try {
      writeFileSync(file, String(process.pid));
      return await action();
    } finally {
      rmSync(file, { force: true });
    }
  } finally {
    closeSync(guard);
  }
}
