// A process of its own: the SDK downloads only in order to start a server, and that server writes to standard output.
// It makes the call that @temporalio/testing makes, since depending on that package would give a host a second SDK.
import { createRequire } from 'node:module';
import { Runtime } from '@temporalio/worker';

const { version: sdkVersion } = createRequire(import.meta.url)('@temporalio/worker/package.json') as {
  version: string;
};
const runtime = Runtime.instance();
const server = await runtime.createEphemeralServer({
  type: 'dev-server',
  exe: {
    type: 'cached-download',
    downloadDir: process.argv[2] ?? null,
    version: 'default',
    ttl: 86_400_000,
    sdkName: 'sdk-typescript',
    sdkVersion,
  },
  ip: '127.0.0.1',
  port: null,
  ui: false,
  uiPort: null,
  namespace: 'default',
  dbFilename: null,
  log: { format: 'pretty', level: 'warn' },
  extraArgs: [],
});
await runtime.shutdownEphemeralServer(server);
