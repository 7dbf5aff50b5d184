import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { ChainClient } from '../client/index.js';
import { type Emulator, type EmulatorOptions, startEmulator } from '../emulator/index.js';
import type { RunReport, StepDocument } from '../index.js';
import { startCli } from '../test/support/cli.js';
import { startDevServer } from '../worker/embedded/dev-server.js';
import { findTemporalBinary } from '../worker/embedded/temporal-binary.js';

export interface Rig {
  fabric: Emulator;
  client: Client;
  /** The worker's environment. */
  settings: Record<string, string>;
  /** Step `sN` refreshes the lakehouse `sN`. */
  run(step: (n: number) => StepDocument, rest?: object): Promise<RunReport>;
  /** SIGKILL by default. It resolves once the old worker has gone, and the new one has been spawned. */
  killAndRestartWorker(signal?: NodeJS.Signals): Promise<void>;
  /** The worker's resident memory, at its peak or now. Linux only. */
  memoryMiB(when: 'peak' | 'now'): Promise<number>;
}

/** A fresh Temporal server with its state in memory, the emulator, and `mlvchain worker` as its own process. */
export async function withRig<Result>(
  { steps, emulator, env }: { steps: number; emulator: EmulatorOptions; env?: Record<string, string> },
  use: (rig: Rig) => Promise<Result>,
): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), 'mlvchain-bench-'));
  const binary = await findTemporalBinary(process.env.TEMPORAL_CLI_PATH, console.error);
  const server = await startDevServer({ binary, logFile: join(folder, 'temporal.log') });
  const names = Array.from({ length: steps }, (_, n) => `s${n}`);
  const fabric = await startEmulator({ workspaces: { Bench: { lakehouses: names } }, ...emulator });
  // A page of a large run's history is over gRPC's default of 4 MiB.
  const channelArgs = { 'grpc.max_receive_message_length': -1 };
  const connection = await Connection.connect({ address: server.address, channelArgs });
  const client = new Client({ connection });
  const settings = { ...fabric.env, TEMPORAL_ADDRESS: server.address, FABRIC_REQUESTS_PER_MINUTE: '1000000', ...env };
  let worker = startCli(['worker'], { env: settings });
  try {
    await fabric.waitFor(() => worker.output.stderr.includes('Worker started'));
    return await use({
      fabric,
      client,
      settings,
      async run(step, rest) {
        const written = Object.fromEntries(names.map((name, n) => [name, { lakehouse: name, ...step(n) }]));
        const { run } = await new ChainClient(client).start({
          name: 'bench',
          workspace: 'Bench',
          steps: written,
          ...rest,
        });
        return run.result();
      },
      async killAndRestartWorker(signal = 'SIGKILL') {
        worker.child.kill(signal);
        await worker.ended;
        worker = startCli(['worker'], { env: settings });
      },
      async memoryMiB(when) {
        const status = await readFile(`/proc/${worker.child.pid}/status`, 'utf8');
        return Math.round(Number((when === 'peak' ? /VmHWM:\s*(\d+)/ : /VmRSS:\s*(\d+)/).exec(status)?.[1]) / 1024);
      },
    });
  } finally {
    worker.child.kill('SIGKILL');
    await Promise.all([worker.ended, fabric.close(), connection.close()]);
    await server.stop();
    await rm(folder, { recursive: true });
  }
}
