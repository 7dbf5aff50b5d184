import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { startEmulator } from '../../emulator/index.js';
import { apiKeyFront, connectProxy, makeCertificates, tlsFront } from './fronts.js';
import { mlvchain, run, start } from './programs.js';

const { scratch, project, address } = inject('installed');
const { paths, pems } = await makeCertificates(scratch);
const portOf = (place: string) => Number(/:(\d+)/.exec(place)?.[1]);

/** An emulator, a task queue and a chain file of independent steps, for the installed command line. */
async function openEstate(lakehouses = ['a']) {
  const fabric = await startEmulator({ workspaces: { Sales: { lakehouses } }, retryAfterSeconds: 0 });
  onTestFinished(() => fabric.close());
  const name = randomUUID();
  const file = join(scratch, `${name}.json`);
  const steps = Object.fromEntries(lakehouses.map((lakehouse) => [lakehouse, { lakehouse }]));
  const defaults = { poll: { min: '100ms', max: '500ms' } };
  await writeFile(file, JSON.stringify({ name, workspace: 'Sales', concurrency: 8, defaults, steps }));
  const base = {
    ...fabric.env,
    TEMPORAL_ADDRESS: address,
    MLVCHAIN_TASK_QUEUE: name,
    FABRIC_REQUESTS_PER_MINUTE: '9999',
  };
  return {
    fabric,
    async startWorker(env) {
      const worker = start(project, mlvchain(project, 'worker'), { ...base, ...env });
      onTestFinished(() => worker.stop('SIGKILL').then(() => {}));
      await worker.printed('Worker started');
      return worker;
    },
    runChain: async (env = {}) =>
      JSON.parse(await run(project, mlvchain(project, 'run', file, '--json'), { ...base, ...env })),
  };
}

test('a worker reaches Fabric through HTTPS_PROXY, unless NO_PROXY names it', async () => {
  const { fabric, startWorker, runChain } = await openEstate();
  const target = await tlsFront(pems, portOf(fabric.url));
  const proxy = await connectProxy(target);
  const env = { HTTPS_PROXY: `http://me:secret@127.0.0.1:${proxy.port}`, NO_PROXY: '', NODE_EXTRA_CA_CERTS: paths.ca };

  // Nothing listens on port 1, so a call that went round the proxy would fail.
  const proxied = await startWorker({ ...env, FABRIC_API_URL: 'https://localhost:1/v1' });
  expect((await runChain()).status).toBe('succeeded');
  expect(proxy.tunnels[0]).toEqual({ to: 'localhost:1', authorization: `Basic ${btoa('me:secret')}` });
  expect(await proxied.stop()).toBe(0);

  proxy.tunnels.length = 0;
  await startWorker({ ...env, FABRIC_API_URL: `https://localhost:${target}/v1`, NO_PROXY: 'localhost' });
  expect((await runChain()).status).toBe('succeeded');
  expect(proxy.tunnels).toEqual([]);
});

test('the worker and the command line present a client certificate', async () => {
  const { startWorker, runChain } = await openEstate();
  const port = await tlsFront({ ...pems, requestCert: true, ALPNProtocols: ['h2'] }, portOf(address));
  const anonymous = {
    TEMPORAL_ADDRESS: `127.0.0.1:${port}`,
    TEMPORAL_TLS_SERVER_NAME: 'localhost',
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: paths.ca,
  };
  const env = { ...anonymous, TEMPORAL_TLS_CLIENT_CERT_PATH: paths.cert, TEMPORAL_TLS_CLIENT_KEY_PATH: paths.key };
  await startWorker(env);
  expect((await runChain(env)).status).toBe('succeeded');
  await expect(runChain(anonymous)).rejects.toThrow(/exited 3\nCannot reach Temporal.*TLS/);
});

test('the worker and the command line present an API key, from a variable or a profile', async () => {
  const { startWorker, runChain } = await openEstate();
  const place = `localhost:${await apiKeyFront(pems, address, 'the-key')}`;
  const env = { TEMPORAL_ADDRESS: place, TEMPORAL_TLS_SERVER_CA_CERT_PATH: paths.ca, TEMPORAL_API_KEY: 'the-key' };
  const worker = await startWorker(env);

  const toml = join(scratch, 'temporal.toml');
  const profile = `address = "${place}"\napi_key = "the-key"\ntls.server_ca_cert_path = "${paths.ca}"`;
  await writeFile(toml, `[profile.cloud]\n${profile}\n`);
  const report = await runChain({ TEMPORAL_ADDRESS: undefined, TEMPORAL_CONFIG_FILE: toml, TEMPORAL_PROFILE: 'cloud' });
  expect(report.status).toBe('succeeded');
  await expect(runChain({ ...env, TEMPORAL_API_KEY: 'stale' })).rejects.toThrow(
    /exited 3\n.*refused these credentials/,
  );
  expect(worker.output.stderr).not.toContain('the-key');
});

test('two workers share a run, and one finishes it when the other stops', async () => {
  const lakehouses = [...'abcdefgh'];
  const { fabric, startWorker, runChain } = await openEstate(lakehouses);
  for (const name of lakehouses) fabric.item(name).always({ durationMs: Number.POSITIVE_INFINITY });
  const tokens = ['first-worker', 'second-worker'];
  const [first] = await Promise.all(tokens.map((token) => startWorker({ FABRIC_ACCESS_TOKEN: token })));
  const running = runChain();

  const bothPoll = () =>
    tokens.every((token) => fabric.calls.some((call) => call.token === token && call.operation === 'getJob'));
  await fabric.waitFor(() => fabric.jobs.length >= lakehouses.length && bothPoll());
  expect(await first.stop()).toBe(0);
  for (const job of fabric.jobs) job.finish();

  expect((await running).status).toBe('succeeded');
  expect(lakehouses.map((name) => fabric.item(name).jobs.length)).toEqual(lakehouses.map(() => 1));
});
