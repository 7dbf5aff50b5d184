// The embedded server of one folder. Only one process may have its SQLite file open, so others join that server.
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import { z } from 'zod';
import { answers, startDevServer } from './dev-server.js';
import { SettingsError } from './settings.js';

export interface LocalTemporal {
  address: string;
  uiUrl: string;
  /** False if another mlvchain process runs the server, and will stop it. */
  owned: boolean;
  stop(): Promise<void>;
}

const pid = z.int().positive();
const recordSchema = z.object({ ownerPid: pid, serverPid: pid.optional(), port: z.int(), uiPort: z.int() });
type ServerRecord = z.output<typeof recordSchema>;

const JOIN_TIMEOUT_MS = 60_000;

export async function openLocalTemporal(folder: string, findBinary: () => Promise<string>): Promise<LocalTemporal> {
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, '.gitignore'), '*\n');
  const file = join(folder, 'server.json');
  const binary = await findBinary();
  const host = '127.0.0.1';
  const claim = {
    ownerPid: process.pid,
    port: await getPort({ host, port: 7233 }),
    uiPort: await getPort({ host, port: 8233 }),
  };

  for (const deadline = Date.now() + JOIN_TIMEOUT_MS; Date.now() < deadline; await sleep(200)) {
    if (await create(file, claim)) return start(folder, file, claim, binary);

    const record = await read(file);
    const serving = record !== undefined && (await answers(`${host}:${record.port}`));
    if (record && isAlive(record.ownerPid)) {
      if (serving) return { ...placesOf(record), owned: false, stop: async () => {} };
    } else if (serving && record.serverPid && isAlive(record.serverPid)) return adopt(file, record, record.serverPid);
    else await rm(file, { force: true });
  }
  throw new SettingsError(`Another mlvchain seems to be starting the embedded server. If none is, delete ${file}.`);
}

async function start(folder: string, file: string, claim: ServerRecord, binary: string): Promise<LocalTemporal> {
  const files = { database: join(folder, 'temporal.db'), logFile: join(folder, 'temporal.log') };
  const server = await startDevServer({ binary, ...claim, ...files });
  await writeFile(file, JSON.stringify({ ...claim, serverPid: server.pid }));
  return { ...placesOf(claim), owned: true, stop: () => server.stop().then(() => rm(file, { force: true })) };
}

// Its owner was killed outright, and left it running.
async function adopt(file: string, record: ServerRecord, serverPid: number): Promise<LocalTemporal> {
  await writeFile(file, JSON.stringify({ ...record, ownerPid: process.pid }));
  async function stop(): Promise<void> {
    if (isAlive(serverPid)) process.kill(serverPid);
    while (await answers(placesOf(record).address)) await sleep(100);
    await rm(file, { force: true });
  }
  return { ...placesOf(record), owned: true, stop };
}

function placesOf({ port, uiPort }: ServerRecord): Pick<LocalTemporal, 'address' | 'uiUrl'> {
  return { address: `127.0.0.1:${port}`, uiUrl: `http://127.0.0.1:${uiPort}` };
}

async function create(file: string, record: ServerRecord): Promise<boolean> {
  try {
    await writeFile(file, JSON.stringify(record), { flag: 'wx' });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}

function read(file: string): Promise<ServerRecord | undefined> {
  return readFile(file, 'utf8')
    .then((text) => recordSchema.parse(JSON.parse(text)))
    .catch(() => undefined);
}

function isAlive(processId: number): boolean {
  try {
    return process.kill(processId, 0);
  } catch {
    return false;
  }
}
