import { defineConfig } from 'vitest/config';

const temporal = { globalSetup: 'test/support/temporal-server.ts', testTimeout: 120_000, hookTimeout: 120_000 };
// Loading the modules anew for each file would take half of their time.
const inProcess = { isolate: false, testTimeout: 60_000 };
// These mock a module or the environment, or sign in through Azure's library, which keeps its tokens for the process.
const ISOLATED = [
  'test/emulator/gateway.test.ts',
  'test/emulator/sql.test.ts',
  'test/fabric/limits-and-hosts.test.ts',
  'test/fabric/sql-metrics.test.ts',
  'test/fabric/tokens.test.ts',
  'test/worker/bundle-cache.test.ts',
];

export default defineConfig({
  test: {
    // One more than two cores can keep busy, since some tests mostly wait for Temporal's timeouts.
    maxWorkers: 3,
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/{activities,chain,emulator,engine,fabric,freshness,render,tenant,worker}/**/*.test.ts'],
          exclude: ISOLATED,
          ...inProcess,
        },
      },
      { test: { name: 'unit-isolated', include: ISOLATED, testTimeout: 60_000 } },
      { test: { name: 'offline', include: ['test/views/**/*.test.ts'], ...inProcess } },
      { test: { name: 'workflows', include: ['test/{workflows,release}/**/*.test.ts'], ...temporal } },
      { test: { name: 'processes', include: ['test/{processes,chaos,cli,cli-offline}/**/*.test.ts'], ...temporal } },
      {
        test: {
          name: 'upgrade',
          include: ['test/upgrade/**/*.test.ts'],
          globalSetup: ['test/upgrade/release.ts', temporal.globalSetup],
          testTimeout: 600_000,
        },
      },
      { test: { name: 'record', include: ['test/release/histories.record.ts'], ...temporal } },
      { test: { name: 'swagger', include: ['test/swagger/**/*.test.ts'], testTimeout: 60_000 } },
      { test: { name: 'ui', include: ['test/ui/**/*.test.ts'], testTimeout: 240_000, hookTimeout: 120_000 } },
      {
        test: {
          name: 'package',
          include: ['test/package/**/*.test.ts'],
          globalSetup: 'test/package/setup.ts',
          testTimeout: 300_000,
          hookTimeout: 900_000,
        },
      },
    ],
  },
});
