// How long `mlvchain history` takes over many runs.
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Worker } from '@temporalio/worker';
import pMap from 'p-map';
import { Memo, WorkflowType } from '../engine/wire-names.js';
import { TEMPORAL_CALLS } from '../runs/listed-run.js';
import { runCli } from '../test/support/cli.js';
import { withRig } from './rig.js';
import { sized } from './size.js';

const RUNS = sized(1000, 10);
const STEPS = sized(20, 2);

/** One real run is copied, label and report, by a workflow that only returns it. The command reads nothing else. */
export function benchHistory(): Promise<string[]> {
  return withRig({ steps: STEPS, emulator: { jobMs: 50, retryAfterSeconds: 0 } }, async ({ client, run }) => {
    const report = await run(() => ({}), { concurrency: STEPS, defaults: { poll: { min: '100ms' } } });
    const { memo } = await client.workflow.getHandle('mlvchain-bench').describe();
    const { address } = client.connection.options;
    await withCopier(address, () =>
      pMap(
        [...Array(RUNS).keys()],
        (n) =>
          client.workflow.execute(WorkflowType.chain, {
            taskQueue: 'copies',
            workflowId: `copy-${n}`,
            args: [report],
            memo: { [Memo.run]: memo?.[Memo.run] },
          }),
        TEMPORAL_CALLS,
      ),
    );
    const began = performance.now();
    const env = { TEMPORAL_ADDRESS: address, MLVCHAIN_TASK_QUEUE: 'copies' };
    const { stdout, stderr } = await runCli(['history', 'bench', '--json'], { env });
    const seconds = ((performance.now() - began) / 1000).toFixed(1);
    if (!stdout) throw new Error(stderr);
    return [`${JSON.parse(stdout).steps.s0.runs} runs of ${STEPS} steps: ${seconds} s`];
  });
}

async function withCopier(address: string, use: () => Promise<unknown>): Promise<void> {
  const workflowsPath = fileURLToPath(new URL('copier.ts', import.meta.url));
  const workflowBundle = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  const connection = await NativeConnection.connect({ address });
  try {
    await (await Worker.create({ connection, taskQueue: 'copies', workflowBundle })).runUntil(use);
  } finally {
    await connection.close();
  }
}
