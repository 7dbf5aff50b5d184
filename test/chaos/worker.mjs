// The built workflows and activities, from a ready bundle, so that the worker is back soon after each kill.
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { mlvchainPlugin } from '../../dist/worker/index.js';

const { address, taskQueue, codePath, options } = JSON.parse(process.argv[2]);
process.on('disconnect', () => process.exit());
Runtime.install({ logger: new DefaultLogger('ERROR', () => {}), telemetryOptions: { logging: { forward: {} } } });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue,
  workflowBundle: { codePath },
  plugins: [mlvchainPlugin(options)],
  stickyQueueScheduleToStartTimeout: '2s',
});
process.send('up');
await worker.run();
