// Where a folder's running server can be found.
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../../fabric/fields.js';
import { readIfExists } from './disk.js';

const port = z.int().min(1).max(65_535);
const schema = z.object({
  pid: z.int().positive(),
  port,
  uiPort: port,
  /** Tells this server from another on its port. It is missing until the server has answered. */
  databaseId: z.string().optional(),
});
export type ServerRecord = z.output<typeof schema>;

// Two copies, since without a record a second server would be started on a database that is in use.
const FILES = ['server.json', 'server.backup.json'];

/** Undefined if no copy is intact. */
export function readServerRecord(folder: string): ServerRecord | undefined {
  return FILES.map((name) => schema.safeParse(parseJson(readIfExists(join(folder, name)) ?? '')).data).find(Boolean);
}

export function writeServerRecord(folder: string, record: ServerRecord): void {
  for (const file of FILES.map((name) => join(folder, name))) {
    writeFileSync(`${file}.new`, JSON.stringify(record));
    renameSync(`${file}.new`, file);
  }
}

export function removeServerRecord(folder: string): void {
  for (const name of FILES) rmSync(join(folder, name), { force: true });
}
