import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { ChainDocument } from '../../chain/schema.js';
import { type Emulator, startEmulator } from '../../emulator/index.js';
import { startCli } from '../support/cli.js';

export interface Stage {
  fabric: Emulator;
  /** The link to the start form, as the worker logged it. */
  formUrl: string;
  /** Puts a chain in the worker's folder. */
  addChain(chain: ChainDocument & { name: string }): Promise<void>;
  close(): Promise<void>;
}

/** The emulator, and the built `mlvchain worker --local` in a folder of its own. */
export async function openStage(): Promise<Stage> {
  const folder = await mkdtemp(join(tmpdir(), 'mlvchain-ui-'));
  const fabric = await startEmulator({ jobMs: 1500 });
  const worker = startCli(['worker', '--local'], { cwd: folder, env: { ...fabric.env, MLVCHAIN_CHAINS: folder } });

  async function close(): Promise<void> {
    worker.child.kill();
    await worker.ended;
    await fabric.close();
    await rm(folder, { recursive: true, force: true });
  }

  try {
    const formUrl = await fabric.waitFor(() => {
      if (worker.child.exitCode !== null) throw new Error(`The worker stopped:\n${worker.output.stderr}`);
      return /http:[^\s"]+start-workflow[^\s"]+(?=")/.exec(worker.output.stderr)?.[0];
    }, 100_000);
    const addChain: Stage['addChain'] = (chain) => writeFile(join(folder, `${chain.name}.yaml`), stringify(chain));
    return { fabric, formUrl, addChain, close };
  } catch (error) {
    await close();
    throw error;
  }
}
